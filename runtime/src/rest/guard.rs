//! Keeps other sites' pages out: by `Origin`, and by `Host`, which DNS rebinding cannot forge.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};

use super::error::ApiError;

#[derive(Clone, Default)]
pub(super) struct Guard {
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

impl Guard {
    /// Rebinding needs a name, so any address will do.
    fn takes_host(&self, authority: &Authority) -> bool {
        let host = authority.host();
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || self.hosts.iter().any(|allowed| {
                [host, authority.as_str()].iter().any(|name| allowed.eq_ignore_ascii_case(name))
            })
    }

    fn takes_origin(&self, origin: &str, own: &Authority) -> bool {
        let is_own = matches!(origin.split_once("://"), Some(("http" | "https", authority)) if own == authority);
        is_own
            || self
                .origins
                .iter()
                .any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let refuse = |what: &str| {
        let message = format!(
            "This server does not take requests for that {what}. It must be started with that {what} allowed."
        );
        ApiError::new(StatusCode::FORBIDDEN, message)
    };
    let authority = match request.headers().get(header::HOST) {
        Some(host) => Authority::try_from(host.as_bytes()).ok(),
        None => request.uri().authority().cloned(),
    };
    let authority =
        authority.filter(|authority| guard.takes_host(authority)).ok_or_else(|| refuse("Host"))?;
    let mut origins = request.headers().get_all(header::ORIGIN).into_iter();
    if !origins
        .all(|origin| origin.to_str().is_ok_and(|origin| guard.takes_origin(origin, &authority)))
    {
        return Err(refuse("Origin"));
    }
    Ok(next.run(request).await)
}
