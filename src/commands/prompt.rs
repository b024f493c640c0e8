use std::process::ExitCode;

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

    #[command(flatten)]
    selection: Selection,
}

impl Prompt {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        let options = PromptOptions::default().brief(self.brief);
        let options = self.style.map_or(options, |style| options.style(style));
        self.selection.with(project, |tools| print(tools.prompt_with(options)))
    }
}
