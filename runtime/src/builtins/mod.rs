//! The handlers that any definition file can use by `builtin`.

mod command;
mod files;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{ToolError, ToolResult};
pub(crate) use files::Root;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    ListDir { path: Option<String> },
    ReadFile { path: String, offset: Option<usize>, limit: Option<usize> },
    WriteFile { path: String, content: String },
    TextUppercase { text: String },
    CurrentTime { timezone: Option<String> },
    RunCommand { command: Vec<String> },
}

/// No more is read than a result of `max_bytes` can hold.
pub(crate) async fn run(
    name: &str,
    arguments: Map<String, Value>,
    root: &Arc<Root>,
    max_bytes: usize,
) -> ToolResult {
    let call = serde_json::from_value(Value::from_iter([(name, arguments)]));
    match call.map_err(|error| {
        ToolError::invalid(format!("The arguments do not fit `{name}`: {error}."))
    })? {
        Call::ListDir { path } => {
            blocking(root, move |root| root.list(path.as_deref().unwrap_or("."))).await
        }
        Call::ReadFile { path, offset, limit } => {
            blocking(root, move |root| {
                root.read(&path, offset.unwrap_or(0), limit.unwrap_or(usize::MAX), max_bytes)
            })
            .await
        }
        Call::WriteFile { path, content } => {
            blocking(root, move |root| root.write(&path, &content)).await
        }
        Call::TextUppercase { text } => Ok(text.to_uppercase().into()),
        Call::CurrentTime { timezone } => current_time(timezone.as_deref()),
        Call::RunCommand { command } => command::run(&command, root.path(), max_bytes).await,
    }
}

async fn blocking(
    root: &Arc<Root>,
    work: impl FnOnce(&Root) -> ToolResult + Send + 'static,
) -> ToolResult {
    let root = Arc::clone(root);
    tokio::task::spawn_blocking(move || work(&root)).await?
}

fn current_time(timezone: Option<&str>) -> ToolResult {
    let now = match timezone.filter(|name| !name.is_empty()) {
        Some(name) => jiff::Timestamp::now().in_tz(name).map_err(|_| {
            ToolError::invalid(format!(
                "There is no time zone `{name}`. Use an IANA name such as Europe/Lisbon."
            ))
        })?,
        None => jiff::Zoned::now(),
    };
    Ok(json!({
        "time": now.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        "weekday": now.strftime("%A").to_string(),
        "timezone": now.strftime("%:Q").to_string(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::internal::{BUILTINS, Kind, Presence};

    #[test]
    fn each_signature_is_what_its_handler_takes() {
        for builtin in BUILTINS {
            let fits = |left_out: &str| {
                let kept = builtin.parameters.iter().filter(|(name, ..)| *name != left_out);
                let arguments: Value = kept
                    .map(|(name, kind, _)| match kind {
                        Kind::String => (*name, json!("a")),
                        Kind::Integer => (*name, json!(1)),
                        _ => (*name, json!(["a"])),
                    })
                    .collect();
                serde_json::from_value::<Call>(json!({ builtin.name: arguments })).is_ok()
            };
            assert!(fits(""), "{}", builtin.name);
            for (name, _, presence) in builtin.parameters {
                assert_eq!(fits(name), *presence == Presence::Optional, "{} {name}", builtin.name);
            }
        }
    }
}
