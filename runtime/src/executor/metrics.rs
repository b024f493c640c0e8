//! What a call adds to the metrics.

use super::Executor;
use crate::{
    catalog::Tool,
    schema::{Code, Repair, Violation},
};

impl Executor {
    /// The metrics in OpenMetrics' text format, if [they are kept](super::ExecutorBuilder::metrics).
    pub fn metrics(&self) -> Option<String> {
        Some(self.services.metrics.as_ref()?.text(&self.services.turns))
    }

    #[doc(hidden)]
    pub fn count_reload(&self, succeeded: bool) {
        self.services.metrics.iter().for_each(|metrics| metrics.reloaded(succeeded));
    }

    pub(super) fn count_repairs<'a>(&self, name: &str, repairs: impl Iterator<Item = &'a Repair>) {
        let Some(metrics) = &self.services.metrics else { return };
        let Some(tool) = self.catalog().tool(name) else { return };
        repairs.for_each(|repair| metrics.repaired(tool.name(), argument_at(tool, &repair.path)));
    }

    pub(super) fn count_refusals(&self, name: &str, faults: &[Violation]) {
        let Some(metrics) = &self.services.metrics else { return };
        let Some(tool) = self.catalog().tool(name) else { return };
        for fault in faults.iter().filter(|it| !matches!(it.code, Code::Denied | Code::UnknownTool))
        {
            metrics.refused(tool.name(), argument_at(tool, &fault.path), fault.code.as_str());
        }
    }
}

/// Empty unless the pointer starts with one of the tool's own arguments: any other name is the caller's text.
fn argument_at<'a>(tool: Tool<'a>, pointer: &str) -> &'a str {
    let name = pointer.split('/').nth(1).unwrap_or_default().replace("~1", "/").replace("~0", "~");
    tool.argument(&name).map_or("", |argument| argument.name())
}
