//! The handlers that any definition file can use by `builtin`.

mod command;
mod files;
#[cfg(feature = "integrations")]
mod google;

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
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
    match parsed(name, arguments)? {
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

#[cfg(feature = "integrations")]
pub(crate) fn needs_provider(name: &str) -> bool {
    crate::internal::BUILTINS.iter().any(|builtin| builtin.name == name && builtin.needs_provider)
}

#[cfg(feature = "integrations")]
pub(crate) async fn run_for_provider(
    name: &str,
    arguments: Map<String, Value>,
    context: &crate::Context,
) -> ToolResult {
    google::run(parsed(name, arguments)?, context).await
}

fn parsed<T: DeserializeOwned>(name: &str, arguments: Map<String, Value>) -> Result<T, ToolError> {
    serde_json::from_value(Value::from_iter([(name, arguments)]))
        .map_err(|error| ToolError::invalid(format!("The arguments do not fit `{name}`: {error}.")))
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
    use crate::internal::{BUILTINS, Parameter, Presence, Shape};

    fn sample(parameters: &[Parameter], left_out: &str) -> Map<String, Value> {
        let value = |shape: &Shape| match shape {
            Shape::String => json!("a"),
            Shape::Integer => json!(1),
            Shape::Boolean => json!(true),
            Shape::Strings => json!(["a"]),
            Shape::Objects(fields) => json!([sample(fields, "")]),
        };
        let kept = parameters.iter().filter(|(name, ..)| *name != left_out);
        kept.map(|(name, shape, _)| (name.to_string(), value(shape))).collect()
    }

    #[test]
    fn each_signature_is_what_its_handler_takes() {
        for builtin in
            BUILTINS.iter().filter(|it| cfg!(feature = "integrations") || !it.needs_provider)
        {
            let fits = |left_out: &str| {
                let arguments = sample(builtin.parameters, left_out);
                #[cfg(feature = "integrations")]
                if builtin.needs_provider {
                    return parsed::<google::Call>(builtin.name, arguments).is_ok();
                }
                parsed::<Call>(builtin.name, arguments).is_ok()
            };
            assert!(fits(""), "{}", builtin.name);
            for (name, _, presence) in builtin.parameters {
                assert_eq!(fits(name), *presence == Presence::Optional, "{} {name}", builtin.name);
            }
        }
    }
}
