use std::{io, time::Duration};

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{Repair, ToolError, ToolResult};

/// How a call ended.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallResult {
    /// The tool's name.
    pub name: String,
    /// What the tool gave. It is null after an error.
    pub content: Value,
    /// Why the call failed, if it did.
    pub error: Option<ToolError>,
    /// How long the call took. In JSON it is seconds.
    #[serde(serialize_with = "seconds")]
    pub execution_time: Duration,
    /// The content was too long, and is now text that ends by saying so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// What was changed in the call to make it valid.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Repair>,
    /// The id that the call's span and event have.
    #[serde(skip)]
    pub id: String,
    #[doc(hidden)]
    #[serde(skip)]
    pub mcp_content: Option<Value>,
}

fn seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}

impl CallResult {
    /// What a model should read: the content, or the error's message.
    pub fn text(&self) -> String {
        match (&self.error, &self.content) {
            (Some(error), _) => error.message.clone(),
            (None, Value::String(text)) => text.clone(),
            (None, other) => other.to_string(),
        }
    }

    /// The content, or the error.
    pub fn into_result(self) -> ToolResult {
        self.error.map_or(Ok(self.content), Err)
    }

    pub(super) fn shorten(&mut self, limit: usize) {
        let is_too_long = |value: &Value| match value {
            Value::String(text) => text.len() > limit,
            other => serde_json::to_writer(Budget(limit), other).is_err(),
        };
        if let Some(error) = self.error.as_mut().filter(|error| error.message.len() > limit) {
            cut(&mut error.message, limit);
        }
        if is_too_long(&self.content) {
            let mut text = self.text();
            cut(&mut text, limit);
            (self.content, self.truncated, self.mcp_content) = (text.into(), true, None);
        }
    }
}

fn cut(text: &mut String, limit: usize) {
    text.truncate(text.floor_char_boundary(limit));
    text.push_str(&format!("\n[Shortened: only the first {limit} bytes of the result are shown.]"));
}

/// Takes this many bytes and fails on more, so that measuring copies nothing.
struct Budget(usize);

impl io::Write for Budget {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
