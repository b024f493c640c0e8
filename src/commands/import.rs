use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, builder::NonEmptyStringValueParser};
use tooldef_codegen::{
    import::{self, McpOptions},
    limits::MAX_IMPORT_BYTES,
};

/// Print a definition file for tools that are described elsewhere
#[derive(Args)]
pub(crate) struct Import {
    #[command(subcommand)]
    source: Source,
}

#[derive(Subcommand)]
enum Source {
    Mcp(Mcp),
}

/// Import the tools that an MCP server lists
#[derive(Args)]
#[command(after_help = "Example:\n  tooldef import mcp slack.json > definitions/slack.toml")]
struct Mcp {
    /// The server's answer to `tools/list`, as JSON; `-` reads stdin
    file: PathBuf,

    /// Each tool's `mcp_server` [default: the file's stem, or `mcp` for stdin]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    server: Option<String>,
}

impl Import {
    pub fn run(self) -> Result<ExitCode> {
        let imported = match self.source {
            Source::Mcp(Mcp { file, server }) => {
                let stem = file.file_stem().filter(|_| !is_stdin(&file));
                let server = server.or(stem.map(|stem| stem.to_string_lossy().into_owned()));
                let options = McpOptions::new().server(server.as_deref().unwrap_or("mcp"));
                let name = if is_stdin(&file) { Path::new("stdin") } else { &file }.display();
                let text = read(&file).with_context(|| format!("cannot read {name}"))?;
                import::mcp(&text, &options).with_context(|| format!("cannot import {name}"))?
            }
        };
        for warning in &imported.warnings {
            eprintln!("warning: {warning}");
        }
        super::print(imported.text)
    }
}

fn is_stdin(file: &Path) -> bool {
    file == "-"
}

fn read(file: &Path) -> Result<String> {
    let source: Box<dyn Read> =
        if is_stdin(file) { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(MAX_IMPORT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let limit = MAX_IMPORT_BYTES >> 20;
    ensure!(bytes.len() <= MAX_IMPORT_BYTES, "it is over {limit} MiB; import it in parts");
    String::from_utf8(bytes).context("it is not text; save it as UTF-8")
}
