//! Reading definition files: both syntaxes, includes, limits and templates.

use serde_json::{Value, json};
use tooldef_codegen::{Definitions, Diagnostics, Outputs, definition_schema, limits};
use tooldef_runtime::Catalog;

use crate::{imports, support::Folder};

const TOML: &str = include_str!("../definitions/every_key.toml");
const YAML: &str = include_str!("../definitions/every_key.yaml");
const VENDORS: [(&str, &str); 2] =
    [("library.json", imports::LIBRARY), ("notes.json", imports::LISTING)];
const TOOL: &str = "[tools.t]\ndescription = 'A tool'\n";

/// Loads the first of these files, from a folder that holds them all.
fn load(files: &[(&str, &str)]) -> Result<Catalog, Diagnostics> {
    let folder = Folder::empty();
    files.iter().for_each(|(path, text)| folder.write(path, text));
    let definitions = Definitions::load(folder.path().join(files[0].0))?;
    assert!(definitions.warnings().is_empty(), "{}", definitions.warnings());
    Ok(definitions.into_catalog())
}

fn outputs(name: &str, text: &str) -> Vec<String> {
    let files = [&[(name, text), ("prompt.j2", "Hello"), ("reference.j2", "# Ours")], &VENDORS[..]]
        .concat();
    let outputs = Outputs::new(&load(&files).unwrap()).unwrap();
    outputs.files().map(|(_, text)| text.to_owned()).collect()
}

#[track_caller]
fn assert_refused(files: &[(&str, &str)], cause: &str) {
    let text = load(files).map(drop).unwrap_err().to_string();
    assert!(text.contains(cause), "{text:.2000}");
}

#[test]
fn toml_and_yaml_give_the_same_bytes() {
    assert_eq!(outputs("a.toml", TOML), outputs("a.yaml", YAML));
}

#[test]
fn the_sample_uses_every_key() {
    let schema = definition_schema();
    for section in schema["$defs"].as_object().unwrap().values().chain([&schema]) {
        for key in section["properties"].as_object().unwrap().keys() {
            assert!(YAML.contains(&format!("{key}:")), "`{key}` is not in every_key.yaml");
        }
    }
}

#[test]
fn a_byte_order_mark_and_line_endings_change_nothing() {
    for (name, text) in [("a.TOML", TOML), ("a.YML", YAML)] {
        let windows = format!("\u{feff}\n{text}\n\n").replace('\n', "\r\n");
        assert_eq!(outputs(name, &windows), outputs(name, text));
    }
    assert_refused(&[("a.yaml", "\u{feff}# é\r\nprompt: {é: 1}\r\n")], "a.yaml:2:10");
}

#[test]
fn keys_and_capabilities_have_several_spellings() {
    let respelt = TOML
        .replace("max_length", "maxLength")
        .replace("min_items", "min-items")
        .replace("read_only", "READ_ONLY")
        .replace("access_network", "ACCESS_NETWORK")
        .replace("\"integer\"", "\"int\"");
    assert_eq!(outputs("a.toml", &respelt), outputs("a.toml", TOML));
}

#[test]
fn yaml_reads_as_people_write_it() {
    let yaml = "---
tools:
  t:
    description: 2.10
    args:
      on: {enum: [on, no, NO, yes, 12:30, '2.10']}
      base: &base {type: string, max_length: 3}
      copy: *base
      more: {max_length: 5, <<: [*base, {type: integer, min_length: 1}]}
      '<<': {any_of: [string, null]}
      404: {type: null}
";
    let toml = r#"[tools.t]
description = "2.10"
args.on.enum = ["on", "no", "NO", "yes", "12:30", "2.10"]
args.base = { type = "string", max_length = 3 }
args.copy = { type = "string", max_length = 3 }
args.more = { type = "string", min_length = 1, max_length = 5 }
args."<<".any_of = ["string", "null"]
args.404 = "null"
"#;
    assert_eq!(outputs("a.yaml", yaml), outputs("a.toml", toml));
}

#[test]
fn includes_come_first_and_are_read_once() {
    let catalog = load(&[
        (
            "a.toml",
            "include = ['sub/b.yaml', 'sub\\c.toml', './sub/b.yaml']\ntools.a.description = 'A'\ntypes.id = 'int'",
        ),
        ("sub/b.yaml", "include: [../d.json]\ntools: {b: {description: B, args: {id: id}}}"),
        ("sub/c.toml", "include = ['../sub/../d.json']\ntools.c.description = 'C'"),
        ("d.json", r#"{"tools": {"d": {"description": "D"}}}"#),
    ]);
    assert_eq!(catalog.unwrap().names().collect::<Vec<_>>(), ["d", "b", "c", "a"]);
}

#[test]
fn large_and_undecodable_files_are_refused() {
    assert_refused(&[("a.toml", &"#".repeat(limits::MAX_FILE_BYTES + 1))], "larger than 32 MiB");
    let folder = Folder::empty();
    folder.write("a.toml", b"# \xe9");
    let error = Definitions::load(folder.path().join("a.toml")).unwrap_err();
    assert!(error.to_string().contains("save it as UTF-8"), "{error}");
}

#[test]
fn a_chain_of_includes_stops_at_the_limit() {
    let mut chain: Vec<(String, String)> = (0..limits::MAX_FILES)
        .map(|n| (format!("{n}.toml"), format!("include = ['{}.toml']", n + 1)))
        .collect();
    chain.push((format!("{}.toml", limits::MAX_FILES), TOOL.into()));
    let files: Vec<(&str, &str)> = chain.iter().map(|(name, text)| (&**name, &**text)).collect();
    assert_refused(&files, "more than 256 files");
    assert_eq!(load(&files[1..]).unwrap().tools().len(), 1);
}

#[test]
fn deep_nesting_is_refused() {
    for depth in [limits::MAX_DEPTH + 1, 50_000] {
        let nested = |open: &str, close: &str| open.repeat(depth) + "1" + &close.repeat(depth);
        let dotted = "a.".repeat(depth);
        let files = [
            ("a.toml", format!("a = {}", nested("[", "]"))),
            ("a.toml", format!("a = {}", nested("{a = ", "}"))),
            ("a.toml", format!("{dotted}a = 1")),
            ("a.toml", format!("[{dotted}a]")),
            ("a.toml", format!("a = {{ {dotted}a = 1 }}")),
            ("a.yaml", nested("[", "]")),
            ("a.yaml", nested("{a: ", "}")),
            ("a.yaml", nested("- ", "")),
        ];
        for (name, text) in files {
            assert_refused(&[(name, &text)], "more than 64 levels deep");
        }
    }
}

#[test]
fn dotted_keys_inside_inline_tables_are_refused_too() {
    let level = format!("{{ {}a = ", "a.".repeat(70));
    let text = format!("a = {}1{}", level.repeat(70), " }".repeat(70));
    assert_refused(&[("a.toml", &text)], "more than 64 levels deep");
}

#[test]
fn nesting_below_the_limit_compiles() {
    let text = format!("{TOOL}args.a{} = 'string'", ".items".repeat(limits::MAX_DEPTH - 4));
    let folder = Folder::project(&text);
    folder.run(&["generate", "--out", "out"]).ok();
    assert_eq!(folder.read("out/schemas.json").matches("\"items\"").count(), limits::MAX_DEPTH - 4);
}

#[test]
fn aliases_cannot_multiply_or_deepen_a_file_without_end() {
    let levels = |copies: usize| -> String {
        let level =
            |n: usize| format!("a{0}: &a{0} [{1}]\n", n + 1, format!("*a{n},").repeat(copies));
        (0..100).map(level).fold("a0: &a0 x\n".to_owned(), |text, line| text + &line)
    };
    assert_refused(&[("a.yaml", &levels(9))], "aliases expand to more than 64 MiB");
    assert_refused(&[("a.yaml", &levels(1))], "more than 64 levels deep");
}

#[test]
fn mutated_files_never_panic() {
    let words = [
        "", "é", "\"", "[", "{", "\n", "\r", "\t", "\0", "*a", "&a ", "tree", "null", "-1",
        "1e300", "1.7e38", "0", "[]", "{}", "items", "enum", "default", "type", "any_of",
        "minimum",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let (mut accepted, mut refused, folder) = (0, 0, Folder::empty());
    VENDORS.iter().for_each(|(path, text)| folder.write(path, text));
    for (name, text) in [("a.toml", TOML), ("a.yaml", YAML)] {
        let lines: Vec<&str> = text.lines().filter(|line| !line.contains(".j2")).collect();
        let text = lines.join("\n");
        for _ in 0..400 {
            let mut tokens: Vec<&str> = text
                .split_inclusive(|c: char| !c.is_alphanumeric() && c != '_')
                .flat_map(|token| {
                    <[&str; 2]>::from(token.split_at(token.floor_char_boundary(token.len() - 1)))
                })
                .filter(|token| !token.is_empty())
                .collect();
            for _ in 0..random.usize(1..3) {
                let (at, other) = (random.usize(..tokens.len()), random.usize(..tokens.len()));
                tokens[at] =
                    if random.bool() { random.choice(words).unwrap() } else { tokens[other] };
            }
            match Definitions::parse(folder.path().join(name), &tokens.concat()) {
                Ok(definitions) => {
                    accepted += usize::from(definitions.catalog().all().prompt().contains("call"))
                }
                Err(mistakes) => {
                    assert!(mistakes.to_string().contains("--> "), "{mistakes}");
                    refused += 1;
                }
            }
        }
    }
    assert!(accepted > 10 && refused > 10, "{accepted} accepted, {refused} refused");
}

#[test]
fn the_editor_schema_accepts_valid_files_and_refuses_unknown_keys() {
    fn to_json(value: &toml_edit::Value) -> Value {
        use toml_edit::Value::*;
        match value {
            String(text) => json!(text.value()),
            Integer(int) => json!(int.value()),
            Float(float) => json!(float.value()),
            Boolean(flag) => json!(flag.value()),
            Datetime(date) => json!(date.value().to_string()),
            Array(items) => items.iter().map(to_json).collect(),
            InlineTable(table) => table.iter().map(|(key, value)| (key, to_json(value))).collect(),
        }
    }
    let validator = jsonschema::validator_for(&definition_schema()).unwrap();
    let accepts = |text: &str| {
        let document: toml_edit::DocumentMut = text.parse().unwrap();
        validator.is_valid(&to_json(&document.into_table().into_inline_table().into()))
    };
    assert!(accepts(TOML));
    assert!(accepts(include_str!("../../definitions/tools.toml")));
    for key in ["version", "intro", "cwd", "title", "min_length"] {
        assert!(!accepts(&TOML.replace(key, "surprise")), "{key}");
    }
}

fn with_template(templates: &[(&str, &str)]) -> Result<String, Diagnostics> {
    let toml = "prompt.template = 'sub/p.j2'\n[tools.t]\ndescription = 'Keep {{ 1 + 1 }} {% raw'";
    load(&[&[("a.toml", toml)], templates].concat()).map(|catalog| catalog.all().prompt())
}

#[test]
fn a_template_overrides_one_block_and_descriptions_stay_data() {
    let template = "{% extends 'tooldef/prompt.md.j2' %}{% block tool %}<{{ tool.description }}>{% endblock %}";
    let prompt = with_template(&[("sub/p.j2", template)]).unwrap();
    assert!(prompt.contains("<Keep {{ 1 + 1 }} {% raw>"), "{prompt}");
    assert!(prompt.starts_with("You have these tools") && !prompt.contains("t("), "{prompt}");
}

#[test]
fn a_standalone_template_is_the_head_and_may_include_others() {
    let files =
        [("sub/p.j2", "\u{feff}Hello\r\n{% include 'more.j2' %}"), ("sub/more.j2", "{{ style }}")];
    let prompt = with_template(&files).unwrap();
    assert!(prompt.starts_with("Hello\ncompact\n\n## t()\nKeep {{ 1 + 1 }} {% raw\n"), "{prompt}");
}

#[test]
fn a_template_error_names_the_innermost_file() {
    let files = [("sub/p.j2", "{% include 'more.j2' %}"), ("sub/more.j2", "é\né {{ nothing }}")];
    let error = with_template(&files).unwrap_err().to_string();
    assert!(error.contains("more.j2:2:6"), "{error}");
}

#[test]
fn a_template_that_includes_itself_is_refused() {
    let error = with_template(&[("sub/p.j2", "{% include 'p.j2' %}")]).unwrap_err().to_string();
    assert!(error.contains("recursion"), "{error}");
}
