//! How far a running call has come.

use std::{fmt, sync::Arc};

use super::Context;

/// One report from a running call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done, in any unit.
    pub done: f64,
    /// How much there is to do, if that is known.
    pub total: Option<f64>,
    /// What is going on, for a person.
    pub message: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Reporter(pub Arc<dyn Fn(Progress) + Send + Sync>);

impl fmt::Debug for Reporter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Reporter")
    }
}

impl Context {
    /// Tells a caller who listens how far the call has come. It never waits. An MCP client gets
    /// only reports whose `done` is greater than the last.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let Some(Reporter(report)) = &self.call.progress else { return };
        let message = message.map(str::to_owned);
        #[cfg(feature = "integrations")]
        let message = message.map(|text| {
            let mut text = text.into();
            self.credentials().state().secrets.scrub_result(&mut text);
            text.as_str().unwrap_or_default().to_owned()
        });
        report(Progress { done, total, message });
    }
}
