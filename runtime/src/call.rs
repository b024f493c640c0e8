//! A call's way through the gate and the checker.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::{
    Code, Tool, Toolset, Violation,
    check::{Checker, fill_defaults},
    json::{self, Parser, SyntaxError},
    limits::{MAX_CALL_BYTES, MAX_CALL_DEPTH},
    typed::ObjectWriter,
};

/// A call that names a granted tool and meets every constraint.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ValidCall {
    /// The tool's name.
    pub name: String,
    /// The arguments: an object, with defaults filled in.
    pub arguments: Value,
}

/// Why a call was not accepted. Its `Display` is the message to send back to the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The tool that the call named, if it could be read that far.
    pub name: Option<String>,
    /// Everything that is wrong with it.
    pub errors: Vec<Violation>,
    signature: Option<String>,
}

impl Refusal {
    pub(crate) fn new(name: Option<&str>, error: impl Into<Violation>) -> Self {
        Self { name: name.map(str::to_owned), errors: vec![error.into()], signature: None }
    }

    pub(crate) fn of_arguments(tool: Tool<'_>, errors: Vec<Violation>) -> Self {
        Self { name: Some(tool.name().to_owned()), errors, signature: Some(tool.signature()) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(signature) = &self.signature else {
            return self.errors.iter().try_for_each(|error| error.fmt(formatter));
        };
        writeln!(formatter, "The call was not run. Correct it and send it again:")?;
        for error in &self.errors {
            // A custom message need not name its argument.
            match error.path.strip_prefix('/').filter(|_| !error.message.contains('`')) {
                Some(place) => writeln!(formatter, "- `{place}`: {error}")?,
                None => writeln!(formatter, "- {error}")?,
            }
        }
        write!(formatter, "Signature: {signature}")
    }
}

impl std::error::Error for Refusal {}

impl Serialize for ValidCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let call = ObjectWriter::new(serializer)?.entry("ok", &true)?.entry("name", &self.name)?;
        call.entry("arguments", &self.arguments)?.entry("repairs", &[(); 0])?.end()
    }
}

impl Serialize for Refusal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let call = ObjectWriter::new(serializer)?.entry("ok", &false)?.entry("name", &self.name)?;
        call.entry("errors", &self.errors)?.entry("message", &self.to_string())?.end()
    }
}

impl Toolset<'_> {
    /// Finds the tool, gates it, and checks the arguments exactly as they were sent.
    ///
    /// `arguments` is an object or, as OpenAI sends it, a string that holds one.
    pub fn validate_strict(&self, name: &str, arguments: Value) -> Result<ValidCall, Refusal> {
        let tool = self.admit(name).map_err(|error| Refusal::new(Some(name), error))?;
        check_arguments(tool, arguments)
    }

    /// As [`validate_strict`](Self::validate_strict), for the text `{"name": ..., "arguments": ...}`.
    pub fn validate_json_strict(&self, call: &str) -> Result<ValidCall, Refusal> {
        let mut parser = Parser::with_depth(call, MAX_CALL_DEPTH + 1);
        let read = parser.whole().and_then(|call| parser.require_strict().map(|()| call));
        let mut call = read.map_err(|error| Refusal::new(None, error))?;
        let arguments = call.get_mut("arguments").map(Value::take).unwrap_or_default();
        let shape = r#"A call is {"name": "<tool>", "arguments": {...}}."#;
        let name = call.get("name").and_then(Value::as_str);
        let name =
            name.ok_or_else(|| Refusal::new(None, Violation::new("", Code::Syntax, shape)))?;
        self.validate_strict(name, arguments)
    }
}

/// The text of a call or reply that arrived as bytes.
pub fn call_text(bytes: &[u8]) -> Result<&str, Refusal> {
    if bytes.len() > MAX_CALL_BYTES {
        return Err(Refusal::new(None, SyntaxError::TooLong));
    }
    let not_utf8 =
        |error| Violation::new("", Code::Syntax, format!("The text is not UTF-8: {error}."));
    let text = str::from_utf8(bytes).map_err(|error| Refusal::new(None, not_utf8(error)))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

pub(crate) fn check_arguments(tool: Tool<'_>, arguments: Value) -> Result<ValidCall, Refusal> {
    let refuse = |error: Violation| Refusal::of_arguments(tool, vec![error]);
    let mut arguments = match arguments {
        Value::Null => Map::new().into(),
        Value::String(text) if text.trim().is_empty() => Map::new().into(),
        Value::String(text) => json::parse(&text).map_err(refuse)?,
        deep if json::nests_deeper_than(&deep, MAX_CALL_DEPTH) => {
            return Err(refuse(SyntaxError::TooDeep.into()));
        }
        other => other,
    };
    let (tables, schema) = (tool.tables(), tool.row().arguments);
    let errors = Checker::new(tables).violations(schema, &arguments);
    if !errors.is_empty() {
        return Err(Refusal::of_arguments(tool, errors));
    }
    fill_defaults(tables, schema, &mut arguments);
    Ok(ValidCall { name: tool.name().to_owned(), arguments })
}
