//! A model's reply, as any provider's SDK gives it: whole, or only its message.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{call::ToolError, emit::Target};

/// A response holds messages, and those hold parts.
const LEVELS: usize = 2;

pub(super) struct ModelReply {
    pub calls: Vec<ModelCall>,
    pub text: String,
}

pub(super) struct ModelCall {
    /// The API that it came from, by its shape.
    pub target: Target,
    pub id: Option<String>,
    pub name: String,
    /// JSON text, so that no number is rounded on the way to the validator.
    pub arguments: String,
    /// An SDK has read the arguments' numbers, and written them again.
    pub was_parsed: bool,
    pub is_cut_off: bool,
}

/// An object whose members are read only when they are wanted.
#[derive(Default)]
struct Object<'a>(HashMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    fn of(raw: &'a RawValue) -> Self {
        Self(serde_json::from_str(raw.get()).unwrap_or_default())
    }

    fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str::<Option<T>>(self.0.get(key)?.get()).ok()?
    }

    fn object(&self, key: &str) -> Option<Self> {
        self.get(key).map(Self::of)
    }

    fn objects(&self, key: &str) -> Option<Vec<Self>> {
        Some(self.get::<Vec<&RawValue>>(key)?.into_iter().map(Self::of).collect())
    }

    fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }
}

impl ModelReply {
    pub fn read(json: &str) -> Result<Self, ToolError> {
        let raw: &RawValue =
            serde_json::from_str(json).map_err(|error| ToolError::invalid(error.to_string()))?;
        let mut reply = Self { calls: Vec::new(), text: String::new() };
        if let Ok(text) = serde_json::from_str(json) {
            return Ok(Self { text, ..reply });
        }
        if let Ok(parts) = serde_json::from_str::<Vec<&RawValue>>(json) {
            parts.into_iter().for_each(|part| reply.add(&Object::of(part), LEVELS));
            return Ok(reply);
        }
        let whole = Object::of(raw);
        let choice = whole.objects("choices").and_then(|choices| choices.into_iter().next());
        let holder = choice.as_ref().unwrap_or(&whole);
        let is_streamed = holder.0.contains_key("delta");
        let message = holder.object("message");
        let message = message.as_ref().unwrap_or(holder);
        let is_known = ["content", "tool_calls", "output", "function", "type"]
            .iter()
            .any(|key| message.0.contains_key(*key));
        if is_streamed || !is_known {
            return Err(ToolError::invalid(
                "That is no reply of OpenAI's, Anthropic's or Ollama's. Pass the whole response or its message; of a stream, pass the final one.",
            ));
        }
        reply.add(message, LEVELS);
        // Anthropic closes the JSON of a call that it cut off, which may then look whole.
        let last_block = whole.objects("content").and_then(|mut blocks| blocks.pop());
        if whole.text("stop_reason").is_some_and(|reason| reason == "max_tokens")
            && last_block.is_some_and(|block| block.0.contains_key("input"))
            && let Some(last) = reply.calls.last_mut()
        {
            last.is_cut_off = true;
        }
        Ok(reply)
    }

    /// Takes the calls and the words of a message, or of one of its parts.
    fn add(&mut self, part: &Object<'_>, levels_left: usize) {
        match (part.text("type").as_deref(), part.object("function")) {
            (Some("tool_use"), _) => {
                self.add_call(Target::Anthropic, part.text("id"), part, "input")
            }
            (Some("function_call"), _) => {
                self.add_call(Target::OpenAiResponses, part.text("call_id"), part, "arguments")
            }
            (_, Some(function)) => {
                let is_openai = function.text("arguments").is_some()
                    || part.text("id").is_some() && part.0.contains_key("type");
                let target = if is_openai { Target::OpenAi } else { Target::Ollama };
                self.add_call(target, part.text("id"), &function, "arguments");
            }
            (Some("text" | "output_text"), _) => self.text.extend(part.text("text")),
            // Any other is a thought, or the call or result of a tool that the provider runs itself.
            (None | Some("message"), _) if levels_left > 0 => {
                self.text.extend(part.text("content"));
                let inner = ["content", "output", "tool_calls"]
                    .into_iter()
                    .filter_map(|key| part.objects(key));
                inner.flatten().for_each(|inner| self.add(&inner, levels_left - 1));
            }
            _ => {}
        }
    }

    fn add_call(&mut self, target: Target, id: Option<String>, call: &Object<'_>, key: &str) {
        let written = call.text(key);
        let was_parsed = written.is_none();
        let arguments =
            written.or_else(|| call.get::<&RawValue>(key).map(|raw| raw.get().to_owned()));
        let (name, arguments) =
            (call.text("name").unwrap_or_default(), arguments.unwrap_or_default());
        self.calls.push(ModelCall { target, id, name, arguments, was_parsed, is_cut_off: false });
    }
}
