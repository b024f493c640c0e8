use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use tooldef_runtime::Tool;

use super::{print, selection::Offer};
use crate::project::Project;

/// List the tools
#[derive(Args)]
#[command(
    after_help = "Examples:\n  tooldef list --server slack\n  tooldef list --json --allow read_files"
)]
pub(crate) struct List {
    /// Print a JSON array
    #[arg(long)]
    json: bool,

    /// Only tools on this MCP server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,

    /// Only tools of this integration type or provider
    #[arg(long, value_name = "NAME")]
    integration: Option<String>,

    #[command(flatten)]
    offer: Offer,
}

impl List {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        self.offer.with(project, |tools| {
            let tools = tools.with_internal().filter(|tool| {
                let integration = self.integration.as_deref();
                (self.server.is_none() || tool.mcp_server() == self.server.as_deref())
                    && (integration.is_none()
                        || [tool.integration_type(), tool.provider()].contains(&integration))
            });
            if self.json {
                return print(format_args!("{:#}", tools.tools().map(summary).collect::<Value>()));
            }
            let width = tools.tools().map(|tool| tool.name().len()).max().unwrap_or_default();
            let line = |tool: Tool<'_>| {
                let needs = match capabilities(tool).join(", ") {
                    none if none.is_empty() => none,
                    names => format!(" [{names}]"),
                };
                let internal = if tool.is_internal() { " (internal)" } else { "" };
                format!("{:width$}  {}{needs}{internal}\n", tool.name(), tool.short_description())
            };
            print(tools.tools().map(line).collect::<String>())
        })
    }
}

fn capabilities(tool: Tool<'_>) -> Vec<&str> {
    tool.capabilities().map(|capability| capability.name()).collect()
}

pub(super) fn summary(tool: Tool<'_>) -> Value {
    json!({
        "name": tool.name(),
        "description": tool.description(),
        "short_description": tool.short_description(),
        "mcp_server": tool.mcp_server(),
        "capabilities": capabilities(tool),
        "labels": tool.labels().collect::<Value>(),
        "rules": tool.rules().map(|rule| rule.text()).collect::<Value>(),
        "provider": tool.provider(),
        "integration_type": tool.integration_type(),
        "required_scopes": tool.required_scopes().collect::<Value>(),
        "internal": tool.is_internal(),
        "route": tool.route().map(|route| json!({ "method": route.method, "path": route.path() })),
        "required": tool.required_arguments().collect::<Value>(),
        "optional": tool.optional_arguments().collect::<Value>(),
    })
}
