use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Subcommand, builder::NonEmptyStringValueParser};
use tooldef_runtime::store::{ApiKey, NewKey};

use super::{print, running::block_on, selection::known_capabilities};
use crate::{database, project::Project};

/// Manage the API keys of `serve --http`
#[derive(Subcommand)]
#[command(
    after_help = "Example:\n  tooldef keys create --user ada --workspace lab --allow read_files"
)]
pub(crate) enum Keys {
    /// Make a key, and print it. It cannot be shown again
    Create {
        /// The user that it acts as
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        user: String,

        /// The workspace whose records it sees
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        workspace: String,

        /// Limit it to these of the server's capabilities
        #[arg(long, value_name = "CAP,...", value_delimiter = ',')]
        allow: Option<Vec<String>>,

        /// Let it decide on the waiting calls of other users in its workspace
        #[arg(long)]
        approver: bool,
    },
    /// List the keys
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Revoke a key
    Revoke {
        /// Its id, or the key itself
        key: String,
    },
}

impl Keys {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        let store = database::store(project)?;
        block_on(async {
            match self {
                Self::Create { user, workspace, allow, approver } => {
                    let mut key = NewKey::new(user, workspace).approver(approver);
                    if let Some(names) = allow {
                        key = key.limited_to(known_capabilities(&*project.catalog()?, &names)?);
                    }
                    print(store.issue_key(key).await?)
                }
                Self::List { json: true } => {
                    print(serde_json::to_string_pretty(&store.keys().await?)?)
                }
                Self::List { json: false } => {
                    print(store.keys().await?.iter().map(line).collect::<String>())
                }
                Self::Revoke { key } if store.revoke_key(key.trim()).await? => {
                    Ok(ExitCode::SUCCESS)
                }
                Self::Revoke { .. } => {
                    bail!("there is no such key: `tooldef keys list` shows their ids")
                }
            }
        })
    }
}

fn line(key: &ApiKey) -> String {
    let limit = key
        .capabilities
        .as_ref()
        .map(|names| format!("  only [{}]", names.join(", ")))
        .unwrap_or_default();
    let state = if key.revoked_at.is_some() { "  revoked" } else { "" };
    let role = if key.approver { "  approver" } else { "" };
    format!(
        "{}  {}  {} in {}{limit}{role}{state}\n",
        key.id, key.created_at, key.user, key.workspace
    )
}
