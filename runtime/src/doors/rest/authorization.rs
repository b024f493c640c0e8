//! The two ends of an OAuth flow in a browser. A cookie ties them together.

use axum::{
    Extension, Json,
    extract::{OriginalUri, State},
    http::{HeaderMap, Method, header},
    response::{IntoResponse, Redirect, Response},
};
use serde_json::json;

use super::{
    error::ApiError,
    public_url::PublicUrl,
    request::{self, Segments, segment},
};
use crate::{
    executor::Executor,
    limits::AUTHORIZATION_LIFETIME,
    services::{Caller, credentials::AuthorizationRequest, store::digest},
};

/// One for each flow, so that two tabs do not disturb each other.
fn cookie_name(state: &str) -> String {
    format!("tooldef_oauth_{}", &digest(state)[..12])
}

pub(super) async fn begin(
    State(executor): State<Executor>,
    (Extension(caller), Extension(public_url)): (Extension<Caller>, Extension<PublicUrl>),
    (method, uri, headers): (Method, OriginalUri, HeaderMap),
    path: Segments,
) -> Result<Response, ApiError> {
    let mut query = request::query(uri.query())?;
    let wanted = AuthorizationRequest {
        label: request::take_one(&mut query, "label")?,
        integrations: query.swap_remove("integration").unwrap_or_default(),
        scopes: query.swap_remove("scope").unwrap_or_default(),
    };
    request::refuse_rest(&query, "`label`, `integration` and `scope`")?;
    let (provider, root) =
        (segment(&path, "provider"), public_url.root(&uri, "/api/integrations/", &headers));
    let callback = format!("{root}/api/integrations/{provider}/callback");
    let begun = executor.account(&caller).authorize(provider, wanted, callback).await?;
    let cookie = format!(
        "{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}",
        cookie_name(&begun.state),
        begun.secret,
        AUTHORIZATION_LIFETIME.as_secs(),
        if root.starts_with("https:") { "; Secure" } else { "" }
    );
    let headers = [(header::SET_COOKIE, cookie), (header::CACHE_CONTROL, "no-store".into())];
    Ok(match method {
        // A script cannot read a redirect, and a link cannot carry an API key.
        Method::POST => (headers, Json(json!({ "url": begun.url }))).into_response(),
        _ => (headers, Redirect::to(&begun.url)).into_response(),
    })
}

/// The provider sends the browser here, with no API key. The flow itself names the user.
pub(super) async fn finish(
    State(executor): State<Executor>,
    Extension(public_url): Extension<PublicUrl>,
    (uri, headers): (OriginalUri, HeaderMap),
    path: Segments,
) -> Result<Response, ApiError> {
    let mut name = String::new();
    let secret_for = |state: &str| {
        name = cookie_name(state);
        let lines =
            headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let mut cookies =
            lines.flat_map(|line| line.split(';')).filter_map(|it| it.trim().split_once('='));
        cookies.find(|(own, _)| *own == name).map(|(_, secret)| secret.to_owned())
    };
    executor
        .finish_authorization(
            segment(&path, "provider"),
            uri.query().unwrap_or_default(),
            secret_for,
        )
        .await?;
    let root = public_url.root(&uri, "/api/integrations/", &headers);
    let cleared = [(header::SET_COOKIE, format!("{name}=; Path=/; Max-Age=0"))];
    Ok((cleared, Redirect::to(&format!("{root}#connections"))).into_response())
}
