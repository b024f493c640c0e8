//! What an executor keeps for the tools that act for a user.

use serde_json::Value;

use super::{Executor, Output, backends};
use crate::{
    Context, ToolError,
    credentials::{Refreshes, SecretKeys},
    http::Clients,
};

#[derive(Default)]
pub(super) struct Integrations {
    pub secret_keys: Option<SecretKeys>,
    pub allows_private_hosts: bool,
    clients: Clients,
    refreshes: Refreshes,
}

impl Executor {
    pub(crate) fn secret_keys(&self) -> Option<&SecretKeys> {
        self.0.integrations.secret_keys.as_ref()
    }

    pub(crate) fn allows_private_hosts(&self) -> bool {
        self.0.integrations.allows_private_hosts
    }

    pub(crate) fn clients(&self) -> &Clients {
        &self.0.integrations.clients
    }

    pub(crate) fn refreshes(&self) -> &Refreshes {
        &self.0.integrations.refreshes
    }

    pub(crate) fn max_result_bytes(&self) -> usize {
        self.0.max_result_bytes
    }
}

/// Runs the back end with the caller's credentials, and keeps those out of whatever it gives.
pub(super) async fn run(arguments: Value, context: &Context) -> Result<Output, ToolError> {
    context.resolve_credentials(&arguments).await?;
    let mut outcome = backends::dispatch(arguments, context).await;
    match &mut outcome {
        Ok(output) => context.credentials().state().hidden.scrub_value(&mut output.content),
        Err(error) => error.message = context.credentials().scrub(&error.message),
    }
    outcome
}
