//! What a handler is given and gives back. Generated code names these, so they need no feature.

use std::{collections::HashMap, fmt, pin::Pin, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use crate::{Arguments, Code, Refusal, Violation};

/// What a handler returns.
pub type ToolResult = Result<Value, ToolError>;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call itself is wrong, and the caller can correct it.
    Invalid,
    /// There is no such tool, or no such thing as its arguments name.
    NotFound,
    /// The caller may not do this.
    Forbidden,
    /// A server or provider behind the tool failed.
    Upstream,
    /// The call ran past its `timeout`.
    Timeout,
    /// The caller gave up on the call.
    Cancelled,
    /// The handler failed or panicked, or there is none.
    Internal,
}

/// A failed call. `?` turns any error into an internal one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolError {
    /// What sort of failure it is.
    pub kind: ErrorKind,
    /// What happened, written for the model or person who made the call.
    pub message: String,
    /// For a call that was refused, everything that is wrong with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Violation>,
}

macro_rules! constructors {
    ($($name:ident $kind:ident),*) => {$(
        #[doc = concat!("An error of the kind [`ErrorKind::", stringify!($kind), "`].")]
        pub fn $name(message: impl Into<String>) -> Self {
            Self::new(ErrorKind::$kind, message)
        }
    )*};
}

impl ToolError {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), errors: Vec::new() }
    }

    constructors!(invalid Invalid, not_found NotFound, forbidden Forbidden, upstream Upstream, internal Internal);

    pub(crate) fn refused(refusal: Refusal) -> Self {
        let kind = match refusal.errors.first().map(|error| error.code) {
            Some(Code::UnknownTool) => ErrorKind::NotFound,
            Some(Code::Denied) => ErrorKind::Forbidden,
            _ => ErrorKind::Invalid,
        };
        Self { kind, message: refusal.to_string(), errors: refusal.errors }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

// This impl is why `ToolError` cannot be a `std::error::Error` itself.
impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::internal(error.to_string())
    }
}

/// The call that a handler is running. Its methods come with the feature `executor`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    #[cfg(feature = "executor")]
    pub(crate) call: Arc<crate::executor::RunningCall>,
}

pub(crate) type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;
type Handler = Arc<dyn Fn(Value, Context) -> BoxFuture<ToolResult> + Send + Sync>;

/// Rust handlers, by tool. The generated `handler_set` makes one from an impl of `Handlers`.
#[derive(Clone, Default)]
pub struct HandlerSet(pub(crate) HashMap<String, Handler>);

impl HandlerSet {
    /// Adds a handler that takes its validated arguments as JSON, for a catalog read at run time.
    #[must_use]
    pub fn with<F>(
        mut self,
        tool: &str,
        handler: impl Fn(Value, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult> + Send + 'static,
    {
        self.0.insert(
            tool.to_owned(),
            Arc::new(move |arguments, context| Box::pin(handler(arguments, context))),
        );
        self
    }

    #[doc(hidden)]
    pub fn add_method<H, A, F>(&mut self, handlers: &Arc<H>, method: fn(Arc<H>, A, Context) -> F)
    where
        H: Send + Sync + 'static,
        A: Arguments + 'static,
        F: Future<Output = ToolResult> + Send + 'static,
    {
        let handlers = Arc::clone(handlers);
        *self = std::mem::take(self).with(A::tool().name(), move |arguments, context| {
            let running = A::from_json(&arguments.to_string())
                .map(|typed| method(Arc::clone(&handlers), typed, context));
            async move { running.map_err(ToolError::refused)?.await }
        });
    }
}

impl fmt::Debug for HandlerSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
