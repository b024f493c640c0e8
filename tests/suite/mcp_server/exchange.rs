//! Progress and questions, between a client and its running call.

use serde_json::{Value, json};
use tooldef_runtime::{Context, HandlerSet};

use super::{NEWEST, mount};
use crate::support::{
    Folder,
    http_server::Server,
    mock_provider::{MockProvider, json_answer},
};

#[test]
fn a_handlers_progress_comes_in_order_before_its_result() {
    let handlers = HandlerSet::default().with("count", |_: Value, context: Context| async move {
        for done in [1.0, 1.0, f64::NAN, 2.0] {
            context.progress(done, Some(2.0), Some("Counting"));
        }
        Ok(json!("counted"))
    });
    let server = mount("version = 1\ntools.count.description = 'Count'", handlers);
    let params = json!({"name": "count", "_meta": {"progressToken": "t"}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let stream = std::io::read_to_string(server.send("/mcp", &[], &call.to_string())).unwrap();
    let events = stream.lines().filter_map(|line| line.strip_prefix("data: "));
    let events: Vec<Value> = events.map(|data| serde_json::from_str(data).unwrap()).collect();
    let report = |done: f64| json!({"progressToken": "t", "progress": done, "total": 2.0, "message": "Counting"});
    let seen: Vec<Value> = events.iter().map(|event| event["params"].clone()).collect();
    assert_eq!(seen, [report(1.0), report(2.0), Value::Null], "{stream}");
}

#[test]
fn only_the_caller_who_was_asked_can_answer_and_only_once() {
    let remote = MockProvider::start(|seen| {
        let request = seen.json();
        let form =
            json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
        let result = match (request["method"].as_str(), request["params"].get("inputResponses")) {
            (Some("server/discover"), _) => {
                json!({"resultType": "complete", "supportedVersions": [NEWEST], "capabilities": {}, "ttlMs": 0, "cacheScope": "private"})
            }
            (Some("tools/list"), _) => json!({"tools": []}),
            (_, Some(answers)) => json!({"content": [], "structuredContent": answers}),
            _ => {
                json!({"resultType": "input_required", "inputRequests": {"q": {"method": "elicitation/create", "params": form}}})
            }
        };
        json_answer(200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    });
    let folder = Folder::project(&format!(
        "version = 1\nservers.s.url = '{}'\ntools.ask = {{ description = 'Ask', mcp_server = 's' }}",
        remote.url()
    ));
    let [ada, bob] = ["ada", "bob"].map(|user| format!("Bearer {}", folder.key(user, "lab")));
    let server = Server::start(&folder, &[]);
    let call = |key: &str, capabilities: Value, mut params: Value| {
        params["name"] = "ask".into();
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": NEWEST,
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        });
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let headers = [
            ("Authorization", key),
            ("MCP-Protocol-Version", NEWEST),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", "ask"),
        ];
        server.post("/mcp", &headers, &body.to_string()).json()
    };
    let forms = || json!({"elicitation": {}});
    let asked = call(&ada, forms(), json!({}))["result"].take();
    assert_eq!(asked["inputRequests"]["answer"]["params"]["message"], "Sure?", "{asked}");
    let retry = json!({"requestState": asked["requestState"], "inputResponses": {"answer": {"action": "decline"}}});
    assert_eq!(call(&bob, forms(), retry.clone())["error"]["code"], -32602);
    let done = call(&ada, forms(), retry.clone());
    assert_eq!(done["result"]["structuredContent"], json!({"q": {"action": "decline"}}));
    assert_eq!(call(&ada, forms(), retry)["error"]["code"], -32602);
    assert!(call(&ada, json!({}), json!({})).to_string().contains("cannot be asked"));
}
