//! The one path of every call, from any door: find, gate, validate, resolve credentials, run, record.

mod backends;
mod builder;
mod caller;
mod context;
#[cfg(any(feature = "mcp-client", feature = "integrations"))]
pub(crate) mod environment;
mod events;
#[cfg(feature = "integrations")]
mod integrations;
#[cfg(feature = "posthog")]
mod posthog;
pub(crate) mod process;
mod record;
mod result;
#[cfg(any(feature = "mcp-client", feature = "integrations"))]
pub(crate) mod secrets;

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    task::Poll,
    time::Duration,
};

use serde_json::Value;
use tokio::sync::Semaphore;
pub use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub(crate) use self::{backends::Output, context::RunningCall};
pub use self::{
    builder::ExecutorBuilder,
    caller::{Caller, Request},
    events::{Event, JsonLines, Sink},
    result::CallResult,
};
use crate::{
    Catalog, Code, Context, Decision, ErrorKind, HandlerSet, Policy, Refusal, Tool, ToolError,
    Toolset, ValidCall, Violation, builtins::Root, limits::MAX_NESTED_CALLS, wiring::Backend,
};
#[cfg(feature = "store")]
pub(crate) use backends::forwarded;
#[cfg(feature = "integrations")]
pub(crate) use backends::no_such_argument;
use events::Events;
#[cfg(feature = "posthog")]
pub use posthog::PostHog;
use record::Record;

/// Runs the tools of a catalog. Clones share one limit on concurrency and one set of servers.
#[derive(Clone)]
pub struct Executor(Arc<Shared>);

struct Shared {
    catalog: Catalog,
    policy: Policy,
    only: Option<Arc<[usize]>>,
    handlers: HandlerSet,
    root: Arc<Root>,
    states: Vec<Box<dyn Any + Send + Sync>>,
    #[cfg(feature = "store")]
    store: Option<crate::store::Store>,
    #[cfg(feature = "integrations")]
    integrations: integrations::Integrations,
    events: Events,
    #[cfg(feature = "mcp-client")]
    servers: crate::mcp_client::Pool,
    permits: Semaphore,
    default_timeout: Duration,
    max_result_bytes: usize,
    /// The parent of every call's token.
    closing: CancellationToken,
}

impl Executor {
    /// Starts from a catalog and its own `[policy]`. Cloning a compiled catalog copies no table.
    pub fn builder(catalog: Catalog) -> ExecutorBuilder {
        ExecutorBuilder::new(catalog)
    }

    /// Every tool, granted or not.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// The database, if it was given one.
    #[cfg(feature = "store")]
    pub fn store(&self) -> Option<&crate::store::Store> {
        self.0.store.as_ref()
    }

    /// The tools that this caller is offered. Those under `ask` are among them only if the caller
    /// has an approver.
    pub fn tools<'a>(&'a self, caller: &'a Caller) -> Toolset<'a> {
        Toolset { only: self.0.only.clone(), ..self.granted(caller) }
    }

    /// What a handler may call for this caller. Narrowing the offer does not take away its parts.
    fn granted<'a>(&'a self, caller: &'a Caller) -> Toolset<'a> {
        let granted = self.0.catalog.granted(&self.0.policy);
        Toolset { within: caller.capabilities(), may_ask: caller.0.approver.is_some(), ..granted }
    }

    /// Runs one call. Whatever goes wrong is in the result. Dropping the future cancels the call.
    pub async fn call(&self, request: Request) -> CallResult {
        let Request { name, arguments, caller, strict, cancellation, depth } = request;
        let mut record = Record::start(self, &caller, &name);
        let tools =
            if depth == 0 { self.tools(&caller) } else { self.granted(&caller).with_internal() };
        let checked = if strict {
            tools.validate_strict(&name, arguments)
        } else {
            tools.validate(&name, arguments)
        };
        let mut call = match checked {
            Ok(call) => call,
            Err(refusal) => return record.finish(Err(ToolError::refused(refusal))),
        };
        record.accepted(&mut call);
        let admitted =
            self.admitted(call, &caller, depth, &record.id).instrument(record.span.clone());
        let given_up = async {
            match &cancellation {
                Some(token) => token.cancelled().await,
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            biased;
            () = given_up => Err(cancelled()),
            () = self.0.closing.cancelled() => Err(cancelled()),
            outcome = admitted => outcome,
        };
        record.finish(outcome)
    }

    /// Records a call that [`Toolset::parse`] has already refused, and gives its result.
    pub fn refuse(&self, caller: &Caller, refusal: Refusal) -> CallResult {
        Record::start(self, caller, refusal.name.as_deref().unwrap_or_default())
            .finish(Err(ToolError::refused(refusal)))
    }

    /// Cancels running calls, stops MCP servers, and gives the sinks a moment to take the last events.
    pub async fn shutdown(&self) {
        self.0.closing.cancel();
        #[cfg(feature = "mcp-client")]
        self.0.servers.shutdown().await;
        #[cfg(feature = "integrations")]
        self.refreshes().settled().await;
        self.0.events.flush().await;
    }

    /// The rest of the path, for a call that is granted and valid.
    async fn admitted(
        &self,
        call: ValidCall,
        caller: &Caller,
        depth: usize,
        id: &str,
    ) -> Result<Output, ToolError> {
        let tool = self
            .0
            .catalog
            .tool(&call.name)
            .ok_or_else(|| ToolError::not_found("There is no such tool."))?;
        if depth > MAX_NESTED_CALLS {
            return Err(ToolError::internal(format!(
                "Tools call each other more than {MAX_NESTED_CALLS} deep."
            )));
        }
        if self.0.policy.decide(tool) == Decision::Ask && !caller.approves(&call).await {
            let denial = Violation::new(
                "",
                Code::Denied,
                format!("The user declined the call to `{}`.", call.name),
            );
            return Err(ToolError::refused(Refusal::new(None, denial)));
        }
        // A nested call runs on its parent's permit. Waiting for another could deadlock.
        let _permit = if depth == 0 { Some(self.0.permits.acquire().await?) } else { None };
        let timeout =
            tool.wiring().timeout_ms.map_or(self.0.default_timeout, Duration::from_millis);
        let running = RunningCall {
            #[cfg(feature = "integrations")]
            deadline: std::time::Instant::now() + timeout.min(Duration::from_secs(u32::MAX.into())),
            #[cfg(feature = "integrations")]
            credentials: std::sync::OnceLock::new(),
            executor: self.clone(),
            tool: tool.index,
            id: id.to_owned(),
            caller: caller.clone(),
            depth,
            cancellation: CancellationToken::new(),
        };
        self.isolated(tool, timeout, call.arguments, Context { call: Arc::new(running) }).await
    }

    /// A panic or a hang ends only this call. A handler may block its thread, so it gets a task of its own.
    async fn isolated(
        &self,
        tool: Tool<'_>,
        timeout: Duration,
        arguments: Value,
        context: Context,
    ) -> Result<Output, ToolError> {
        let unfinished = context.cancellation().clone().drop_guard();
        let mut backend = Box::pin(backends::run(arguments, context));
        let caught = async {
            if tool.wiring().backend == Backend::Handler {
                return (&mut AbortOnDrop(tokio::spawn(backend.in_current_span())).0)
                    .await
                    .map_err(drop);
            }
            let poll = |waker: &mut std::task::Context<'_>| {
                catch_unwind(AssertUnwindSafe(|| backend.as_mut().poll(waker).map(Ok)))
                    .unwrap_or(Poll::Ready(Err(())))
            };
            std::future::poll_fn(poll).await
        };
        let name = tool.name();
        match tokio::time::timeout(timeout, caught).await {
            Ok(Ok(outcome)) => {
                unfinished.disarm();
                outcome
            }
            // What a panic says may hold arguments or secrets, so it goes no further than the panic hook.
            Ok(Err(())) => Err(ToolError::internal(format!("The handler of `{name}` panicked."))),
            Err(_) => Err(ToolError::new(
                ErrorKind::Timeout,
                format!("`{name}` did not finish within {timeout:?}."),
            )),
        }
    }
}

impl std::fmt::Debug for Executor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Executor").field("catalog", self.catalog()).finish_non_exhaustive()
    }
}

fn cancelled() -> ToolError {
    ToolError::new(ErrorKind::Cancelled, "The call was cancelled.")
}

struct AbortOnDrop<T>(tokio::task::JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
