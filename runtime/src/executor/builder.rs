use std::{any::Any, io, path::PathBuf, sync::Arc, time::Duration};

use tokio::sync::Semaphore;

use super::{CancellationToken, Events, Executor, Shared, Sink};
use crate::{
    Catalog, HandlerSet, Policy, Toolset,
    builtins::Root,
    limits::{DEFAULT_MAX_CONCURRENT_CALLS, DEFAULT_MAX_RESULT_BYTES, DEFAULT_TIMEOUT},
};

/// The settings of an [`Executor`].
#[must_use = "call `build` to get the executor"]
pub struct ExecutorBuilder {
    catalog: Catalog,
    policy: Policy,
    only: Option<Vec<String>>,
    handlers: HandlerSet,
    root: PathBuf,
    states: Vec<Box<dyn Any + Send + Sync>>,
    sinks: Vec<Box<dyn Sink>>,
    #[cfg(feature = "store")]
    store: Option<crate::store::Store>,
    #[cfg(feature = "integrations")]
    integrations: super::integrations::Integrations,
    max_concurrent_calls: usize,
    default_timeout: Duration,
    max_result_bytes: usize,
}

impl ExecutorBuilder {
    pub(super) fn new(catalog: Catalog) -> Self {
        Self {
            policy: catalog.policy(),
            catalog,
            only: None,
            handlers: HandlerSet::default(),
            root: ".".into(),
            states: Vec::new(),
            sinks: Vec::new(),
            #[cfg(feature = "store")]
            store: None,
            #[cfg(feature = "integrations")]
            integrations: Default::default(),
            max_concurrent_calls: DEFAULT_MAX_CONCURRENT_CALLS,
            default_timeout: DEFAULT_TIMEOUT,
            max_result_bytes: DEFAULT_MAX_RESULT_BYTES,
        }
    }

    /// Replaces the file's `[policy]`.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Offers only these tools. Their handlers may still call any that the policy grants.
    pub fn only(self, tools: &Toolset<'_>) -> Self {
        Self { only: Some(tools.tools().map(|tool| tool.name().to_owned()).collect()), ..self }
    }

    /// Adds handlers for tools that have no other back end.
    pub fn handlers(mut self, handlers: HandlerSet) -> Self {
        self.handlers.0.extend(handlers.0);
        self
    }

    /// The folder that the built-in file tools stay inside, and that commands run in. By default
    /// it is the working folder.
    pub fn root(self, folder: impl Into<PathBuf>) -> Self {
        Self { root: folder.into(), ..self }
    }

    /// Adds a value that handlers get, by its type, from [`Context::state`](crate::Context::state).
    pub fn state(mut self, state: impl Any + Send + Sync) -> Self {
        self.states.push(Box::new(state));
        self
    }

    /// The database for records, API keys and credentials.
    #[cfg(feature = "store")]
    pub fn store(self, store: crate::store::Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// The keys that encrypt connections and saved resources.
    #[cfg(feature = "integrations")]
    pub fn secret_keys(mut self, keys: crate::credentials::SecretKeys) -> Self {
        self.integrations.secret_keys = Some(keys);
        self
    }

    /// Lets every caller's saved resources and redirects reach loopback and private addresses, as the local user's may.
    #[cfg(feature = "integrations")]
    pub fn allow_private_hosts(mut self, allow: bool) -> Self {
        self.integrations.allows_private_hosts = allow;
        self
    }

    /// Adds a receiver of `tool_executed` events. Without one, no event is made.
    pub fn sink(mut self, sink: impl Sink) -> Self {
        self.sinks.push(Box::new(sink));
        self
    }

    /// How many calls run at once. The others wait, and their timeouts start when they run.
    pub fn max_concurrent_calls(self, calls: usize) -> Self {
        Self { max_concurrent_calls: calls.clamp(1, Semaphore::MAX_PERMITS), ..self }
    }

    /// The timeout of a tool that states none.
    pub fn default_timeout(self, timeout: Duration) -> Self {
        Self { default_timeout: timeout, ..self }
    }

    /// The size past which a result is shortened.
    pub fn max_result_bytes(self, bytes: usize) -> Self {
        Self { max_result_bytes: bytes, ..self }
    }

    /// Fails if the root folder cannot be opened. No server is started until its first call.
    pub fn build(self) -> io::Result<Executor> {
        let only = self.only.map(|names| {
            let mut indexes: Vec<usize> =
                names.iter().filter_map(|name| Some(self.catalog.tool(name)?.index)).collect();
            indexes.sort_unstable();
            indexes.into()
        });
        Ok(Executor(Arc::new(Shared {
            #[cfg(feature = "mcp-client")]
            servers: crate::mcp_client::Pool::new(self.catalog.wiring().servers.clone()),
            catalog: self.catalog,
            policy: self.policy,
            only,
            handlers: self.handlers,
            root: Arc::new(Root::open(&self.root)?),
            states: self.states,
            #[cfg(feature = "store")]
            store: self.store,
            #[cfg(feature = "integrations")]
            integrations: self.integrations,
            events: Events::start(self.sinks)?,
            permits: Semaphore::new(self.max_concurrent_calls),
            default_timeout: self.default_timeout,
            max_result_bytes: self.max_result_bytes,
            closing: CancellationToken::new(),
        })))
    }
}
