//! One call's line in the audit log.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{AuditLog, Caller, Executor, path::cancelled, request::Origin, shown};
use crate::{
    call::{ErrorKind, ToolError, ValidCall},
    catalog::{Tool, rules::PolicyRule},
    schema::json::shorten,
    services::{pipe::locked, secrets::Secrets},
};

/// The outcome of a call that is running, or whose process ended first.
const UNFINISHED: &str = "unfinished";
/// Every outcome, in quotes, fits.
const OUTCOME_WIDTH: usize = 14;

pub(crate) struct Entry {
    log: AuditLog,
    id: String,
    state: Mutex<State>,
}

struct State {
    line: Value,
    /// Where the line ends in the file, if it is there and can be changed.
    end: Option<u64>,
    is_closed: bool,
}

impl Entry {
    /// `None` if the executor keeps no log.
    pub(super) fn start(
        executor: &Executor,
        id: &str,
        caller: &Caller,
        origin: &Origin,
        name: &str,
        arguments: &Value,
    ) -> Option<Arc<Self>> {
        let log = executor.services.audit.clone()?;
        let tool = executor.catalog().everything().meant_tool(name);
        let line = json!({
            "time": jiff::Timestamp::now().to_string(),
            "user": caller.user(),
            "workspace": caller.workspace(),
            "key": caller.key(),
            "door": origin.door,
            "tool": tool.map_or_else(|| shorten(name).to_string(), |tool| tool.name().to_owned()),
            "arguments": shown::arguments(tool, arguments),
            "repairs": [],
            "rule": null,
            "person": null,
            "parent_id": origin.parent,
        });
        Some(Arc::new(Self {
            log,
            id: id.to_owned(),
            state: Mutex::new(State { line, end: None, is_closed: false }),
        }))
    }

    /// From here on the line has the arguments as they would be sent.
    pub(super) fn accepted<'a>(
        &self,
        tool: Option<Tool<'_>>,
        call: &ValidCall,
        repairs: impl Iterator<Item = &'a crate::schema::Repair>,
    ) {
        let line = &mut locked(&self.state).line;
        line["arguments"] = shown::arguments(tool, &call.arguments);
        line["repairs"] = repairs.map(|repair| shown::repair(tool, repair)).collect();
    }

    pub(super) fn decided_by_rule(&self, rule: &PolicyRule) {
        locked(&self.state).line["rule"] =
            json!({ "number": rule.number, "then": rule.then, "text": rule.text() });
    }

    pub(super) fn decided_by_person(&self, name: &str, agrees: bool) {
        locked(&self.state).line["person"] = json!({ "name": name, "agreed": agrees });
    }

    pub(super) fn hide(&self, secrets: &Secrets) {
        let line = &mut locked(&self.state).line;
        for key in ["arguments", "repairs"] {
            secrets.scrub_record(&mut line[key]);
        }
    }

    /// Writes the line of a call that is about to run. If that fails, it must not.
    pub(super) fn open(&self) -> Result<(), ToolError> {
        let state = &mut *locked(&self.state);
        if state.is_closed {
            return Err(cancelled());
        }
        state.end = self.log.append(&self.text(state, UNFINISHED)).map_err(|error| {
            let path = self.log.path().display();
            ToolError::new(
                ErrorKind::Unavailable,
                format!(
                    "The call was not run, since the audit log {path} cannot be written: {error}."
                ),
            )
        })?;
        Ok(())
    }

    /// Where the first line cannot be changed, a second one has the outcome.
    pub(super) fn close(&self, outcome: &str) {
        let state = &mut *locked(&self.state);
        state.is_closed = true;
        let amend = |end| self.log.amend(end, &self.tail(UNFINISHED), &self.tail(outcome)).is_ok();
        if !state.end.is_some_and(amend)
            && let Err(error) = self.log.append(&self.text(state, outcome))
        {
            tracing::error!(call_id = self.id, outcome, %error, "the audit log cannot be written");
        }
    }

    fn text(&self, state: &State, outcome: &str) -> String {
        let mut text = state.line.to_string();
        text.pop();
        text + &self.tail(outcome)
    }

    fn tail(&self, outcome: &str) -> String {
        format!(
            ",\"call_id\":\"{}\",\"outcome\":{:<OUTCOME_WIDTH$}}}\n",
            self.id,
            format!("\"{outcome}\"")
        )
    }
}
