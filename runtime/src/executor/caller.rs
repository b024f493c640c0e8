//! Who calls, and what they ask for.

use std::{fmt, sync::Arc};

use serde_json::Value;

use super::CancellationToken;
use crate::{CapabilitySet, ValidCall, handler::BoxFuture};

type Approver = Arc<dyn Fn(ValidCall) -> BoxFuture<bool> + Send + Sync>;

/// On whose behalf a call runs. A door sets this; arguments never do.
#[derive(Clone)]
pub struct Caller(pub(super) Arc<Identity>);

#[derive(Clone)]
pub(super) struct Identity {
    user: String,
    workspace: String,
    is_local: bool,
    capabilities: Option<CapabilitySet>,
    pub approver: Option<Approver>,
}

impl Caller {
    /// The person at this machine. Their user and workspace are both `local`.
    pub fn local() -> Self {
        Self::new("local", "local").with(|identity| identity.is_local = true)
    }

    /// A user of a server.
    pub fn new(user: impl Into<String>, workspace: impl Into<String>) -> Self {
        let (user, workspace) = (user.into(), workspace.into());
        Self(Arc::new(Identity {
            user,
            workspace,
            is_local: false,
            capabilities: None,
            approver: None,
        }))
    }

    /// Grants this caller only those of the policy's capabilities that are also among these.
    #[must_use]
    pub fn limited_to(self, capabilities: CapabilitySet) -> Self {
        self.with(|identity| identity.capabilities = Some(capabilities))
    }

    /// Decides each call to a tool under `policy.ask`. Without an approver those are denied.
    #[must_use]
    pub fn approver<F>(self, approve: impl Fn(ValidCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.with(|identity| {
            identity.approver = Some(Arc::new(move |call| Box::pin(approve(call))))
        })
    }

    /// The user's id.
    pub fn user(&self) -> &str {
        &self.0.user
    }

    /// The workspace's id.
    pub fn workspace(&self) -> &str {
        &self.0.workspace
    }

    /// Whether this is [`Caller::local`], and not merely a user of that name.
    pub fn is_local(&self) -> bool {
        self.0.is_local
    }

    /// The caller's own limit, if there is one.
    pub fn capabilities(&self) -> Option<&CapabilitySet> {
        self.0.capabilities.as_ref()
    }

    pub(super) async fn approves(&self, call: &ValidCall) -> bool {
        match &self.0.approver {
            Some(approve) => approve(call.clone()).await,
            None => false,
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Identity)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Caller")
            .field("user", &self.user())
            .field("workspace", &self.workspace())
            .finish_non_exhaustive()
    }
}

/// One call, as it arrives at a door.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until this is given to `Executor::call`"]
pub struct Request {
    pub(super) name: String,
    pub(super) arguments: Value,
    pub(super) caller: Caller,
    pub(super) strict: bool,
    pub(super) cancellation: Option<CancellationToken>,
    /// How many handlers are waiting on this call.
    pub(super) depth: usize,
}

impl Request {
    /// A call by the local user, with repair. `arguments` is an object, or a string that holds one.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self {
            name: name.into(),
            arguments,
            caller: Caller::local(),
            strict: false,
            cancellation: None,
            depth: 0,
        }
    }

    /// Makes it this caller's call.
    pub fn caller(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    /// Turns repair off.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Ends the call when the token is cancelled.
    pub fn cancellation(self, token: CancellationToken) -> Self {
        Self { cancellation: Some(token), ..self }
    }
}
