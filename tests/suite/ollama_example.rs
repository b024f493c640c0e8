//! Runs the code of `examples/ask_ollama.rs`.

#[path = "../../examples/ask_ollama.rs"]
#[allow(dead_code, reason = "its `main` is not called here")]
mod ask_ollama;

use ask_ollama::{Outcome, ask};
use serde_json::{Value, json};
use tooldef::shipped::{CATALOG, Call};
use tooldef_runtime::{Code, Refusal, ollama::Client};

use crate::support::scripted_ollama::{Reply, ScriptedOllama};

#[tokio::test]
#[ignore = "needs Ollama"]
async fn a_real_model_makes_a_valid_typed_call() {
    let question = "Call read_file on the file notes.txt";
    let outcome = ask(&crate::ollama_live::client(), "smol", question).await.unwrap();
    let Outcome::Calls(calls) = outcome else { panic!("{outcome:?}") };
    let [Call::ReadFile(arguments)] = &calls[..] else { panic!("{calls:?}") };
    assert_eq!(arguments.path, "notes.txt");
}

#[tokio::test]
async fn the_prompt_is_sent_and_the_reply_is_validated() {
    let call = |name: &str, arguments: Value| json!({ "name": name, "arguments": arguments });
    let replies = [
        call("read_file", json!({ "path": "a.txt" })),
        json!({ "answer": "Hello" }),
        call("read_file", json!({ "path": "a.txt", "limit": 0 })),
        json!([call("run_command", json!({ "command": ["ls"] }))]),
    ];
    let server = ScriptedOllama::start(replies.map(|reply| Reply::text(&reply.to_string())));
    let client = Client::new(&server.host()).unwrap();
    let next = || ask(&client, "tiny", "Go on");

    let Outcome::Calls(calls) = next().await.unwrap() else { panic!() };
    let [Call::ReadFile(arguments)] = &calls[..] else { panic!("{calls:?}") };
    assert_eq!((arguments.path.as_str(), arguments.offset), ("a.txt", 0));
    assert!(matches!(next().await.unwrap(), Outcome::Answer(text) if text == "Hello"));
    for code in [Code::Minimum, Code::Denied] {
        let refusal: Refusal = next().await.unwrap_err().downcast().unwrap();
        assert_eq!(refusal.errors[0].code, code);
    }

    let sent = &server.requests()[0].body;
    assert_eq!(sent["messages"][0]["content"], CATALOG.granted(&CATALOG.policy()).prompt());
    let format = sent["format"].to_string();
    assert!(format.contains("read_file") && !format.contains("run_command"), "{format}");
}
