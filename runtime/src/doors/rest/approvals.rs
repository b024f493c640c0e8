//! The calls that wait for an approver, under `/api/approvals`.

use axum::{
    Extension, Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{
    error::ApiError,
    request::{Segments, segment},
};
use crate::{
    executor::{Caller, Executor},
    services::store::Store,
};

type Reply = Result<Json<Value>, ApiError>;

pub(super) fn routes() -> Router<Executor> {
    let deciding =
        |allows: bool| post(move |state, caller, path| decide(state, caller, path, allows));
    Router::new()
        .route("/api/approvals", get(list))
        .route("/api/approvals/{id}/allow", deciding(true))
        .route("/api/approvals/{id}/deny", deciding(false))
}

fn store_for<'a>(executor: &'a Executor, caller: &Caller) -> Result<&'a Store, ApiError> {
    let message =
        "Only an approver decides on calls. `tooldef keys create --approver` makes such a key.";
    executor
        .store()
        .filter(|_| caller.decides_for_others())
        .ok_or_else(|| ApiError::new(StatusCode::FORBIDDEN, message))
}

async fn list(State(executor): State<Executor>, Extension(caller): Extension<Caller>) -> Reply {
    let waiting = store_for(&executor, &caller)?.waiting_calls(Some(&caller)).await;
    Ok(Json(json!({ "data": waiting.map_err(ApiError::unavailable)? })))
}

async fn decide(
    State(executor): State<Executor>,
    Extension(caller): Extension<Caller>,
    path: Segments,
    allows: bool,
) -> Reply {
    let (store, id) = (store_for(&executor, &caller)?, segment(&path, "id"));
    if !store.decide(id, Some(&caller), allows).await.map_err(ApiError::unavailable)? {
        let message =
            "No call waits for you under this id: it was decided, has expired, or is your own.";
        return Err(ApiError::new(StatusCode::NOT_FOUND, message));
    }
    Ok(Json(json!({ "meta": { "id": id, "allowed": allows } })))
}
