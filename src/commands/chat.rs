//! `tooldef chat`: the agent, for one message or a session.

mod input;
mod screen;

use std::{num::NonZeroUsize, process::ExitCode};

use anyhow::Result;
use tokio::signal::ctrl_c;
use tooldef_runtime::{
    agent::{Agent, Conversation, DEFAULT_MAX_TURNS},
    executor::{Caller, Executor},
    ollama::Client,
};

use self::{input::Input, screen::Screen};
use super::{WrongUsage, exit_code, model::Model, running::Running};
use crate::project::Project;

/// Talk to a model on Ollama (OLLAMA_HOST) that can call the tools
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tooldef chat \"What time is it?\"\n  tooldef chat --model qwen3"
)]
pub(crate) struct Chat {
    /// One message to answer [default: a session, with a message on each line of stdin]
    message: Option<String>,

    /// The most replies of the model's for one message [default: 20]
    #[arg(long, value_name = "N")]
    max_turns: Option<NonZeroUsize>,

    #[command(flatten)]
    model: Model,

    #[command(flatten)]
    running: Running,
}

impl Chat {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        if self.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
            return Err(
                WrongUsage("the message is empty: leave it out for a session".into()).into()
            );
        }
        self.running.run(project, async |executor| {
            let input = Input::open()?;
            let agent = self.agent(executor.clone(), &input).await?;
            let mut conversation = Conversation::default();
            if let Some(message) = &self.message {
                return Ok(exit_code(answer(&agent, &mut conversation, message, &input).await?));
            }
            if input.is_terminal() {
                screen::note("Ctrl-C cancels a reply or a call, and Ctrl-D ends the session");
            }
            let mut all_answered = true;
            while let Some(message) = input.message().await? {
                all_answered &= answer(&agent, &mut conversation, &message, &input).await?;
            }
            Ok(exit_code(all_answered || input.is_terminal()))
        })
    }

    async fn agent(&self, executor: Executor, input: &Input) -> Result<Agent> {
        let mut builder = Agent::builder(Client::from_env()?, executor)
            .max_turns(self.max_turns.map_or(DEFAULT_MAX_TURNS, NonZeroUsize::get));
        builder = self.model.configure(builder);
        if input.is_terminal() {
            let input = input.clone();
            builder = builder.caller(Caller::local().approver(move |call| {
                let input = input.clone();
                async move { input.approves(&call).await }
            }));
        }
        let agent = builder.build().await?;
        if self.model.name().is_none() {
            screen::note(format_args!("using `{}`; choose another with --model", agent.model()));
        }
        Ok(agent)
    }
}

/// Shows the way to one answer, and says whether there was one.
async fn answer(
    agent: &Agent,
    conversation: &mut Conversation,
    message: &str,
    input: &Input,
) -> Result<bool> {
    let mut screen = Screen::default();
    let outcome = tokio::select! {
        outcome = agent.send(conversation, message, |event| screen.show(event)) => Some(outcome),
        Ok(()) = ctrl_c() => None,
        () = input.interrupted() => None,
    };
    screen.finish()?;
    match &outcome {
        Some(Ok(_)) => return Ok(true),
        Some(Err(error)) => screen::error(error),
        None => screen::note("cancelled"),
    }
    Ok(false)
}
