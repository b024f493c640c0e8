//! What changed for callers between two catalogs.

mod annotations;
mod change;
mod explain;
mod forms;
mod identical;
mod inclusion;
mod rules;
mod tool;

use std::collections::BTreeSet;

use tooldef_runtime::Catalog;

pub use change::{Change, ChangeKind, Diff};
pub use tool::Comparison;

/// Compares two catalogs by what they admit, however they are written.
///
/// A change is breaking unless every call that was valid is proved to stay valid.
pub fn diff(old: &Catalog, new: &Catalog) -> Diff {
    let mut comparison = Comparison::new(old, new);
    let mut changes = Vec::new();
    for name in old.names().chain(new.names()).collect::<BTreeSet<_>>() {
        changes.extend(comparison.tools(name, name));
    }
    changes.extend(catalog_changes(old, new));
    Diff { changes }
}

fn catalog_changes(old: &Catalog, new: &Catalog) -> Vec<Change> {
    let mut changes = Vec::new();
    let (before, after) = (old.wiring(), new.wiring());
    for (path, before, after) in
        [("policy.allow", &before.allow, &after.allow), ("policy.ask", &before.ask, &after.ask)]
    {
        let [before, after] = [before, after].map(|names| tool::sorted(names.iter().cloned()));
        changes.extend(Change::of_value(ChangeKind::Policy, path, "list", before, after));
    }
    for name in before.servers.keys().chain(after.servers.keys()).collect::<BTreeSet<_>>() {
        // A server's settings may hold secrets, so they are not shown.
        let message = match (before.servers.get(name), after.servers.get(name)) {
            (before, after) if before == after => continue,
            (None, _) => "server added",
            (_, None) => "server removed",
            _ => "server settings changed",
        };
        changes.push(Change::new(ChangeKind::Backend, &format!("servers.{name}"), message));
    }
    changes
}
