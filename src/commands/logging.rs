//! The log, on stderr.

use clap::ValueEnum;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;

/// Other crates' logs may hold arguments or headers, so they stay off unless named.
const USUAL: &str = "tooldef=warn,opentelemetry_sdk=warn";
const QUEUED_LINES: usize = 16_384;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

fn filter(default: &str) -> EnvFilter {
    EnvFilter::try_from_env("TOOLDEF_LOG").unwrap_or_else(|_| EnvFilter::new(default))
}

/// A server, or a program with handlers of its own, may already have a subscriber.
pub(super) fn to_stderr() {
    let _ = tracing_subscriber::fmt()
        .with_env_filter(filter(USUAL))
        .with_writer(std::io::stderr)
        .try_init();
}

/// Written by a thread, which drops lines rather than let an unread stderr stop the server.
/// Dropping the guard writes the last ones.
pub(super) fn for_server(format: Format, logs_requests: bool) -> WorkerGuard {
    let requests = if logs_requests { ",tooldef::request=info" } else { "" };
    let queue = NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES);
    let (writer, guard) = queue.finish(std::io::BufWriter::new(std::io::stderr()));
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter(&format!("{USUAL},tooldef::reload=info{requests}")))
        .with_writer(writer);
    let _ = match format {
        Format::Text => log.try_init(),
        Format::Json => log.json().flatten_event(true).with_span_list(false).try_init(),
    };
    guard
}
