//! What a caller gets from a server's result.

use rmcp::model::CallToolResult;
use serde_json::Value;

use crate::executor::Output;

/// The output, or the text of a result that is marked as an error.
pub(super) fn output(result: CallToolResult) -> Result<Output, String> {
    let blocks = serde_json::to_value(&result.content).map_err(|error| error.to_string())?;
    let text = blocks.as_array().into_iter().flatten().map(text_of).collect::<Vec<_>>().join("\n");
    if result.is_error != Some(true) {
        let content = result.structured_content.unwrap_or(text.into());
        return Ok(Output { content, mcp_content: (!result.content.is_empty()).then_some(blocks) });
    }
    Err(match result.structured_content {
        _ if !text.trim().is_empty() => text,
        Some(details) => details.to_string(),
        None => "the tool failed, and its server gave no reason".into(),
    })
}

/// A block that is not text is named, so that a model knows that it was there.
fn text_of(block: &Value) -> String {
    let inner = block.get("resource").unwrap_or(block);
    if let Some(text) = inner["text"].as_str() {
        return text.to_owned();
    }
    let words = [&block["type"], &inner["mimeType"], &inner["uri"]].map(Value::as_str);
    format!("[{}]", words.into_iter().flatten().collect::<Vec<_>>().join(" "))
}
