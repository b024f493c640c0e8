//! What changed for callers between two catalogs.

mod annotations;
mod canonical;
mod change;
mod explain;
mod forms;
mod guards;
mod identical;
mod inclusion;
mod rules;
mod tool;

use std::collections::{BTreeMap, BTreeSet};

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
    let (before, after) = (old.settings(), new.settings());
    for (path, before, after) in
        [("policy.allow", &before.allow, &after.allow), ("policy.ask", &before.ask, &after.ask)]
    {
        let [before, after] = [before, after].map(|names| canonical::sorted(names.iter().cloned()));
        changes.extend(Change::of_value(ChangeKind::Policy, path, "list", before, after));
    }
    let [old_servers, new_servers] = [before, after].map(|settings| {
        let servers = settings.servers.iter();
        servers
            .map(|(name, server)| (name.clone(), (server, settings.server_options.get(name))))
            .collect()
    });
    changes.extend(settings_changes("server", &old_servers, &new_servers));
    changes.extend(settings_changes("provider", &before.providers, &after.providers));
    changes
}

/// These settings may hold secrets, so they are not shown.
fn settings_changes<T: PartialEq>(
    what: &str,
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
) -> Vec<Change> {
    let change = |name: &String| {
        let happened = match (before.get(name), after.get(name)) {
            (before, after) if before == after => return None,
            (None, _) => "added",
            (_, None) => "removed",
            _ => "settings changed",
        };
        Some(Change::new(
            ChangeKind::Backend,
            &format!("{what}s.{name}"),
            format!("{what} {happened}"),
        ))
    };
    before
        .keys()
        .chain(after.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(change)
        .collect()
}
