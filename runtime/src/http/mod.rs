//! `http` tools, and the one way in which a request reaches a provider.

pub(crate) mod network;
mod reply;
mod request;
mod send;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{Context, ToolResult, wiring::HttpTool};
pub(crate) use network::{Clients, ProviderReply, fetch};
pub(crate) use reply::brief;
#[cfg(feature = "rest")]
pub(crate) use reply::field;
pub(crate) use request::segment;
pub(crate) use send::ProviderRequest;

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";

pub(crate) async fn run(context: &Context, tool: &HttpTool, arguments: Value) -> ToolResult {
    let request = request::build(context, tool, arguments)?;
    Ok(reply::shaped(context.tool(), tool, &context.send(&request).await?))
}

/// Text that stands for itself anywhere in a URL.
pub(crate) fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A query or form. A space is `%20`, since not every server reads `+` as one.
pub(crate) fn form_encoded<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs =
        pairs.into_iter().map(|(name, value)| format!("{}={}", encoded(name), encoded(value)));
    pairs.collect::<Vec<String>>().join("&")
}
