//! The loop: take a step, run its calls, feed the results back.

use serde_json::Value;

use super::{
    Agent, Conversation, Error, Event, Notice, Step, conversation::Round, step::Constraint,
};
use crate::{Code, Refusal, ValidCall, executor::Request, ollama::ToolCall};

const EXPLANATION: &str = "explanation";
const NOT_RUN: &str = "Error: the user cancelled this call before it started.";
const INTERRUPTED: &str = "Error: the user cancelled this call. It may have had some effect.";

impl Agent {
    /// Sends the user's message, runs the calls that the model makes, and returns its answer.
    ///
    /// Dropping the future cancels the reply or the running call. The conversation stays usable,
    /// and tells the model which calls were cancelled.
    pub async fn send(
        &self,
        conversation: &mut Conversation,
        message: impl Into<String>,
        mut on_event: impl FnMut(Event<'_>),
    ) -> Result<String, Error> {
        conversation.push_message(message);
        conversation.sizing.forget_overflow();
        let mut constraint = self.usual_constraint();
        for _ in 0..self.max_turns {
            let was_forced = matches!(constraint, Constraint::Calls(_));
            let mut step = self.step_under(constraint, conversation, &mut on_event).await?;
            if self.takes_back(conversation, &step).await? {
                on_event(Event::Notice(&Notice::CallTakenBack));
                step = self.step_under(Constraint::Answer, conversation, &mut on_event).await?;
            }
            let Some(first) = step.round.calls.first() else {
                if step.text.is_empty() {
                    return Err(Error::EmptyReply);
                }
                conversation.push_answer(&step.text);
                return Ok(step.text);
            };
            let rounds = &mut conversation.current().rounds;
            if is_looping(rounds, &step.round) {
                return Err(Error::Repeating(first.function.name.clone()));
            }
            // After one forced retry, the model is free to give up and say why.
            let retry = retry_constraint(&step.calls).filter(|_| !was_forced);
            constraint = retry.unwrap_or_else(|| self.usual_constraint());
            let results = vec![NOT_RUN.to_owned(); step.calls.len()];
            let round = rounds.push_mut(Round { results, ..step.round });
            // In order, since a call may depend on the effect of the one before it.
            for (call, slot) in step.calls.into_iter().zip(&mut round.results) {
                INTERRUPTED.clone_into(slot);
                *slot = self.run(call, &mut on_event).await;
            }
        }
        Err(Error::TurnLimit(self.max_turns))
    }

    /// The calls that [`send`](Self::send) would run first, after its check and its one retry. None is run.
    #[doc(hidden)]
    pub async fn decide(&self, conversation: &mut Conversation) -> Result<Step, Error> {
        let mut step = self.step(conversation, |_| {}).await?;
        if self.takes_back(conversation, &step).await? {
            step.calls.clear();
        }
        let Some(constraint) = retry_constraint(&step.calls) else { return Ok(step) };
        let result = |call: &Result<ValidCall, Refusal>| match call {
            Ok(_) => "Done.".to_owned(),
            Err(refusal) => format!("Error: {refusal}"),
        };
        let results = step.calls.iter().map(result).collect();
        conversation.current().rounds.push(Round { results, ..step.round.clone() });
        let retried = self.step_under(constraint, conversation, &mut |_| {}).await?;
        step.calls.retain(Result::is_ok);
        step.calls.extend(retried.calls);
        step.prompt_tokens = step.prompt_tokens.zip(retried.prompt_tokens).map(|(a, b)| a + b);
        Ok(Step { text: retried.text, ..step })
    }

    /// Returns what the model should read.
    async fn run(
        &self,
        call: Result<ValidCall, Refusal>,
        on_event: &mut impl FnMut(Event<'_>),
    ) -> String {
        let result = match call {
            Ok(call) => {
                let explanation = call.arguments.get(EXPLANATION).and_then(Value::as_str);
                on_event(Event::Call { call: &call, explanation });
                let request = Request::new(call.name, call.arguments).caller(self.caller.clone());
                self.executor.call(request).await
            }
            Err(refusal) => self.executor.refuse(&self.caller, refusal),
        };
        on_event(Event::Result(&result));
        if result.error.is_some() { format!("Error: {}", result.text()) } else { result.text() }
    }
}

/// The grammar for another try at refused calls. It never forces a tool that the model did not
/// choose in place of one that is denied or does not exist.
fn retry_constraint(calls: &[Result<ValidCall, Refusal>]) -> Option<Constraint> {
    let refusals = || calls.iter().filter_map(|call| call.as_ref().err());
    let has = |code| refusals().flat_map(|refusal| &refusal.errors).any(|error| error.code == code);
    if refusals().next().is_none() || has(Code::Denied) {
        return None;
    }
    if has(Code::UnknownTool) {
        return Some(Constraint::Grammar);
    }
    let names: Option<Vec<String>> = refusals().map(|refusal| refusal.name.clone()).collect();
    Some(Constraint::Calls(names.unwrap_or_default()))
}

/// Whether `next` begins a third pass through rounds that gave the same results twice running.
fn is_looping(rounds: &[Round], next: &Round) -> bool {
    (1..=rounds.len() / 2).any(|period| {
        let (earlier, later) = rounds[rounds.len() - 2 * period..].split_at(period);
        later.first().is_some_and(|first| same_calls(first, next))
            && earlier.iter().zip(later).all(|(a, b)| a.results == b.results && same_calls(a, b))
    })
}

fn same_calls(a: &Round, b: &Round) -> bool {
    let essence = |call: &ToolCall| {
        let mut function = call.function.clone();
        function.arguments.as_object_mut().map(|arguments| arguments.remove(EXPLANATION));
        function
    };
    a.verbatim == b.verbatim && a.calls.iter().map(essence).eq(b.calls.iter().map(essence))
}
