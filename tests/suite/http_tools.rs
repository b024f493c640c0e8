//! `http` tools: what is sent, what comes back, and what an argument cannot do.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::response::Response;
use serde_json::{Value, json};
use tooldef_runtime::ErrorKind;

use crate::support::{
    catalog,
    mock_provider::{MockProvider, Seen, answer, json_answer, pairs},
    tools::Tools,
};

/// One tool, `t`, on a provider with an API key in a header and in the query.
pub(crate) fn serve(
    tool: &str,
    respond: impl Fn(&Seen) -> Response + Send + Sync + 'static,
) -> (Tools, MockProvider) {
    let mock = MockProvider::start(respond);
    let tools = Tools::new(catalog(&format!(
        "[providers.p]\nbase_url = '{}/v1/'\nheaders.X-Key = '{{token}}'\nquery.key = '{{token}}'\n\
        [tools.t]\ndescription = 'A tool'\nprovider = 'p'\n{tool}",
        mock.url()
    )));
    tools.connect("p", "sesame");
    (tools, mock)
}

fn empty(_: &Seen) -> Response {
    answer(204, &[], "")
}

#[test]
fn arguments_go_to_the_path_the_query_the_headers_and_the_body() {
    let (tools, mock) = serve(
        r#"http = { method = "post", path = "/a/{id}/{+file}:run", query.q = { parts = ["x", "n = '{name}'", "{absent}"], join = " and ", escape = "'" } }
        fixed.source = "app"
        args.id = "string"
        args.file = "string"
        args.name = "string"
        args.absent = { type = "string", required = false }
        args.tags = { items = "string", in = "query" }
        args.ids = { items = "integer", in = "query", separator = "|" }
        args.trace = { type = "string", in = "header", remote_name = "X-Trace" }
        args.big = { type = "integer", remote_name = "id" }"#,
        empty,
    );
    let arguments = json!({"id": "a/b?c#d%", "file": "é x/y", "name": "O'B\\", "tags": ["a&b=c", "d e"], "ids": [1, 2], "trace": "7", "big": 9007199254740993_i64});
    assert_eq!(tools.call("t", arguments).unwrap(), json!({"status": 204}));
    let seen = &mock.take()[0];
    assert_eq!(seen.path, "/v1/a/a%2Fb%3Fc%23d%25/%C3%A9%20x/y:run");
    assert_eq!(
        seen.query,
        pairs(r"q=x and n %3D 'O\'B\\'&tags=a%26b%3Dc&tags=d e&ids=1|2&key=sesame")
    );
    assert_eq!(
        ["x-trace", "x-key", "authorization"].map(|name| seen.header(name)),
        [Some("7"), Some("sesame"), None]
    );
    assert_eq!(seen.json(), json!({"id": 9007199254740993_i64, "source": "app"}));
}

#[test]
fn a_body_template_keeps_types_and_drops_what_is_absent() {
    let arguments = "args.a = { type = 'any', required = false }\nargs.b = { type = 'string', required = false }";
    let cases = [
        (
            "body = { x = [{ a = '{a}' }], y.b = '{b|base64}', z = [] }",
            json!({"a": [1, null]}),
            r#"{"x":[{"a":[1,null]}],"z":[]}"#,
        ),
        (
            "body = { y.b = '{b|base64}', a = 'is {a}' }",
            json!({"a": "{b}", "b": "é"}),
            r#"{"y":{"b":"w6k="},"a":"is {b}"}"#,
        ),
        ("body = '{a}'", json!({"a": [{"n": 1}]}), r#"[{"n":1}]"#),
        ("body = '{b}', content_type = 'text/csv'", json!({"b": "1,\"2\""}), "1,\"2\""),
        (
            "content_type = 'application/x-www-form-urlencoded'",
            json!({"a": [1, 2], "b": "x y&"}),
            "a=1&a=2&b=x%20y%26",
        ),
    ];
    for (keys, given, sent) in cases {
        let (tools, mock) =
            serve(&format!("http = {{ method = 'put', path = '/', {keys} }}\n{arguments}"), empty);
        tools.call("t", given).unwrap();
        assert_eq!(String::from_utf8_lossy(&mock.take()[0].body), sent);
    }
}

#[test]
fn no_argument_climbs_the_path_adds_a_header_or_replaces_a_parameter() {
    let (tools, mock) = serve(
        r#"http = { method = "get", path = "/{one}/{+many}" }
        additional_properties = true
        fixed.scope = "mine"
        args.one = { type = "string", default = "a" }
        args.many = { type = "string", default = "b" }
        args.note = { type = "string", in = "header", required = false }
        args.filter = { type = "object", required = false }"#,
        empty,
    );
    let refused = json!([
        {"one": ".."}, {"one": "."}, {"one": ""}, {"one": "../x"}, {"one": "..\\x"}, {"many": "a/../../x"}, {"many": "//host"},
        {"many": "..;/x"}, {"note": "a\r\nHost: b"}, {"key": "x"}, {"scope": "all"}, {"filter": {"scope": "all"}}, {"filter": {"key": "x"}},
    ]);
    for arguments in refused.as_array().unwrap() {
        assert_eq!(
            tools.call("t", arguments.clone()).map_err(|error| error.kind),
            Err(ErrorKind::Invalid),
            "{arguments}"
        );
    }
    assert!(mock.take().is_empty());
    tools
        .call(
            "t",
            json!({"one": "@host", "many": "%2e%2e/x", "filter": {"age": "gt.3"}, "other": 1}),
        )
        .unwrap();
    let seen = &mock.take()[0];
    assert_eq!(
        (&*seen.path, &seen.query),
        ("/v1/%40host/%252e%252e/x", &pairs("age=gt.3&scope=mine&other=1&key=sesame"))
    );
}

#[test]
fn a_reply_is_read_by_its_type_and_cut_to_what_is_selected() {
    let cases: [(&str, &str, &[u8], Value); 5] = [
        (
            "select = ['a.b', 'c']",
            "application/json",
            br#"{"a": [{"b": 1, "x": 2}], "c": {"d": 3}, "e": 4}"#,
            json!({"a": [{"b": 1}], "c": {"d": 3}}),
        ),
        ("reply = 'auto'", "application/x-ndjson", b"1\n2\n", json!([1, 2])),
        ("reply = 'text'", "application/json", b"{ }", json!("{ }")),
        ("reply = 'auto'", "text/plain", b"12", json!("12")),
        (
            "reply = 'auto'",
            "image/png",
            b"\x89P",
            json!({"content_type": "image/png", "size": 2, "base64": "iVA="}),
        ),
    ];
    for (keys, media_type, body, content) in cases {
        let (tools, _mock) =
            serve(&format!("http = {{ method = 'get', path = '/', {keys} }}"), move |_| {
                answer(200, &[("content-type", media_type)], body)
            });
        assert_eq!(tools.call("t", json!({})).unwrap(), content);
    }
}

#[test]
fn a_page_gives_the_cursor_of_the_next() {
    let (tools, _mock) = serve(
        "http = { method = 'get', path = '/', select = ['rows'], page = { token = 'at', next = 'meta.next' } }",
        |seen| {
            json_answer(
                200,
                json!({"rows": [seen.parameter("at")], "meta": {"next": if seen.parameter("at").is_some() { "" } else { "b=" }}}),
            )
        },
    );
    assert_eq!(tools.call("t", json!({})).unwrap(), json!({"rows": [null], "next_cursor": "b="}));
    assert_eq!(
        tools.call("t", json!({"cursor": "b="})).unwrap(),
        json!({"rows": ["b="], "next_cursor": null})
    );

    let link =
        r#"<https://a.invalid/?page=9>; rel="last", <https://a.invalid/?x=1,2&page=2>; rel="next""#;
    let (tools, _mock) = serve(
        "http = { method = 'get', path = '/', page.token = 'page' }\nargs.page = 'integer'",
        move |_| answer(200, &[("link", link)], "[1]"),
    );
    assert_eq!(
        tools.call("t", json!({"page": 1})).unwrap(),
        json!({"items": [1], "next_cursor": 2})
    );
}

#[test]
fn credentials_follow_a_redirect_only_within_the_origin() {
    let other = MockProvider::start(|_| json_answer(200, json!("moved")));
    let elsewhere = other.url();
    let respond = move |seen: &Seen| match &*seen.path {
        "/v1/near" => answer(307, &[("location", "/v1/far")], ""),
        "/v1/far" => answer(307, &[("location", &elsewhere)], ""),
        "/v1/leak" => answer(302, &[("location", &format!("{elsewhere}/?key=sesame"))], ""),
        _ => answer(302, &[("location", "loop")], ""),
    };
    let tool = |method: &str| {
        format!("http = {{ method = '{method}', path = '/{{to}}' }}\nargs.to = 'string'")
    };
    let (tools, mock) = serve(&tool("get"), respond.clone());
    assert_eq!(tools.call("t", json!({"to": "near"})).unwrap(), "moved");
    assert_eq!(mock.take()[1].header("x-key"), Some("sesame"));
    assert!(!format!("{:?}", other.take()[0]).contains("sesame"));
    for to in ["leak", "loop"] {
        assert_eq!(tools.call("t", json!({ "to": to })).unwrap_err().kind, ErrorKind::Upstream);
    }
    let (tools, _mock) = serve(&tool("post"), respond);
    assert_eq!(tools.call("t", json!({"to": "far"})).unwrap_err().kind, ErrorKind::Upstream);
    assert!(other.take().is_empty());
}

#[test]
fn only_what_is_safe_is_repeated_and_only_if_there_is_time() {
    let cases = [
        ("get", "", 429, "0", 2, None),
        ("get", "", 403, "Sun, 06 Nov 1994 08:49:37 GMT", 2, None),
        ("post", "idempotent = true", 503, "0", 2, None),
        (
            "post",
            "",
            503,
            "0",
            1,
            Some("p answered 503 Service Unavailable: Busy. Try again in 0 s."),
        ),
        ("put", "idempotent = false", 429, "0", 1, Some("Busy")),
        ("get", "", 429, "3600", 1, Some("Try again in 3600 s.")),
        ("get", "", 404, "0", 1, Some("404 Not Found: Busy")),
    ];
    for (method, hint, status, wait, requests, failure) in cases {
        let count = AtomicUsize::new(0);
        let (tools, mock) =
            serve(&format!("http = {{ method = '{method}', path = '/' }}\n{hint}"), move |_| {
                match count.fetch_add(1, SeqCst) {
                    0 => answer(
                        status,
                        &[("retry-after", wait)],
                        r#"{"error": {"message": "Busy."}}"#,
                    ),
                    _ => answer(204, &[], ""),
                }
            });
        let error = tools.call("t", json!({})).err();
        assert_eq!(
            (mock.take().len(), error.is_some()),
            (requests, failure.is_some()),
            "{method} {status}"
        );
        assert!(error.zip(failure).is_none_or(
            |(error, words)| error.kind == ErrorKind::Upstream && error.message.contains(words)
        ));
    }
    let (tools, mock) = serve("http = { method = 'get', path = '/' }", |_| {
        answer(429, &[("retry-after", "1")], "")
    });
    let began = std::time::Instant::now();
    assert!(tools.call("t", json!({})).is_err() && began.elapsed().as_secs() >= 2);
    assert_eq!(mock.take().len(), 3);
}
