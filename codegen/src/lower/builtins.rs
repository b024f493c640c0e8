//! A tool's name and wording are free, but what it sends must fit its `builtin`.

use serde_json::Value;
use tooldef_runtime::{
    Tool,
    internal::{BUILTINS, Builtin, Kind, Others, Presence, SchemaId, Tables},
};

use crate::{
    Diagnostics,
    format::{ToolSpec, each},
    source::{Span, Spanned},
};

pub(super) fn check(
    tool: Tool<'_>,
    tables: &Tables,
    spec: &ToolSpec,
    diagnostics: &mut Diagnostics,
) {
    let Some(Spanned { value: name, span, .. }) =
        spec.builtin.as_ref().filter(|_| spec.mcp_server.is_none())
    else {
        return;
    };
    let Some(builtin) = BUILTINS.iter().find(|builtin| builtin.name == name) else {
        diagnostics
            .error(*span, format!("unknown built-in handler `{name}`"))
            .suggest(name, BUILTINS.map(|builtin| builtin.name));
        return;
    };
    if let Some(needed) =
        builtin.capability.filter(|_| tool.capabilities().len() == 0 && spec.capabilities.is_none())
    {
        diagnostics
            .warning(
                *span,
                format!(
                    "tool `{}` has no capabilities, so every policy lets it run `{name}`",
                    tool.name()
                ),
            )
            .help(format!(
                "add `{needed}` to its `capabilities`, or write an empty list if this is meant"
            ));
    }
    let schema = tables.schema(tool.row().arguments);
    if let (Some((_, Others::Allowed | Others::Checked(_))), Some(open)) =
        (schema.members(), &spec.additional_properties)
    {
        diagnostics
            .error(open.key, format!("`{name}` takes no other arguments"))
            .help("remove this key");
    }
    let mut sent = Sent { builtin, always: Vec::new(), diagnostics };
    for ((_, written), property) in each(&spec.args).zip(schema.properties()) {
        let remote =
            tool.wiring().remote_args.get(&*property.name).map_or(&*property.name, String::as_str);
        let is_always_sent = property.presence == Presence::Required
            || tables.schema(property.schema).default().is_some();
        sent.argument(remote, written.key, is_always_sent, |kind| {
            schema_fits(tables, property.schema, kind)
        });
    }
    for (key, fixed) in each(&spec.fixed) {
        sent.argument(key, fixed.key, true, |kind| value_fits(&fixed.value, kind));
    }
    for (parameter, _, presence) in builtin.parameters {
        if *presence == Presence::Required && !sent.always.contains(parameter) && !spec.damaged {
            sent.diagnostics
                .error(*span, format!("`{name}` always needs the argument `{parameter}`"))
                .help("make it required, give it a `default`, or put it under `fixed`");
        }
    }
}

struct Sent<'a> {
    builtin: &'a Builtin,
    always: Vec<&'static str>,
    diagnostics: &'a mut Diagnostics,
}

impl Sent<'_> {
    fn argument(
        &mut self,
        name: &str,
        at: Span,
        is_always_sent: bool,
        fits: impl Fn(Kind) -> bool,
    ) {
        let Builtin { name: builtin, parameters, .. } = self.builtin;
        let Some((parameter, kind, _)) =
            parameters.iter().find(|(parameter, ..)| *parameter == name)
        else {
            let names: Vec<&str> = parameters.iter().map(|(name, ..)| *name).collect();
            self.diagnostics.error(at, format!("`{builtin}` takes no argument `{name}`")).help(
                format!("it takes {}; to use another name, add `remote_name`", names.join(", ")),
            );
            return;
        };
        self.always.extend(is_always_sent.then_some(parameter));
        if !fits(*kind) {
            let wanted = if *kind == Kind::Array {
                "array of string"
            } else {
                kind.json_name().unwrap_or_default()
            };
            self.diagnostics
                .error(at, format!("`{builtin}` takes `{name}` as {wanted}"))
                .help("change its type");
        }
    }
}

fn schema_fits(tables: &Tables, id: SchemaId, kind: Kind) -> bool {
    let schema = tables.resolve(id);
    schema.kind == kind
        && (kind != Kind::Array
            || schema.items().is_some_and(|items| schema_fits(tables, items, Kind::String)))
}

fn value_fits(value: &Value, kind: Kind) -> bool {
    match kind {
        Kind::String => value.is_string(),
        Kind::Integer => value.is_u64(),
        _ => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
    }
}
