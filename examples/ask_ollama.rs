//! Sends the compiled prompt and a question to Ollama, and validates the reply into a typed call.
//!
//! ```sh
//! cargo run --example ask_ollama -- llama3.2 "Read the file notes.txt"
//! ```

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tooldef::shipped::{CATALOG, Call};
use tooldef_runtime::Toolset;
use tooldef_runtime::ollama::{ChatRequest, Client, DoneReason, Message};

/// What the model chose to do.
#[derive(Debug)]
pub enum Outcome {
    /// Call a tool. The call is granted and valid.
    Call(Call),
    /// Answer without one.
    Answer(String),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, question] = arguments.as_slice() else { bail!("usage: ask_ollama MODEL QUESTION") };
    match ask(&Client::from_env()?, model, question).await? {
        Outcome::Call(call) => println!("{call:#?}"),
        Outcome::Answer(text) => println!("{text}"),
    }
    Ok(())
}

/// Offers the model the tools that the definition file's policy grants.
pub async fn ask(client: &Client, model: &str, question: &str) -> Result<Outcome> {
    let policy = CATALOG.policy();
    let tools = CATALOG.granted(&policy);
    let request = ChatRequest::new(model)
        .messages([Message::system(tools.prompt()), Message::user(question)])
        .format(call_or_answer(&tools))
        .option("temperature", 0)
        .option("num_predict", 1024);
    let reply = client.chat(&request).await?;
    let text = reply.message.content;
    ensure!(reply.done_reason != Some(DoneReason::Length), "the model ran out of tokens: {text}");

    let reply: Value = serde_json::from_str(&text).with_context(|| format!("not JSON: {text}"))?;
    if let Some(answer) = reply["answer"].as_str() {
        return Ok(Outcome::Answer(answer.to_owned()));
    }
    let name = reply["name"].as_str().with_context(|| format!("not a call: {text}"))?;
    Ok(Outcome::Call(Call::from_json(name, &reply["arguments"].to_string(), &policy)?))
}

/// The replies that the prompt asks for, as a schema from which Ollama makes a grammar.
fn call_or_answer(tools: &Toolset<'_>) -> Value {
    let calls = tools.tools().map(|tool| {
        let properties =
            json!({ "name": { "const": tool.name() }, "arguments": shape(&tool.schema()) });
        json!({ "type": "object", "properties": properties, "required": ["name", "arguments"] })
    });
    let properties = json!({ "answer": { "type": "string" } });
    let answer = json!({ "type": "object", "properties": properties, "required": ["answer"] });
    json!({ "anyOf": calls.chain([answer]).collect::<Value>() })
}

/// Keeps a schema's names and types. Some patterns and bounds crash Ollama's grammar, so the
/// constraints are left to the validator.
fn shape(schema: &Value) -> Value {
    let keywords = schema.as_object().into_iter().flatten();
    let kept = keywords.filter_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("type" | "required" | "enum" | "const", _) => Some((keyword, value.clone())),
        ("items", _) => Some((keyword, shape(value))),
        ("properties", Value::Object(properties)) => {
            Some((keyword, properties.iter().map(|(name, schema)| (name, shape(schema))).collect()))
        }
        _ => None,
    });
    kept.collect()
}
