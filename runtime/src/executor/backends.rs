//! Hands a valid call to whatever runs its tool, and checks what comes back.

use serde_json::{Map, Value};

use crate::{
    Context, ErrorKind, Tool, ToolError, builtins, check::Checker, json, limits::MAX_CALL_DEPTH,
    tables::Presence, wiring::Backend,
};

/// What a back end gave.
pub(crate) struct Output {
    pub content: Value,
    /// An MCP server's own content blocks, which a gateway passes on.
    pub mcp_content: Option<Value>,
}

impl From<Value> for Output {
    fn from(content: Value) -> Self {
        Self { content, mcp_content: None }
    }
}

pub(super) async fn run(arguments: Value, context: Context) -> Result<Output, ToolError> {
    if !context.tool().wiring().access.needs_credentials() {
        return dispatch(arguments, &context).await;
    }
    // Boxed, so that it does not swell the future of every other call.
    #[cfg(feature = "integrations")]
    return Box::pin(super::integrations::run(arguments, &context)).await;
    #[cfg(not(feature = "integrations"))]
    Err(needs_feature(context.tool(), "integrations"))
}

#[cfg(not(all(feature = "integrations", feature = "mcp-client")))]
fn needs_feature(tool: Tool<'_>, feature: &str) -> ToolError {
    ToolError::internal(format!("`{}` needs tooldef-runtime's feature `{feature}`.", tool.name()))
}

pub(super) async fn dispatch(arguments: Value, context: &Context) -> Result<Output, ToolError> {
    let (tool, shared) = (context.tool(), &context.call.executor.0);
    let name = tool.name();
    let (output, blame): (Output, ErrorKind) = match &tool.wiring().backend {
        Backend::Handler => {
            let handler = shared.handlers.0.get(name).ok_or_else(|| {
                ToolError::internal(format!(
                    "`{name}` has no handler. Implement `Handlers` in Rust and run that program, or give the tool a back end such as `builtin` or `mcp_server`."
                ))
            })?;
            (handler(arguments, context.clone()).await?.into(), ErrorKind::Internal)
        }
        #[cfg(feature = "integrations")]
        Backend::Builtin(builtin) if builtins::needs_provider(builtin) => {
            let call = builtins::run_for_provider(builtin, forwarded(tool, arguments)?, context);
            (Box::pin(call).await?.into(), ErrorKind::Upstream)
        }
        Backend::Builtin(builtin) => {
            let content = builtins::run(
                builtin,
                forwarded(tool, arguments)?,
                &shared.root,
                shared.max_result_bytes,
            )
            .await?;
            (content.into(), ErrorKind::Internal)
        }
        #[cfg(feature = "store")]
        Backend::Resource => (context.operate(tool, arguments).await?.into(), ErrorKind::Internal),
        #[cfg(not(feature = "store"))]
        Backend::Resource => return Err(needs_feature(tool, "store")),
        #[cfg(feature = "integrations")]
        Backend::Http(http) => (
            Box::pin(crate::http::run(context, http, arguments)).await?.into(),
            ErrorKind::Upstream,
        ),
        #[cfg(feature = "integrations")]
        Backend::Sql(sql) => {
            (Box::pin(crate::sql::run(context, sql, arguments)).await?.into(), ErrorKind::Upstream)
        }
        #[cfg(not(feature = "integrations"))]
        Backend::Http(_) | Backend::Sql(_) => return Err(needs_feature(tool, "integrations")),
        #[cfg(not(feature = "mcp-client"))]
        Backend::Mcp(_) => return Err(needs_feature(tool, "mcp-client")),
        #[cfg(feature = "mcp-client")]
        Backend::Mcp(remote) => {
            let when = remote.name_when.iter().find(|(argument, _)| {
                arguments.get(argument).is_some_and(|given| !given.is_null())
            });
            let remote_name = when.map_or(&remote.name, |(_, name)| name);
            (
                Box::pin(shared.servers.call(
                    &remote.server,
                    remote_name,
                    forwarded(tool, arguments)?,
                ))
                .await?,
                ErrorKind::Upstream,
            )
        }
    };
    check_result(tool, &output.content).map_err(|cause| {
        ToolError::new(
            blame,
            format!("`{name}` ran, but its result is not what `returns` declares: {cause}"),
        )
    })?;
    Ok(output)
}

/// The arguments as the back end knows them: renamed, with the fixed ones and without ours.
pub(crate) fn forwarded(tool: Tool<'_>, arguments: Value) -> Result<Map<String, Value>, ToolError> {
    let wiring = tool.wiring();
    let properties = tool.tables().schema(tool.row().arguments).properties();
    let mut sent = Map::new();
    let Value::Object(arguments) = arguments else { return Ok(sent) };
    for (name, value) in arguments {
        match properties.iter().find(|property| property.name == name) {
            Some(property) if property.presence == Presence::Generated => continue,
            // An open tool takes any key, but not as a way round a fixed or checked argument.
            None if wiring.fixed.contains_key(&name)
                || wiring.remote_args.values().any(|remote| *remote == name) =>
            {
                return Err(no_such_argument(&name));
            }
            _ => sent.insert(wiring.remote_args.get(&name).cloned().unwrap_or(name), value),
        };
    }
    sent.extend(wiring.fixed.clone());
    Ok(sent)
}

pub(crate) fn no_such_argument(name: &str) -> ToolError {
    ToolError::invalid(format!("There is no argument `{name}`. Leave it out."))
}

fn check_result(tool: Tool<'_>, content: &Value) -> Result<(), String> {
    let Some(returns) = tool.row().returns else { return Ok(()) };
    if json::nests_deeper_than(content, MAX_CALL_DEPTH) {
        return Err(format!("It nests more than {MAX_CALL_DEPTH} levels deep."));
    }
    let violations = Checker::new(tool.tables()).plain_violations(returns, content);
    let messages: Vec<&str> =
        violations.iter().take(3).map(|violation| violation.message.as_str()).collect();
    if messages.is_empty() { Ok(()) } else { Err(messages.join(" ")) }
}
