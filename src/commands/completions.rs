use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap_complete::{Shell, generate};

use super::print;

/// Print a shell's completion script
#[derive(Args)]
#[command(
    after_help = "Examples:\n  source <(tooldef completions bash)\n  tooldef completions fish > ~/.config/fish/completions/tooldef.fish"
)]
pub(crate) struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut command: clap::Command) -> Result<ExitCode> {
        // A user's own program has these commands under its own name.
        let program = std::env::args_os().next().unwrap_or_default();
        let name = std::path::Path::new(&program).file_stem().and_then(|name| name.to_str());
        let mut script = Vec::new();
        generate(self.shell, &mut command, name.unwrap_or("tooldef"), &mut script);
        print(String::from_utf8_lossy(&script))
    }
}
