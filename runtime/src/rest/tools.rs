//! The endpoint of each tool that has a route.

use axum::{
    Extension, Json, Router,
    extract::{Request, State},
    http::StatusCode,
    routing::{MethodFilter, on},
};
use serde_json::Value;

use super::{arguments, error::ApiError};
use crate::{
    Catalog,
    executor::{self, Caller, Executor},
    routes::Method,
};

/// The build has checked that no two routes collide.
pub(super) fn routes(catalog: &Catalog) -> Router<Executor> {
    let mut router = Router::new();
    for tool in catalog.tools() {
        let (Some(route), index) = (tool.route(), tool.index) else { continue };
        for method in tool.wiring().methods() {
            let endpoint = move |State(executor), Extension(caller), request| {
                call(executor, index, caller, request)
            };
            router = router.route(&route.path(), on(filter(method), endpoint));
        }
    }
    router
}

fn filter(method: Method) -> MethodFilter {
    match method {
        Method::Get => MethodFilter::GET,
        Method::Post => MethodFilter::POST,
        Method::Put => MethodFilter::PUT,
        Method::Patch => MethodFilter::PATCH,
        Method::Delete => MethodFilter::DELETE,
    }
}

async fn call(
    executor: Executor,
    index: usize,
    caller: Caller,
    request: Request,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    let tool = executor.catalog().tool_at(index);
    let route = tool.route().ok_or_else(|| ApiError::internal("a tool lost its route"))?;
    let arguments = arguments::read(tool, route, request).await?;
    let result = executor
        .call(executor::Request::new(tool.name(), arguments).caller(caller).strict(true))
        .await;
    // Shortened, it is no longer what the OpenAPI document promises.
    if result.truncated && tool.row().returns.is_some() {
        return Err(ApiError::internal(format!(
            "the result of `{}` is past the executor's size limit",
            tool.name()
        )));
    }
    let status = if tool.creates() { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(result.into_result()?)))
}
