use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Args;

use crate::project::load;

/// Say what changed for callers between two definition files; exit 1 if a change is breaking
#[derive(Args)]
#[command(after_help = "Example:\n  tooldef diff released/tools.toml definitions/tools.toml")]
pub(crate) struct Diff {
    /// The definition file that callers know
    old: PathBuf,
    /// The definition file that replaces it
    new: PathBuf,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let diff = tooldef_codegen::diff(&load(&self.old)?, &load(&self.new)?);
        let text = if self.json { serde_json::to_string_pretty(&diff)? } else { diff.to_string() };
        let printed = super::print(text);
        // A closed pipe must not turn a breaking change into a success.
        if diff.is_breaking() { Ok(ExitCode::FAILURE) } else { printed }
    }
}
