//! The executor, and the steps of one call.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

use serde_json::Value;
use tracing::Instrument;

use super::{
    Audience, CallResult, Caller, CancellationToken, Context, ExecutorBuilder, Output, Request,
    arguments::bound_to,
    context::RunningCall,
    finish,
    plan::Plan,
    progress::Reporter,
    record::Record,
    request::{Origin, Reader},
    rules::Hearing,
};
use crate::{
    call::{ErrorKind, Refusal, ToolError, Toolset, ValidCall},
    catalog::{Catalog, Tool},
    limits::MAX_NESTED_CALLS,
    schema::json,
    services::{Services, aside},
};

/// With more tools than this, the search for the name that a caller meant takes a while.
const LARGE_CATALOG: usize = 500;

/// Runs the tools of a catalog. Clones share one limit on concurrency and one set of servers.
#[derive(Clone)]
pub struct Executor {
    pub(crate) plan: Arc<Plan>,
    pub(crate) services: Arc<Services>,
}

impl Executor {
    /// Starts from a catalog and its own `[policy]`. Cloning a compiled catalog copies no table.
    pub fn builder(catalog: Catalog) -> ExecutorBuilder {
        ExecutorBuilder::new(catalog)
    }

    /// Every tool, granted or not.
    pub fn catalog(&self) -> &Catalog {
        &self.plan.catalog
    }

    /// The database, if it was given one.
    #[cfg(feature = "store")]
    pub fn store(&self) -> Option<&crate::services::store::Store> {
        self.services.store.as_ref()
    }

    /// The tools that this caller is offered. Those under `ask` are among them only if there is
    /// a person to ask.
    pub fn tools<'a>(&'a self, caller: &'a Caller) -> Toolset<'a> {
        Toolset { only: self.plan.only.clone(), ..self.granted(caller) }
    }

    /// What a handler may call for this caller. Narrowing the offer does not take away its parts.
    fn granted<'a>(&'a self, caller: &'a Caller) -> Toolset<'a> {
        let granted = self.plan.catalog.granted(&self.plan.policy);
        Toolset {
            within: caller.capabilities(),
            may_ask: self.can_ask(caller),
            applies_rules: false,
            ..granted
        }
    }

    /// Runs one call. Whatever goes wrong is in the result. Dropping the future cancels the call.
    pub async fn call(&self, request: Request) -> CallResult {
        let Request {
            name,
            arguments,
            caller,
            strict,
            cancellation,
            audience,
            takes_text,
            remote,
            progress,
            origin,
            repairs,
        } = request;
        let mut record = Record::start(self, &caller, &origin, &name, &arguments);
        let depth = origin.depth;
        let catalog = self.catalog();
        let is_slow = json::is_large(&arguments)
            || catalog.tools().len() > LARGE_CATALOG && catalog.tool(&name).is_none();
        let checked = if is_slow {
            let (executor, caller) = (self.clone(), caller.clone());
            let check = move || executor.checked(&caller, depth, strict, &name, arguments);
            Box::pin(aside(check)).await.flatten()
        } else {
            self.checked(&caller, depth, strict, &name, arguments)
        };
        let mut call = match checked {
            Ok(call) => call,
            Err(error) => return record.refused(error, audience, remote.as_ref()),
        };
        record.accepted(&mut call, &repairs);
        // Records have a limit of their own, and half a page of them is of no use to anyone.
        let holds_records =
            catalog.tool(&call.name).is_some_and(|it| it.settings().records.is_some());
        let audience = if holds_records { Audience::Program } else { audience };
        let reader = Reader { audience, takes_text, is_remote: remote.is_some() };
        let admitted = self
            .admitted(call, &caller, origin, reader, progress, &record)
            .instrument(record.span.clone());
        let given_up = async {
            match &cancellation {
                Some(token) => token.cancelled().await,
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            biased;
            () = given_up => Err(cancelled()),
            () = self.services.closing.cancelled() => Err(cancelled()),
            outcome = admitted => outcome,
        };
        record.finish(outcome, audience, remote.as_ref())
    }

    /// Starts the `[handlers]` process now, so that a fault in it shows before the first call.
    pub async fn prepare(&self) -> Result<(), ToolError> {
        let Plan { backends, backend_of, .. } = &*self.plan;
        for (index, backend) in backends.iter().enumerate() {
            if backend_of.contains(&Some(index)) {
                backend.prepare().await?;
            }
        }
        Ok(())
    }

    /// Records a call that [`Toolset::parse`] has already refused, and gives its result.
    pub fn refuse(&self, caller: &Caller, refusal: Refusal) -> CallResult {
        self.refuse_at("library", caller, refusal)
    }

    pub(crate) fn refuse_at(
        &self,
        door: &'static str,
        caller: &Caller,
        refusal: Refusal,
    ) -> CallResult {
        let name = refusal.name.as_deref().unwrap_or_default();
        let record = Record::start(self, caller, &Origin::at(door), name, &Value::Null);
        record.refused(ToolError::refused(refusal), Audience::Model, None)
    }

    /// Cancels running calls, stops the back ends, and gives the sinks a moment to take the last events.
    pub async fn shutdown(&self) {
        self.services.closing.cancel();
        for backend in &self.plan.backends {
            backend.shutdown().await;
        }
        self.services.settle().await;
    }

    fn checked(
        &self,
        caller: &Caller,
        depth: usize,
        strict: bool,
        name: &str,
        arguments: Value,
    ) -> Result<ValidCall, ToolError> {
        let tools =
            if depth == 0 { self.tools(caller) } else { self.granted(caller).with_internal() };
        let checked = if strict {
            tools.validate_strict(name, arguments)
        } else {
            tools.validate(name, arguments)
        };
        checked.map_err(ToolError::refused)
    }

    /// The rest of the path, for a call that is granted and valid.
    async fn admitted(
        &self,
        call: ValidCall,
        caller: &Caller,
        mut origin: Origin,
        reader: Reader,
        progress: Option<Reporter>,
        record: &Record<'_>,
    ) -> Result<Output, ToolError> {
        let tool = self
            .plan
            .catalog
            .tool(&call.name)
            .ok_or_else(|| ToolError::not_found("There is no such tool."))?;
        if origin.depth > MAX_NESTED_CALLS {
            return Err(ToolError::internal(format!(
                "Tools call each other more than {MAX_NESTED_CALLS} deep."
            )));
        }
        let fixed = bound_to(caller, tool, &call.arguments)?;
        let entry = record.entry.clone();
        origin.span = record.trace.clone();
        let hearing = Hearing {
            executor: self,
            tool,
            call: &call,
            caller,
            origin: &origin,
            entry: entry.as_deref(),
        };
        if hearing.is_needed() {
            // Boxed, so that it does not swell the future of every other call.
            Box::pin(hearing.hold()).await?;
        }
        let timeout =
            tool.settings().timeout_ms.map_or(self.plan.limits.timeout, Duration::from_millis);
        let deadline = Instant::now() + timeout.min(Duration::from_secs(u32::MAX.into()));
        // A nested call runs in its parent's place, while there is one. Waiting for another could deadlock.
        let needs_place =
            origin.depth == 0 || origin.give_way.as_ref().is_some_and(|it| it.is_cancelled());
        let mut turn =
            needs_place.then(|| self.services.turns.take(caller, reader.is_remote)).transpose()?;
        let give_way = (needs_place && self.plan.asks).then(CancellationToken::new);
        origin.give_way = give_way.clone().or(origin.give_way);
        let mut time_left = timeout;
        if let Some(started) = turn.as_mut().and_then(|turn| turn.wait()) {
            let waited = tokio::time::timeout(timeout, started).await;
            time_left = deadline.saturating_duration_since(Instant::now());
            #[cfg(feature = "metrics")]
            self.services
                .metrics
                .iter()
                .for_each(|it| it.waited(timeout.saturating_sub(time_left)));
            if waited.is_err() || time_left.is_zero() {
                let message = format!(
                    "`{}` was not run: its turn did not come within {timeout:?}. Make fewer calls at once.",
                    call.name
                );
                return Err(ToolError::new(ErrorKind::Timeout, message));
            }
        }
        let running = RunningCall {
            #[cfg(feature = "integrations")]
            deadline,
            #[cfg(feature = "integrations")]
            credentials: std::sync::OnceLock::new(),
            executor: self.clone(),
            tool: tool.index,
            id: record.id.clone(),
            caller: caller.clone(),
            origin,
            fixed,
            entry,
            reader,
            progress,
            cancellation: CancellationToken::new(),
        };
        let context = Context { call: Arc::new(running) };
        let holding_place = async {
            if let Some(give_way) = give_way {
                give_way.cancelled().await;
                drop(turn.take());
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            outcome = self.isolated(tool, (timeout, time_left), call.arguments, context) => outcome,
            never = holding_place => never,
        }
    }

    /// A panic or a hang ends only this call.
    async fn isolated(
        &self,
        tool: Tool<'_>,
        (timeout, time_left): (Duration, Duration),
        arguments: Value,
        context: Context,
    ) -> Result<Output, ToolError> {
        let unfinished = context.cancellation().clone().drop_guard();
        let name = tool.name();
        let backend = self.plan.backend_of[tool.index].ok_or_else(|| {
            ToolError::internal(format!(
                "Nothing runs `{name}`. Turn on the feature of tooldef-runtime that has its back end."
            ))
        })?;
        let may_block = self.plan.backends[backend].may_block();
        let mut backend = Box::pin(run(backend, arguments, context));
        let caught = async {
            if may_block {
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
        match tokio::time::timeout(time_left, caught).await {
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

async fn run(backend: usize, arguments: Value, context: Context) -> Result<Output, ToolError> {
    if context.tool().settings().access.needs_credentials() {
        // Boxed, so that it does not swell the future of every other call.
        #[cfg(feature = "integrations")]
        Box::pin(context.resolve_credentials(&arguments)).await?;
        #[cfg(not(feature = "integrations"))]
        return Err(ToolError::internal(format!(
            "`{}` needs tooldef-runtime's feature `integrations`.",
            context.tool().name()
        )));
    }
    if let Some(entry) = &context.call.entry {
        #[cfg(feature = "integrations")]
        entry.hide(&context.credentials().state().secrets);
        entry.open()?;
    }
    let backend = &context.call.executor.plan.backends[backend];
    let outcome = backend.call(arguments, &context).await;
    #[cfg(feature = "integrations")]
    if let Ok(Output { json_text: Some(text), .. }) = outcome {
        let context = Context { call: context.call.clone() };
        return Box::pin(aside(move || super::large::vet(&context, text))).await.flatten();
    }
    finish::vet(&context, backend.is_upstream(), outcome)
}

impl std::fmt::Debug for Executor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Executor").field("catalog", self.catalog()).finish_non_exhaustive()
    }
}

pub(super) fn cancelled() -> ToolError {
    ToolError::new(ErrorKind::Cancelled, "The call was cancelled.")
}

struct AbortOnDrop<T>(tokio::task::JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
