//! `import mcp` from a live server, and `verify`.

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
    routing::post,
};

use super::*;
use crate::support::{Run, corpus_catalogs};

fn tool(name: &str, properties: Value, required: &[&str]) -> Value {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "description": "A tool", "inputSchema": schema})
}

#[test]
fn import_reads_each_page_once_and_writes_no_secret() {
    let folder = Folder::empty();
    for (page, name, next) in [("page", "a", ""), ("page-", "b", "2"), ("page-2", "b", "2")] {
        let tools = [tool(name, json!({}), &[])];
        folder.write(page, json!({"tools": tools, "nextCursor": next}).to_string());
    }
    let mut import = folder.command(&["import", "mcp", "--env", "TOKEN", "--", "sh", SCRIPTED]);
    let run = Run::of(import.env("TOKEN", "hunter22"), b"");
    assert!(run.stderr.contains("repeats a cursor"), "{run:?}");
    let text = run.ok();
    assert!(text.contains("${TOKEN}") && !text.contains("hunter22"), "{text}");
    assert_eq!(catalog(&text).names().collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(received(&folder, "tools/list"), 3);
    assert_eq!(folder.run(&["import", "mcp", "--env", "A=b", "--", "sh"]).code, 2);
    assert_eq!(folder.run(&["import", "mcp"]).code, 2);
}

#[test]
fn verify_fails_only_on_what_can_break_a_call() {
    let folder = Folder::project(&format!(
        "version = 1
        prompt.explanation = true
        servers.s.command = ['sh', '{SCRIPTED}']
        [tools.send]
        description = 'Send it'
        mcp_server = 's'
        remote_name = 'post'
        remote_name_when.thread = 'reply'
        fixed.mode = 'plain'
        args.message = {{ type = 'string', max_length = 10, remote_name = 'text' }}
        args.thread = {{ type = 'string', required = false }}"
    ));
    let verify = |post: Value| {
        let any = json!({"text": {}, "mode": {}, "thread": {"type": "string"}});
        let tools = [post, tool("reply", any, &["thread"]), json!({"name": "odd"})];
        folder.write("page", json!({ "tools": tools }).to_string());
        folder.run(&["verify"])
    };
    let post = |properties, required| tool("post", properties, required);
    let fits = json!({"text": {"type": "string"}, "mode": {"enum": ["plain", "rich"]}, "cc": {}});
    let shown = verify(post(fits.clone(), &["text", "mode"])).ok();
    assert!(shown.contains("describes it as \"A tool\"") && shown.contains("also has odd"));
    for (post, finding) in [
        (tool("posts", fits.clone(), &[]), ": the server has no such tool; it has `posts`"),
        (post(fits, &["cc"]), " args.cc: added, and required"),
        (post(json!({"body": {}, "mode": {}}), &[]), " args.text: the server has no such argument"),
        (post(json!({"text": {"maxLength": 5}, "mode": {}}), &[]), " args.text: "),
        (post(json!({"text": {}, "mode": {"enum": ["rich"]}}), &[]), " args.mode: "),
    ] {
        let run = verify(post);
        assert_eq!((run.code, run.stdout.matches("breaking:").count()), (1, 1), "{run:?}");
        assert!(run.stdout.contains(&format!("breaking: send (as post){finding}")), "{run:?}");
    }
    assert_eq!(project(&["./absent"], "").run(&["verify"]).code, 1);
}

#[test]
#[ignore = "needs ../shared"]
fn each_imported_catalog_verifies_clean() {
    for corpus in corpus_catalogs() {
        let folder = Folder::empty();
        folder.write("page", json!({"tools": corpus.listed}).to_string());
        let imported = folder.run(&["import", "mcp", "--", "sh", SCRIPTED]).ok();
        folder.write("definitions/tools.toml", imported);
        assert_eq!(folder.run(&["verify"]).ok(), "mcp: ok\n", "{}", corpus.name);
    }
}

async fn older_http_server(headers: HeaderMap, Json(request): Json<Value>) -> impl IntoResponse {
    let key = headers["x-key"].to_str().unwrap();
    let result = match request["method"].as_str().unwrap() {
        _ if key != "hunter22" => {
            let error = json!({"code": -32000, "message": format!("bad key {key}")});
            return Json(json!({"jsonrpc": "2.0", "id": request["id"], "error": error}))
                .into_response();
        }
        "initialize" => json!({
            "protocolVersion": "2025-03-26",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "older", "version": "1"},
        }),
        _ if !headers.contains_key("mcp-session-id") => {
            return StatusCode::BAD_REQUEST.into_response();
        }
        "tools/list" => json!({"tools": [tool("ping", json!({}), &[])]}),
        "tools/call" => json!({"content": [{"type": "text", "text": "pong"}]}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    let headers = [("content-type", "text/event-stream"), ("mcp-session-id", "1")];
    (headers, format!("data: {reply}\n\n")).into_response()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_on_http_is_imported_verified_and_called() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let router = Router::new().route("/mcp", post(older_http_server));
    tokio::spawn(axum::serve(listener, router).into_future());
    let folder = Folder::empty();
    let run = |key, arguments: &[&str]| Run::of(folder.command(arguments).env("KEY", key), b"");
    let imported = run("hunter22", &["import", "mcp", "--url", &url, "--header", "X-Key: ${KEY}"]);
    folder.write("definitions/tools.toml", imported.ok());
    assert_eq!(run("hunter22", &["verify"]).ok(), "mcp: ok\n");
    let call = ["call", "ping", "--allow", "unreviewed"];
    assert_eq!(run("hunter22", &call).json()["content"], "pong");
    assert_error(&run("outdated", &call).json(), "upstream", "bad key [hidden]");
}
