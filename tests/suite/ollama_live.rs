//! The client against a real Ollama with the models `smol` and `smol-tools`.

use serde_json::json;
use tooldef_runtime::ollama::{ChatRequest, Client, DoneReason, Error, Message, Piece, ToolCall};

/// Never the default address, where a developer's own Ollama may be running.
pub fn client() -> Client {
    let host = std::env::var("OLLAMA_HOST").expect("OLLAMA_HOST must name the test server");
    Client::new(&host).unwrap()
}

fn request(model: &str) -> ChatRequest {
    ChatRequest::new(model).option("temperature", 0).option("num_predict", 64)
}

fn weather_tool() -> serde_json::Value {
    let parameters = json!({
        "type": "object",
        "properties": { "city": { "type": "string" } },
        "required": ["city"],
    });
    let function = json!({ "name": "get_weather", "description": "Weather in a city", "parameters": parameters });
    json!([{ "type": "function", "function": function }])
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn a_reply_streams_and_is_counted() {
    let request = request("smol").option("num_predict", 4).message(Message::user("Tell a story."));
    let mut pieces = Vec::new();
    let record = |piece: Piece<'_>| {
        if let Piece::Text(text) = piece {
            pieces.push(text.to_owned());
        }
    };
    let reply = client().chat_stream(&request, record).await.unwrap();
    assert!(pieces.len() > 1, "{pieces:?}");
    assert_eq!(pieces.concat(), reply.message.content);
    assert_eq!((reply.done_reason, reply.reply_tokens), (Some(DoneReason::Length), Some(4)));
    assert!(reply.prompt_tokens > Some(4));
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn a_native_call_comes_back() {
    // A model this small needs to have seen some calls.
    let earlier = ["Lima", "Seoul", "Accra"].into_iter().flat_map(|city| {
        let call = ToolCall::new("get_weather", json!({ "city": city }));
        [
            Message::user(format!("What is the weather in {city}?")),
            Message::assistant("").with_tool_call(call.clone()),
            Message::tool_result(&call, "Sent to the user."),
        ]
    });
    let request = request("smol-tools")
        .tools(weather_tool())
        .messages(earlier)
        .message(Message::user("What is the weather in Cairo?"));
    let reply = client().chat(&request).await.unwrap();
    let [call] = &reply.message.tool_calls[..] else { panic!("{reply:?}") };
    assert_eq!(call.function, ToolCall::new("get_weather", json!({ "city": "Cairo" })).function);
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn show_tells_which_model_takes_tools() {
    let plain = client().show("smol").await.unwrap();
    assert_eq!((plain.supports_tools(), plain.context_length), (false, Some(8192)));
    assert!(client().show("smol-tools").await.unwrap().supports_tools());
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn the_servers_own_refusals_are_recognised() {
    let failure = async |request: ChatRequest, text: &str| {
        client().chat(&request.message(Message::user(text))).await.unwrap_err()
    };
    let error = failure(request("absent"), "Hello").await;
    assert!(matches!(error, Error::ModelMissing { .. }), "{error:?}");
    let error = client().show("absent").await.unwrap_err();
    assert!(matches!(error, Error::ModelMissing { .. }), "{error:?}");
    let error = failure(request("smol").tools(weather_tool()), "Hello").await;
    assert!(matches!(error, Error::ToolsUnsupported { .. }), "{error:?}");
    let error = failure(request("smol"), &"one two ".repeat(5000)).await;
    assert!(matches!(error, Error::ContextOverflow { .. }), "{error:?}");
}
