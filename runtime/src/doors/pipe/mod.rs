//! The door of a Python or TypeScript application that has started us, on stdin and stdout.

mod messages;
mod reply;
mod turn;

use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use self::{reply::ModelReply, turn::Turn};
use crate::{
    call::{ToolError, ToolResult},
    catalog::{Catalog, settings::BackendSettings},
    emit::{ExportOptions, PromptOptions, Target},
    executor::{
        Audience, Caller, Executor, Request,
        handler::HandlerSet,
        peer::{Hello, Peer, unknown_method},
    },
    schema::documents::Style,
    services::pipe::{Incoming, Pipe},
};

const DOOR: &str = "sdk";
const TARGETS: [(&str, Target); 4] = [
    ("openai", Target::OpenAi),
    ("openai-responses", Target::OpenAiResponses),
    ("anthropic", Target::Anthropic),
    ("ollama", Target::Ollama),
];

/// An application that has said hello, and awaits our answer.
pub struct Application {
    peer: Peer,
    requests: UnboundedReceiver<Incoming>,
    hello: Result<Hello, ToolError>,
    hello_id: u64,
}

/// What a request's head may say.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    user: Option<String>,
    workspace: Option<String>,
    conversation: String,
    /// Whether the application has a function that decides on `ask` calls.
    approves: bool,
    tool: String,
    provider: String,
    strict: bool,
    /// For `run` and `text`, the style of the prompt that the application has taken, if any.
    style: Option<String>,
    brief: bool,
}

impl Application {
    /// `None` if stdin ends first.
    pub async fn on_stdio() -> Option<Self> {
        let (pipe, mut requests) = Pipe::open(tokio::io::stdin(), tokio::io::stdout());
        let first = requests.recv().await?;
        Some(Self {
            peer: Peer::new(pipe),
            requests,
            hello: Hello::read(&first),
            hello_id: first.id,
        })
    }

    /// The folder of its generated code, near which its definitions are likely to be.
    pub fn folder(&self) -> Option<&str> {
        Some(&self.hello.as_ref().ok()?.generated.as_ref()?.folder)
    }

    /// Its handlers, if their generated code fits the catalog.
    pub fn handlers(&self, catalog: &Catalog) -> Result<HandlerSet, ToolError> {
        let hello = self.hello.as_ref().map_err(Clone::clone)?;
        hello.check(catalog)?;
        let handled = catalog.tools().filter(|tool| {
            hello.generated.is_some() && tool.settings().backend == BackendSettings::Handler
        });
        Ok(handled.fold(HandlerSet::default(), |set, tool| {
            let peer = self.peer.clone();
            set.with(tool.name(), move |arguments, context| {
                let peer = peer.clone();
                async move { peer.run(arguments, &context).await }
            })
        }))
    }

    /// Tells it why we cannot serve it, and waits until it goes.
    pub async fn refuse(mut self, message: String) {
        self.peer.pipe.answer(self.hello_id, Err::<(), _>(ToolError::internal(message)));
        while self.requests.recv().await.is_some() {}
    }

    /// Answers its requests until it closes stdin.
    pub async fn serve(mut self, executor: &Executor) {
        let pipe = &self.peer.pipe;
        pipe.answer(self.hello_id, Ok(()));
        let rounds_numbers = self.hello.is_ok_and(|hello| hello.language == "typescript");
        while let Some(request) = self.requests.recv().await {
            if let Some(request) = self.peer.serve(request) {
                pipe.answer_later(
                    request.id,
                    answer(executor.clone(), pipe.clone(), request, rounds_numbers),
                );
            }
        }
    }
}

async fn answer(
    executor: Executor,
    pipe: Pipe,
    request: Incoming,
    rounds_numbers: bool,
) -> ToolResult {
    let head =
        Head::deserialize(&request.head).map_err(|error| ToolError::invalid(error.to_string()))?;
    let caller = head.caller(pipe, request.id);
    let (tools, style) = (executor.tools(&caller), head.style(executor.catalog())?);
    match request.method() {
        "prompt" => {
            let options = style.into_iter().fold(PromptOptions::default(), PromptOptions::style);
            Ok(tools.prompt_with(options.brief(head.brief)).into())
        }
        "export" => {
            Ok(tools.export(head.target()?, ExportOptions::new().strict(head.strict)).tools)
        }
        "call" => {
            let call = Request::new(head.tool, request.body.into())
                .strict(head.strict)
                .door(DOOR)
                .conversation(head.conversation);
            executor
                .call(call.caller(caller.clone()).audience(Audience::Program))
                .await
                .into_result()
        }
        "run" => {
            let turn = Turn {
                executor: &executor,
                caller: &caller,
                conversation: &head.conversation,
                style,
                rounds_numbers,
            };
            Ok(turn.run(ModelReply::read(&request.body)?).await.into())
        }
        "text" => {
            let text = ModelReply::read(&request.body)?.text;
            Ok(if style.is_some() { tools.parse(&text).text } else { text }.into())
        }
        other => Err(unknown_method(other)),
    }
}

impl Head {
    fn caller(&self, pipe: Pipe, request: u64) -> Caller {
        let caller = match &self.user {
            Some(user) => Caller::new(user, self.workspace.as_ref().unwrap_or(user)),
            None => Caller::local(),
        };
        if !self.approves {
            return caller;
        }
        caller.approver(move |call| {
            let (pipe, head) =
                (pipe.clone(), json!({ "method": "approve", "for": request, "tool": call.name }));
            async move {
                match pipe.request().send(head, &call.arguments).await {
                    Some(Err(failure)) => {
                        let cause = failure.traceback.unwrap_or(failure.message);
                        tracing::error!("`approve` failed, so `{}` is denied:\n{cause}", call.name);
                        false
                    }
                    answer => answer.and_then(Result::ok).is_some_and(|body| body.trim() == "true"),
                }
            }
        })
    }

    fn target(&self) -> Result<Target, ToolError> {
        let found = TARGETS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&self.provider));
        found.map(|(_, target)| target).ok_or_else(|| {
            let names = TARGETS.map(|(name, _)| name).join(", ");
            ToolError::invalid(format!(
                "There is no provider `{}`. Use one of {names}.",
                self.provider
            ))
        })
    }

    fn style(&self, catalog: &Catalog) -> Result<Option<Style>, ToolError> {
        let style =
            |name: &str| if name.is_empty() { Ok(catalog.tables.style) } else { name.parse() };
        self.style.as_deref().map(style).transpose().map_err(ToolError::invalid)
    }
}
