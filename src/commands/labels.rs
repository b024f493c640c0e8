use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::{print, running::block_on};
use crate::{database, project::Project};

/// Manage what rules with `after` remember of users of `serve --http`
#[derive(Subcommand)]
#[command(after_help = "Example:\n  tooldef labels forget --user ada --workspace lab")]
pub(crate) enum Labels {
    /// Start a user's conversation anew, and print the labels that it had
    Forget {
        /// The user
        #[arg(long)]
        user: String,

        /// That user's workspace
        #[arg(long)]
        workspace: String,
    },
}

impl Labels {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        let (Self::Forget { user, workspace }, store) = (self, database::store(project)?);
        block_on(async { print(store.forget_labels(&user, &workspace).await?.join("\n")) })
    }
}
