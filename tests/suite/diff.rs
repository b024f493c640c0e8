//! `tooldef diff`: verdicts on known changes, and soundness on random ones.

use fastrand::Rng;
use serde_json::{Value, json};
use tooldef_codegen::{ChangeKind, Definitions, diff};
use tooldef_runtime::Catalog;

use crate::support::{
    Folder, catalog,
    random::{Sampler, oracle},
    random_definitions::random_definitions,
};

fn read(text: &str) -> Option<Catalog> {
    Definitions::parse("tools.yaml", text).ok().map(Definitions::into_catalog)
}

fn yaml(types: &str, tool: &str) -> Catalog {
    let text = format!("version: 1\ntypes: {{{types}}}\ntools:\n  t: {{description: T, {tool}}}");
    Definitions::parse("tools.yaml", &text).unwrap().into_catalog()
}

/// Each line is two types and how their values relate: `<` fewer, `=` the same, `#` neither.
const RELATIONS: &str = "
type: integer < type: number
type: string # type: integer
type: string < type: string, nullable: true
type: string < type: any
type: string, nullable: true = any_of: [{type: 'null'}, {type: string}]
type: string, enum: [a] < type: string, enum: [b, a]
type: string, enum: [a] = type: string, const: a
type: string, enum: [a, b] < type: string, max_length: 1
type: integer, enum: [2, 1] = type: integer, minimum: 1, maximum: 2
type: integer, exclusive_minimum: 0 = type: integer, minimum: 1
type: number, exclusive_minimum: 0 < type: number, minimum: 0
type: number, exclusive_maximum: 5 < type: number, maximum: 5
type: integer, maximum: 9007199254740992 < type: integer, maximum: 9007199254740993
type: number, multiple_of: 0.3 < type: number, multiple_of: 0.1
type: integer, multiple_of: 2 # type: integer, multiple_of: 3
type: string, min_length: 2 < type: string, min_length: 1
type: string, min_length: 0 = type: string
type: string, pattern: a # type: string, pattern: b
type: string, format: email < type: string
type: array, items: {type: integer} < type: array, items: {type: number}
type: array, unique_items: true < type: array
type: array, min_items: 1, max_items: 2 < type: array, max_items: 3
type: object, properties: {a: {type: string}} < type: object, properties: {a: {type: string, required: false}}
type: object, properties: {a: {type: string}} < type: object, properties: {a: {type: string}, b: {type: string, required: false}}
type: object, properties: {a: {type: string}} < type: object, properties: {a: {type: string}}, additional_properties: true
type: object, properties: {a: {type: string, required: false}}, additional_properties: true < type: object
type: object, additional_properties: {type: integer} < type: object, additional_properties: {type: number}
one_of: [{type: string}, {type: integer}] = any_of: [{type: integer}, {type: string}]
one_of: [{type: string, pattern: a}, {type: string, pattern: b}] < any_of: [{type: string, pattern: a}, {type: string, pattern: b}]
one_of: [{type: string, pattern: a}, {type: string, pattern: b}] = one_of: [{type: string, pattern: b}, {type: string, pattern: a}]
type: object, properties: {k: {const: a}} < one_of: [{type: object, properties: {k: {const: b}}}, {type: object, properties: {k: {const: a}}}]
schema: {minProperties: 2} # schema: {maxProperties: 1}
schema: {minProperties: 1, required: [a, b]} = schema: {required: [b, a], minProperties: 1}";

#[test]
fn arguments_may_widen_and_results_may_narrow() {
    for line in RELATIONS.lines().skip(1) {
        let sign = [" < ", " = ", " # "].into_iter().find(|sign| line.contains(sign)).unwrap();
        let (left, right) = line.split_once(sign).unwrap();
        let expected = [sign == " # ", sign != " = "];
        let [a, b] = [left, right].map(|spec| yaml("", &format!("args: {{x: {{{spec}}}}}")));
        assert_eq!([diff(&a, &b).is_breaking(), diff(&b, &a).is_breaking()], expected, "{line}");
        assert_eq!(diff(&a, &b).changes().is_empty(), sign == " = ", "{line}");
        let [a, b] = [left, right].map(|spec| yaml("", &format!("returns: {{{spec}}}")));
        assert_eq!([diff(&b, &a).is_breaking(), diff(&a, &b).is_breaking()], expected, "{line}");
    }
}

#[test]
fn each_change_has_its_kind_and_place() {
    use ChangeKind::*;
    let (text, needs) = ("args: {x: {type: string}}", "capabilities: [read_files]");
    let with = |more: &str| format!("args: {{x: {{type: string, {more}}}}}");
    for (old, new, expected) in [
        ("", text, (Added, "args.x", true)),
        (text, "", (Removed, "args.x", true)),
        ("", &with("required: false"), (Added, "args.x", false)),
        (&with("required: false"), text, (Required, "args.x", true)),
        (&with("default: a"), &with("default: b"), (Default, "args.x", false)),
        (text, &with("description: X"), (Description, "args.x", false)),
        ("", needs, (CapabilityGained, "capabilities", true)),
        (needs, "", (CapabilityLost, "capabilities", false)),
        ("", "idempotent: true", (Hint, "", false)),
        ("", "timeout: 5s", (Backend, "", false)),
        ("fixed: {a: 1}", "fixed: {a: 2}", (Fixed, "fixed.a", false)),
        ("returns: {type: string}", "", (Removed, "returns", true)),
    ] {
        let found = diff(&yaml("", old), &yaml("", new));
        let found: Vec<_> =
            found.changes().iter().map(|c| (c.kind, &*c.path, c.breaking)).collect();
        assert_eq!(found, [expected], "{old} -> {new}");
    }
}

#[test]
fn names_order_and_syntax_make_no_difference() {
    let named = catalog(
        "version = 1\ntypes.id = { type = 'integer', description = 'ID' }\n[tools.t]\n\
         description = 'T'\nargs.a = { type = 'id' }\nargs.b = { type = 'string' }",
    );
    let inline = yaml("", "args: {b: {type: string}, a: {type: integer, description: ID}}");
    assert_eq!(diff(&named, &inline).changes(), []);
}

#[test]
fn shared_and_recursive_types_are_followed() {
    let tree = |name: &str, leaf: &str| {
        let link = |level| format!("{{type: {name}{}, required: false}}", (level + 1) % 50);
        let types = (0..50).map(|level| {
            let (link, value) = (link(level), if level == 49 { leaf } else { "string" });
            format!("{name}{level}: {{type: object, properties: {{l: {link}, r: {link}, v: {{type: {value}}}}}}}")
        });
        yaml(&types.collect::<Vec<_>>().join(", "), &format!("args: {{x: {{type: {name}0}}}}"))
    };
    assert_eq!(diff(&tree("a", "number"), &tree("b", "number")).changes(), []);
    let narrowed = diff(&tree("a", "number"), &tree("b", "integer"));
    let [change] = narrowed.changes() else { panic!("{narrowed}") };
    assert!(change.breaking && change.path == format!("args.x{}.v", ".l".repeat(49)));
}

#[test]
fn the_command_exits_with_the_verdict() {
    let folder = Folder::empty();
    folder.write("a.toml", "version = 1\ntools.a.description = 'A'");
    folder.write("b.yaml", "version: 1\ntools: {a: {description: A}, b: {description: B}}");
    assert!(folder.run(&["diff", "a.toml", "b.yaml"]).ok().contains("b: tool added"));
    let run = folder.run(&["diff", "b.yaml", "a.toml", "--json"]);
    let change = json!({"tool": "b", "path": "", "kind": "tool_removed", "breaking": true, "message": "tool removed"});
    assert_eq!(run.code, 1);
    assert_eq!(
        serde_json::from_str::<Value>(&run.stdout).unwrap(),
        json!({"breaking": true, "changes": [change]})
    );
}

/// Changes or drops about one key in twenty.
fn mutate(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mutate(item, rng)),
        Value::Object(map) => map.retain(|_, member| {
            if member.is_object() || rng.u8(..20) > 0 {
                mutate(member, rng);
                return !member.is_object() || rng.u8(..40) > 0;
            }
            *member = match &*member {
                Value::Number(n) => json!(n.as_i64().unwrap_or(1).saturating_add(rng.i64(-2..3))),
                Value::Bool(flag) => json!(!flag),
                Value::String(name) if name == "integer" => json!("number"),
                Value::Array(items) if items.len() > 1 => json!(items[1..]),
                _ => return false,
            };
            true
        }),
        _ => {}
    }
}

#[test]
fn valid_calls_survive_changes_that_are_not_breaking() {
    let (mut compatible, mut calls) = (0, 0);
    for seed in 0..150 {
        let text = random_definitions(seed, 2, 1).text;
        let original = read(&text).unwrap();
        assert_eq!(diff(&original, &original).changes(), [], "seed {seed}");
        let mut rng = Rng::with_seed(seed);
        for _ in 0..6 {
            let mut file: Value = serde_json::from_str(&text).unwrap();
            mutate(&mut file["types"], &mut rng);
            mutate(&mut file["tools"]["tool_0"]["args"], &mut rng);
            let Some(changed) = read(&format!("{file:#}")) else { continue };
            for pair @ [old, new] in [[&original, &changed], [&changed, &original]] {
                let found = diff(old, new);
                let [before, after] = pair.map(|side| side.tool("tool_0").unwrap().schema());
                if found.is_breaking() || before == after {
                    continue;
                }
                compatible += 1;
                let (mut sampler, judge) = (Sampler::new(&before, seed), oracle(&after));
                for call in (0..15).map_while(|_| sampler.valid()) {
                    calls += 1;
                    assert!(judge.is_valid(&call), "seed {seed}: {call}\n{before}\n{after}");
                }
            }
        }
    }
    assert!(compatible > 50 && calls > 500, "{compatible} changes, {calls} calls");
}
