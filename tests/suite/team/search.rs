use serde_json::{Value, json};
use tooldef_runtime::estimate_tokens;

use super::{CLOCK, SHOUT, call, listed, mcp};
use crate::support::{Folder, http_server::Server};

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

fn found(server: &Server, query: &str) -> Vec<Value> {
    let result = call(server, "search_tools", json!({ "query": query }));
    serde_json::from_value(serde_json::from_str::<Value>(text(&result)).unwrap()["tools"].take())
        .unwrap()
}

#[test]
fn both_tools_go_through_the_gate() {
    let rule = "[[policy.rules]]\ntools = ['shout']\nwhen.text.enum = ['fire']";
    let folder = Folder::project(&format!("{SHOUT}{CLOCK}{rule}"));
    let server = Server::start(&folder, &["--no-auth", "--search", "--audit", "calls.jsonl"]);
    assert_eq!(listed(&server, ""), ["search_tools", "call_tool"]);
    assert_eq!(found(&server, "shouting")[0]["inputSchema"]["required"], json!(["text"]));
    assert!(found(&server, "clock").is_empty() && found(&server, "tell the time").is_empty());
    let through =
        |name, arguments| call(&server, "call_tool", json!({"name": name, "arguments": arguments}));
    assert_eq!(text(&through("shout", json!({"text": "a"}))), "A");
    assert_eq!(text(&through("shout", json!(r#"{"text": "b"}"#))), "B");
    for (result, cause) in [
        (through("shout", json!({"text": "fire"})), "a rule denies"),
        (through("shout", json!({})), "`text`"),
        (through("clock", json!({})), "not granted"),
        (through("shuot", json!({})), "`shout`"),
        (call(&server, "call_tool", json!({"name": "shout", "text": "a"})), "inside `arguments`"),
        (call(&server, "search_tools", json!({})), "`query`"),
    ] {
        assert!(result["isError"] == true && text(&result).contains(cause), "{result}");
    }
    assert_eq!(folder.read("calls.jsonl").matches(r#""tool":"shout""#).count(), 4);
}

#[test]
#[ignore = "needs GitHub's description"]
fn with_all_of_github_the_first_list_is_small() {
    let file = std::env::var("TOOLDEF_GITHUB_OPENAPI").expect("run .ci/services/github_openapi.sh");
    let folder = Folder::project("[imports.github]\nopenapi = 'github.json'");
    folder.write("definitions/github.json", std::fs::read(file).unwrap());
    let server =
        Server::start(&folder, &["--no-auth", "--search", "--allow", "access_network,unreviewed"]);
    let list = mcp(&server, "", "tools/list", json!({})).to_string();
    let tokens = estimate_tokens(&list);
    println!("{tokens} tokens, {} bytes", list.len());
    assert!(list.contains("1234 tools") && tokens < 1000, "{list}");
    for (query, name) in [
        ("create an issue", "issues/create"),
        ("merge a pull request", "pulls/merge"),
        ("list commits of a repo", "repos/list-commits"),
    ] {
        let names: Vec<Value> =
            found(&server, query).iter().map(|tool| tool["name"].clone()).collect();
        assert_eq!(names[0], name, "{names:?}");
    }
}
