//! The agent against a real Ollama. Each answer holds a code that only a tool's result can give.

use serde_json::json;
use tooldef_runtime::{
    agent::{Agent, Conversation, Mode},
    executor::Executor,
};

use crate::{
    ollama_live::client,
    support::{Folder, catalog},
};

const TOOLS: &str = r#"
version = 1
policy.allow = ["read_files"]
[tools.read_file]
description = "Read a text file"
builtin = "read_file"
capabilities = ["read_files"]
args.path = { type = "string" }
"#;

fn folder() -> Folder {
    let folder = Folder::project(TOOLS);
    folder.write("code.txt", "walrus 4817");
    folder
}

#[test]
#[ignore = "needs Ollama"]
fn chat_answers_from_a_tools_result_in_prompt_mode() {
    // The child inherits OLLAMA_HOST, which must be set.
    client();
    let options = ["chat", "--model=smol", "--temperature=0", "--max-tokens=64", "--max-turns=4"];
    let run =
        folder().run(&[&options[..], &["Read the file code.txt. What does it say?"]].concat());
    assert!(run.stderr.contains("-> read_file"), "{run:?}");
    assert!(run.code == 0 && run.stdout.contains("4817"), "{run:?}");
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn a_native_call_makes_a_round_trip() {
    let folder = folder();
    let executor = Executor::builder(catalog(TOOLS)).root(folder.path()).build().unwrap();
    let builder = Agent::builder(client(), executor).model("smol-tools").max_turns(4);
    let agent = builder.option("temperature", 0).option("num_predict", 64).build().await.unwrap();
    assert_eq!(agent.mode(), Mode::Native);
    // A model this small needs to have seen some calls.
    let mut conversation = Conversation::default();
    for (path, text) in [("a.txt", "apple 17"), ("b.txt", "river 52")] {
        conversation.push_message(format!("What is in {path}?"));
        conversation.push_call("read_file", json!({ "path": path }), text);
        conversation.push_answer(format!("It says {text}."));
    }
    let answer = agent.send(&mut conversation, "What is in code.txt?", |_| {}).await.unwrap();
    assert!(answer.contains("4817"), "{answer}");
}
