use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::Value;

use super::{print, selection::Selection};
use crate::project::Project;

/// Print the tools in another format
#[derive(Args)]
#[command(after_help = "Example:\n  tooldef export --to json-schema")]
pub(crate) struct Export {
    /// The format
    #[arg(long, value_name = "TARGET", ignore_case = true)]
    to: Target,

    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// An object with each tool's JSON Schema, by name
    JsonSchema,
    /// A reference for people
    Markdown,
}

impl Export {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        self.selection.with(project, |tools| match self.to {
            Target::JsonSchema => {
                let schemas: Value =
                    tools.tools().map(|tool| (tool.name(), tool.schema())).collect();
                print(format_args!("{schemas:#}"))
            }
            Target::Markdown => print(tools.markdown()),
        })
    }
}
