//! A loop that lets a model on Ollama call an [`Executor`]'s tools. It needs a Tokio runtime.
//!
//! ```no_run
//! use tooldef_runtime::{agent::*, executor::Executor, ollama::Client};
//!
//! # async fn ask(executor: Executor) -> Result<(), Error> {
//! let agent = Agent::builder(Client::from_env()?, executor).model("llama3.2").build().await?;
//! let mut conversation = Conversation::default();
//! let answer = agent.send(&mut conversation, "What time is it in Lima?", |_event| {}).await?;
//! # Ok(())
//! # }
//! ```

mod conversation;
mod doubt;
mod event;
mod fit;
mod run;
mod step;
mod stream;

use std::str::FromStr;

use serde_json::{Map, Value};

pub use self::{
    conversation::Conversation,
    event::{Error, Event, Notice},
    step::Step,
};
use crate::{
    executor::{Caller, Executor},
    ollama::{Client, ModelInfo},
};

/// How often the model may be asked for one message, unless the builder says otherwise.
#[doc(hidden)]
pub const DEFAULT_MAX_TURNS: usize = 20;
/// The largest context for a model that does not state its own.
const ASSUMED_CONTEXT: usize = 32_768;

/// How the model learns of the tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Native if Ollama says that the model supports tools, and otherwise by prompt.
    #[default]
    Auto,
    /// Through Ollama's `tools`, in the layout that the model was trained on.
    Native,
    /// Through the compiled prompt, with replies held to the grammar.
    Prompt,
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "native" => Ok(Self::Native),
            "prompt" => Ok(Self::Prompt),
            _ => Err(format!("unknown mode `{name}`: use `auto`, `native` or `prompt`")),
        }
    }
}

/// A model and the tools that it may call. It holds no history, so conversations can share it.
#[derive(Clone)]
pub struct Agent {
    client: Client,
    executor: Executor,
    caller: Caller,
    model: String,
    mode: Mode,
    max_turns: usize,
    check_below: f64,
    measures_confidence: bool,
    /// The context starts at the first size and may grow to the second.
    context: (usize, usize),
    options: Map<String, Value>,
}

impl Agent {
    /// Starts an agent that asks `client` and runs calls on `executor`.
    pub fn builder(client: Client, executor: Executor) -> AgentBuilder {
        let agent = Self {
            client,
            executor,
            caller: Caller::local(),
            model: String::new(),
            mode: Mode::Auto,
            max_turns: DEFAULT_MAX_TURNS,
            check_below: 0.0,
            measures_confidence: false,
            context: (0, 0),
            options: Map::new(),
        };
        AgentBuilder { agent }
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The mode in use, which is never [`Mode::Auto`].
    pub fn mode(&self) -> Mode {
        self.mode
    }
}

/// The settings of an [`Agent`].
#[must_use]
pub struct AgentBuilder {
    agent: Agent,
}

impl AgentBuilder {
    /// The model. By default, the newest installed one that supports tools, else that can chat.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.agent.model = model.into();
        self
    }

    /// How the model learns of the tools.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.agent.mode = mode;
        self
    }

    /// The most steps that the model may take for one message, its answer included.
    pub fn max_turns(mut self, turns: usize) -> Self {
        self.agent.max_turns = turns;
        self
    }

    /// When the model's [confidence](Step::confidence) in a conversation's first calls is below this,
    /// it is asked whether the tool fits. If it says no, it answers without tools. The default, 0, never asks.
    pub fn check_below(mut self, confidence: f64) -> Self {
        self.agent.check_below = confidence;
        self
    }

    #[doc(hidden)]
    pub fn measure_confidence(mut self) -> Self {
        self.agent.measures_confidence = true;
        self
    }

    /// Fixes the context's size in tokens. By default it grows as needed, to the model's limit.
    pub fn context(self, tokens: usize) -> Self {
        self.option("num_ctx", tokens)
    }

    /// For whom the tools run. The default is [`Caller::local`].
    pub fn caller(mut self, caller: Caller) -> Self {
        self.agent.caller = caller;
        self
    }

    /// Sets one of Ollama's model options, such as `temperature` or `num_predict`.
    pub fn option(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.agent.options.insert(name.into(), value.into());
        self
    }

    /// Asks Ollama what the model can do. This does not load it.
    pub async fn build(self) -> Result<Agent, Error> {
        let mut agent = self.agent;
        let info;
        (agent.model, info) = if agent.model.is_empty() {
            installed_model(&agent.client).await?
        } else {
            (agent.model.clone(), agent.client.show(&agent.model).await?)
        };
        if agent.mode == Mode::Auto {
            agent.mode = if info.supports_tools() { Mode::Native } else { Mode::Prompt };
        }
        let size = |tokens: Option<u64>| usize::try_from(tokens?).ok().filter(|size| *size > 0);
        let limit = size(info.context_length);
        agent.context = match size(agent.options.get("num_ctx").and_then(Value::as_u64)) {
            Some(fixed) => [fixed.min(limit.unwrap_or(fixed)); 2].into(),
            None => (fit::FIRST_CONTEXT, limit.unwrap_or(ASSUMED_CONTEXT)),
        };
        Ok(agent)
    }
}

async fn installed_model(client: &Client) -> Result<(String, ModelInfo), Error> {
    let mut plain = None;
    for name in client.local_models().await? {
        let info = client.show(&name).await?;
        if info.supports_tools() {
            return Ok((name, info));
        }
        if info.capabilities.is_empty() || info.capabilities.iter().any(|can| can == "completion") {
            plain.get_or_insert((name, info));
        }
    }
    plain.ok_or(Error::NoModel)
}
