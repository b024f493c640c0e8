use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Args;
use tooldef_codegen::Outputs;

use super::exit_code;
use crate::project::Project;

/// Write what the build writes: Rust, the system prompt, schemas and a tool reference
#[derive(Args)]
#[command(after_help = "Example:\n  tooldef generate --out generated --check")]
pub(crate) struct Generate {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Write nothing, and fail if a file is out of date
    #[arg(long)]
    check: bool,
}

impl Generate {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        let outputs = Outputs::new(&*project.catalog()?)?;
        if !self.check {
            outputs.write(&self.out)?;
            return Ok(ExitCode::SUCCESS);
        }
        let stale = outputs.stale(&self.out);
        for path in &stale {
            eprintln!(
                "error: {} is out of date: run `tooldef generate --out {}`",
                path.display(),
                self.out.display()
            );
        }
        Ok(exit_code(stale.is_empty()))
    }
}
