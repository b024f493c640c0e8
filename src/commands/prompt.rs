use std::{num::NonZeroUsize, process::ExitCode};

use anyhow::Result;
use clap::Args;
use tooldef_runtime::{PromptOptions, Style};

use super::{print, selection::Selection};
use crate::project::Project;

/// Print the system prompt
#[derive(Args)]
#[command(after_help = "Example:\n  tooldef prompt --style json --allow read_files,access_time")]
pub(crate) struct Prompt {
    /// Signatures (compact) or JSON Schemas (json) [default: prompt.style]
    #[arg(long)]
    style: Option<Style>,

    /// Keep only each tool's short description
    #[arg(long)]
    brief: bool,

    /// Keep only the tools most relevant to this request
    #[arg(long = "for", value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,

    /// How many tools --for keeps
    #[arg(long, value_name = "N", default_value = "8", requires = "request")]
    top: NonZeroUsize,

    #[command(flatten)]
    selection: Selection,
}

impl Prompt {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        let options = PromptOptions::default().brief(self.brief);
        let options = self.style.map_or(options, |style| options.style(style));
        self.selection.with(project, |tools| {
            let tools = match &self.request {
                Some(request) => tools.relevant_to(request, self.top.get()),
                None => tools,
            };
            print(tools.prompt_with(options))
        })
    }
}
