//! Sends spans to a collector, as OpenTelemetry's own variables say.

use std::{io, sync::Arc};

use opentelemetry::{global::BoxedTracer, trace::TracerProvider};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{Resource, propagation::TraceContextPropagator, trace::SdkTracerProvider};

use super::{Exporter, Traces};

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_lowercase();
    (!value.is_empty()).then_some(value)
}

/// The variable for traces, or else the one for every signal.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

impl Traces {
    /// OTLP over HTTP, to `OTEL_EXPORTER_OTLP_ENDPOINT`. `None` if that is unset, or traces are disabled.
    pub fn from_environment() -> io::Result<Option<Self>> {
        let is_disabled = variable("OTEL_SDK_DISABLED").is_some_and(|it| it == "true")
            || variable("OTEL_TRACES_EXPORTER").is_some_and(|it| !it.contains("otlp"));
        if is_disabled || setting("ENDPOINT").is_none() {
            return Ok(None);
        }
        if let Some(other) = setting("PROTOCOL").filter(|it| it != "http/protobuf") {
            return Err(io::Error::other(format!(
                "OTEL_EXPORTER_OTLP_PROTOCOL is `{other}`, and tooldef speaks `http/protobuf`. \
                 Name the collector's HTTP port, usually 4318"
            )));
        }
        let exporter = SpanExporter::builder().with_http().build().map_err(io::Error::other)?;
        let is_named = variable("OTEL_SERVICE_NAME").is_some()
            || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
        let resource = match is_named {
            true => Resource::builder().build(),
            false => Resource::builder().with_service_name("tooldef").build(),
        };
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource)
            .build();
        Ok(Some(Self(Arc::new(Exporter {
            tracer: BoxedTracer::new(Box::new(provider.tracer("tooldef"))),
            propagator: Box::new(TraceContextPropagator::new()),
            // The SDK logs a failure itself.
            flush: Box::new(move || drop(provider.force_flush())),
        }))))
    }
}
