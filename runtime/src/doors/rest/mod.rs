//! Serves an executor's tools over HTTP: REST routes, MCP at `/mcp`, OpenAPI and the web page.

mod approvals;
mod arguments;
mod authorization;
mod call;
mod error;
mod identity;
mod integrations;
mod page;
mod pickers;
mod request;
mod tools;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{OriginalUri, Request, State},
    http::StatusCode,
    middleware::{Next, from_fn, from_fn_with_state},
    response::Response,
    routing::{any, get},
};
use serde_json::{Value, json};

use super::guard::Guard;
use crate::{
    doors::mcp::McpServer, executor::Executor, limits::DEFAULT_REQUESTS_PER_SECOND,
    services::Caller,
};
use error::ApiError;
use identity::Identity;

/// The settings of an HTTP server.
///
/// A request acts as the [`Caller`] in its extensions, which the
/// application's own authentication may put there. Any other needs an API key from the executor's store.
///
/// ```no_run
/// use tooldef_runtime::{executor::Executor, rest::HttpServer};
///
/// fn application(executor: Executor) -> axum::Router {
///     let tools = HttpServer::new(executor).allow_host("tools.example.com");
///     axum::Router::new().nest("/tools", tools.router())
/// }
/// ```
#[derive(Clone)]
#[must_use]
pub struct HttpServer {
    executor: Executor,
    guard: Guard,
    requests_per_second: u32,
    public_url: Option<String>,
}

impl HttpServer {
    /// A server that answers to `localhost` and to IP addresses, and only to pages of its own.
    pub fn new(executor: Executor) -> Self {
        Self {
            executor,
            guard: Guard { serves_pages: true, ..Guard::default() },
            requests_per_second: DEFAULT_REQUESTS_PER_SECOND,
            public_url: None,
        }
    }

    /// Also answers to this host name, on any port.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.guard.hosts.push(name.into());
        self
    }

    /// Also takes requests that pages of this origin make, such as `https://app.example.com`.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.guard.origins.push(origin.into());
        self
    }

    /// Where browsers find this router, for OAuth's callback behind a proxy that changes the host or path.
    pub fn public_url(self, url: impl Into<String>) -> Self {
        Self { public_url: Some(url.into().trim_end_matches('/').to_owned()), ..self }
    }

    /// How many requests one user may make of this process in a second.
    pub fn rate_limit(self, requests_per_second: u32) -> Self {
        Self { requests_per_second, ..self }
    }

    /// Every route. Nest it in another router, or merge it into one that has no `/` or `/health`.
    pub fn router(self) -> Router {
        self.routes().layer(from_fn(error::with_request_id))
    }

    /// As [`router`](Self::router), for a server that has no other routes.
    pub fn standalone(self) -> Router {
        self.routes().fallback(not_found).layer(from_fn(error::with_request_id))
    }

    fn routes(self) -> Router {
        let Self { executor, guard, requests_per_second, public_url } = self;
        let public_url = axum::Extension(authorization::PublicUrl(public_url));
        let identity = Arc::new(Identity::new(executor.store().cloned(), requests_per_second));
        let private = tools::routes(executor.catalog())
            .merge(page::api())
            .merge(approvals::routes())
            .merge(integrations::routes().layer(public_url.clone()))
            .route("/api/{*rest}", any(not_found))
            .route("/mcp", McpServer::new(executor.clone()).unguarded())
            .method_not_allowed_fallback(wrong_method)
            .route_layer(from_fn_with_state(identity, identity::authenticate));
        let public = page::files()
            .route(
                "/api/integrations/{provider}/callback",
                get(authorization::finish).layer(public_url),
            )
            .route("/openapi.json", get(openapi))
            .method_not_allowed_fallback(wrong_method);
        // A load balancer asks for health under whatever name it has for us.
        let health = Router::new().route("/health", get(health).fallback(wrong_method));
        private
            .merge(public)
            .route_layer(from_fn_with_state(Arc::new(guard), guarded))
            .merge(health)
            .with_state(executor)
    }
}

async fn guarded(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    guard.check(&request).map_err(|message| ApiError::new(StatusCode::FORBIDDEN, message))?;
    Ok(next.run(request).await)
}

async fn not_found() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "There is no such route. /openapi.json lists them.")
}

async fn wrong_method() -> ApiError {
    ApiError::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "This route takes other methods. The Allow header lists them.",
    )
}

/// What the policy grants to a caller whose key has no limit of its own.
async fn openapi(State(executor): State<Executor>, OriginalUri(uri): OriginalUri) -> Json<Value> {
    let mut document = executor.tools(&Caller::local()).openapi();
    if let Some(mounted_at) =
        uri.path().strip_suffix("/openapi.json").filter(|prefix| !prefix.is_empty())
    {
        document["servers"] = json!([{ "url": mounted_at }]);
    }
    Json(document)
}

async fn health(State(executor): State<Executor>) -> Result<Json<Value>, ApiError> {
    if let Some(store) = executor.store() {
        store.check_health().await.map_err(ApiError::unavailable)?;
    }
    Ok(Json(json!({ "status": "ok" })))
}
