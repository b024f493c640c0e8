//! The web page's files, and the endpoints under `/ui/` that only it uses.

use std::sync::{Arc, OnceLock};

use axum::{
    Extension, Json, Router,
    extract::{OriginalUri, Request, State},
    http::{Uri, header},
    response::IntoResponse,
    routing::{get, post},
};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

use super::{
    call::{Client, Written},
    error::ApiError,
    request,
};
use crate::{
    catalog::Tool,
    emit::{PromptOptions, estimate_tokens},
    executor::{Caller, Executor},
};

/// Trusted types make the browser refuse any string that a script hands to its HTML parser.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

/// What could end an attribute or a path segment. Routes match the path as sent, so the rest stays.
const NOT_IN_LINKS: &AsciiSet = &CONTROLS.add(b'"').add(b'<').add(b'>').add(b'\\');

macro_rules! assets {
    ($($media_type:literal: $($name:literal)*,)*) => {
        &[$($(($name, $media_type, include_str!(concat!("../../../page/", $name))),)*)*]
    };
}

/// Each file's name, media type and text.
const ASSETS: &[(&str, &str, &str)] = assets! {
    "image/svg+xml": "icon.svg",
    "text/css; charset=utf-8": "style.css",
    "text/javascript; charset=utf-8":
        "api.js" "app.js" "approvals_view.js" "capabilities_view.js" "connections_view.js" "dom.js" "field.js"
        "groups.js" "key.js" "picker.js"
        "prompt_view.js" "run_form.js" "schema.js" "tools_view.js" "widgets.js",
};

/// The static files. They say nothing of the tools, so they need no key.
pub(super) fn files() -> Router<Executor> {
    let router = Router::new().route("/", get(index));
    ASSETS.iter().fold(router, |router, &(name, media_type, text)| {
        router.route(&format!("/ui/assets/{name}"), get(async move || file(media_type, text)))
    })
}

/// The endpoints, which need a [`Caller`].
pub(super) fn api(reloads: bool) -> Router<Executor> {
    let known = Arc::new(OnceLock::new());
    let revision = async move |State(executor): State<Executor>| {
        Json(json!({ "revision": reloads.then(|| known.get_or_init(|| revision(&executor))) }))
    };
    Router::new()
        .route("/ui/revision", get(revision))
        .route("/ui/tools", get(tools))
        .route("/ui/prompt", get(prompt))
        .route("/ui/call", post(call))
}

fn file(media_type: &'static str, body: impl IntoResponse) -> impl IntoResponse {
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, body)
}

async fn index(OriginalUri(uri): OriginalUri) -> impl IntoResponse {
    // Nested at `/tools`, the page's URL has no final slash, so its links must repeat `tools`.
    let folder = match uri.path().rsplit('/').next().unwrap_or_default() {
        "" => ".".to_owned(),
        last => format!("./{}", utf8_percent_encode(last, NOT_IN_LINKS)).replace('&', "&amp;"),
    };
    let html = include_str!("../../../page/index.html")
        .replace("{assets}", &format!("{folder}/ui/assets"));
    file("text/html; charset=utf-8", html)
}

async fn tools(
    State(executor): State<Executor>,
    Extension(caller): Extension<Caller>,
) -> Json<Value> {
    let tools: Vec<Value> = executor.tools(&caller).tools().map(describe).collect();
    let capabilities = executor.catalog().capabilities().iter();
    let capabilities: Vec<Value> = capabilities
        .map(|it| json!({ "name": it.name(), "description": it.description() }))
        .collect();
    Json(
        json!({ "tools": tools, "capabilities": capabilities, "is_approver": caller.decides_for_others() }),
    )
}

/// From what the page shows, so that replicas with the same definitions agree.
fn revision(executor: &Executor) -> String {
    let caller = Caller::local();
    let tools: Value = executor.tools(&caller).tools().map(describe).collect();
    crate::services::store::digest(&tools.to_string())
}

fn describe(tool: Tool<'_>) -> Value {
    json!({
        "name": tool.name(),
        "description": tool.description_with_rules(false),
        "summary": tool.short_description(),
        "capabilities": tool.capabilities().map(|it| it.name()).collect::<Vec<_>>(),
        "route": tool.route().map(|route| format!("{} {}", route.method.as_str().to_uppercase(), route.path())),
        "prompt_tokens": tool.prompt_tokens(),
        "schema": tool.schema_with_pickers(),
    })
}

async fn prompt(
    State(executor): State<Executor>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Json<Value>, ApiError> {
    let mut options = PromptOptions::default();
    if let Some(style) = parameter(&uri, "style")? {
        options = options.style(style.parse().map_err(ApiError::malformed)?);
    }
    let text = executor.tools(&caller).prompt_with(options);
    Ok(Json(json!({ "tokens": estimate_tokens(&text), "text": text })))
}

async fn call(mut client: Client, request: Request) -> Result<Json<Value>, ApiError> {
    client.door = "page";
    let name = parameter(request.uri(), "tool")?
        .ok_or_else(|| ApiError::malformed("The query must name a `tool`."))?;
    let arguments = Value::Object(request::json_body(request).await?);
    let started = std::time::Instant::now();
    let content = client.call_to_write(&name, arguments).await?;
    let seconds = started.elapsed().as_secs_f64();
    // Written out here, because a browser would round large integers.
    let text = match content {
        Written::Value(Value::String(text)) | Written::JsonText(text) => text,
        Written::Value(content) => format!("{content:#}"),
    };
    Ok(Json(Value::from_iter([("text", Value::from(text)), ("seconds", seconds.into())])))
}

fn parameter(uri: &Uri, name: &str) -> Result<Option<String>, ApiError> {
    request::take_one(&mut request::query(uri.query())?, name)
}
