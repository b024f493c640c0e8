//! How every HTTP route but `/mcp` runs a tool.

use axum::{extract::FromRequestParts, http::request::Parts};
use serde_json::Value;

use super::error::ApiError;
use crate::{
    doors::RequestId,
    executor::{Audience, Caller, Executor, Request},
};

/// A program on another machine, and the executor that it calls.
pub(super) struct Client {
    pub executor: Executor,
    caller: Caller,
    request_id: Option<String>,
    pub door: &'static str,
}

impl FromRequestParts<Executor> for Client {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, executor: &Executor) -> Result<Self, ApiError> {
        let caller = head
            .extensions
            .remove()
            .ok_or_else(|| ApiError::internal("a request has no caller"))?;
        let request_id = head.extensions.remove().map(|RequestId(id)| id);
        Ok(Self { executor: executor.clone(), caller, request_id, door: "rest" })
    }
}

/// A result that is only written out.
pub(super) enum Written {
    Value(Value),
    JsonText(String),
}

impl Client {
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, ApiError> {
        let result = self.executor.call(self.request(tool, arguments)).await;
        result.into_result().map_err(ApiError::of_call)
    }

    pub async fn call_to_write(&self, tool: &str, arguments: Value) -> Result<Written, ApiError> {
        let mut result = self.executor.call(self.request(tool, arguments).takes_text()).await;
        match result.json_text.take() {
            Some(text) => Ok(Written::JsonText(text)),
            None => result.into_result().map(Written::Value).map_err(ApiError::of_call),
        }
    }

    fn request(&self, tool: &str, arguments: Value) -> Request {
        let request = Request::new(tool, arguments).caller(self.caller.clone()).strict(true);
        request.audience(Audience::Program).remote(self.request_id.clone()).door(self.door)
    }
}
