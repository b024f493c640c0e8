//! A call's arguments as a person or a record may see them.

use serde_json::Value;

use crate::{
    catalog::Tool,
    schema::{Repair, json::escape_pointer},
    services::secrets::HIDDEN,
};

/// Where a tool has a secret argument, one that it does not know may be the same, misspelt.
fn is_shown(tool: Option<Tool<'_>>, name: &str) -> bool {
    tool.is_some_and(|tool| {
        let secret = &tool.settings().secret_args;
        secret.is_empty() || tool.argument(name).is_some() && secret.iter().all(|it| it != name)
    })
}

fn has_no_secret(tool: Option<Tool<'_>>) -> bool {
    tool.is_some_and(|tool| tool.settings().secret_args.is_empty())
}

/// With no tool, nothing says which are secret, so only their names are kept.
pub(super) fn arguments(tool: Option<Tool<'_>>, given: &Value) -> Value {
    let parsed = given.as_str().and_then(|text| serde_json::from_str(text).ok());
    match parsed.as_ref().unwrap_or(given) {
        Value::Object(members) => {
            let shown = |name: &str, value: &Value| {
                if is_shown(tool, name) { value.clone() } else { HIDDEN.into() }
            };
            members.iter().map(|(name, value)| (name, shown(name, value))).collect()
        }
        other if other.is_null() || has_no_secret(tool) => other.clone(),
        _ => HIDDEN.into(),
    }
}

/// The tool's own argument that a pointer starts with. Any other name is the caller's text.
pub(super) fn argument_at<'a>(tool: Tool<'a>, pointer: &str) -> Option<&'a str> {
    let step = pointer.split('/').nth(1)?;
    tool.arguments().map(|argument| argument.name()).find(|name| escape_pointer(name) == step)
}

/// A repair's message may quote the value.
pub(super) fn repair(tool: Option<Tool<'_>>, repair: &Repair) -> Value {
    let argument = tool.and_then(|tool| argument_at(tool, &repair.path));
    let is_harmless = has_no_secret(tool) || argument.is_some_and(|name| is_shown(tool, name));
    serde_json::json!({ "path": repair.path, "message": if is_harmless { &repair.message } else { HIDDEN } })
}

/// JSON in which no character is invisible, or reorders those around it.
pub(super) fn legible(arguments: &Value) -> String {
    let mut text = String::new();
    for c in format!("{arguments:#}").chars() {
        let is_unseen = matches!(c, '\u{7f}'..='\u{9f}' | '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e0fff}');
        match is_unseen {
            true => {
                text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")))
            }
            false => text.push(c),
        }
    }
    text
}
