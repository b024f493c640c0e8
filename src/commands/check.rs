use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use tooldef_runtime::{Catalog, Decision, Tool};

use crate::project::Project;

const MOST_NAMED: usize = 8;
const RULE: &str = "[[policy.rules]]
labels = [\"outbound\"]
after = [\"private\", \"untrusted\"]
then = \"ask\"";

/// Report every mistake in the definitions
#[derive(Args)]
#[command(after_help = "Example:\n  tooldef check -d definitions/tools.yaml")]
pub(crate) struct Check {}

impl Check {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        let catalog = project.catalog()?;
        if let Some(warning) = leak_warning(&catalog) {
            eprintln!("{warning}\n");
        }
        let count = catalog.tools().len();
        let source = project
            .file()?
            .map_or("the built-in definitions".into(), |file| file.display().to_string());
        super::print(format_args!(
            "ok: {count} tool{} in {source}",
            if count == 1 { "" } else { "s" }
        ))
    }
}

/// Text that a model reads can tell it to send away what else it has read.
fn leak_warning(catalog: &Catalog) -> Option<String> {
    let policy = catalog.policy();
    let is_guarded = |tool: Tool<'_>| {
        let is_due = |label: &String| ["private", "untrusted"].contains(&label.as_str());
        policy.decide(tool) == Decision::Ask
            || tool.rules().any(|rule| rule.when.is_empty() && rule.after.iter().all(is_due))
    };
    let granted = catalog.granted(&policy).with_internal();
    let mut lines = String::new();
    for label in ["private", "untrusted", "outbound"] {
        let labelled = granted.tools().filter(|tool| tool.labels().any(|own| own == label));
        let names: Vec<&str> = labelled
            .filter(|tool| label != "outbound" || !is_guarded(*tool))
            .map(Tool::name)
            .collect();
        let more = match names.len() {
            0 => return None,
            1..=MOST_NAMED => String::new(),
            count => format!(", and {} more", count - MOST_NAMED),
        };
        lines += &format!("  {label}: {}{more}\n", names[..names.len().min(MOST_NAMED)].join(", "));
    }
    Some(format!(
        "warning: text that a model reads could make it send private data out, and no rule prevents that\n{lines}  = help: add this rule\n\n{RULE}"
    ))
}
