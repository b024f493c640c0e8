//! Generated Python and TypeScript, their fingerprint, and the schema for other generators.

mod checkers;

use std::{collections::HashSet, path::Path};

use serde_json::{Value, json};
use tooldef_codegen::{Definitions, Outputs, json_schema_defs};

use crate::support::{
    Folder, catalog,
    random::{Sampler, oracle},
    random_definitions::random_definitions,
    scratch_crate::WORKSPACE,
};

const PLAIN: &str = include_str!("../../fixtures/generated_types/tools.toml");
const AWKWARD: &str = include_str!("../../fixtures/generated_types/awkward.toml");
const RESULTS: &str = include_str!("../../fixtures/awkward/results.toml");

fn text(outputs: &Outputs) -> String {
    outputs.files().map(|(_, text)| text).collect()
}

#[test]
fn each_language_writes_its_one_file_and_checks_it() {
    for (language, file) in [("python", "tools.py"), ("typescript", "tools.ts")] {
        let folder = Folder::project(PLAIN);
        let generate = ["generate", "--out", "out", "--lang", language];
        let check = || folder.run(&[&generate[..], &["--check"]].concat());
        let stale = check();
        assert!(stale.code == 1 && stale.stderr.contains(&generate.join(" ")), "{stale:?}");
        folder.run(&generate).ok();
        check().ok();
        assert_eq!(folder.path().join("out").read_dir().unwrap().count(), 1);
        // It holds the fingerprint, which no release may change.
        let golden =
            Path::new(WORKSPACE).join("tests/fixtures/generated_types").join(format!("{file}.txt"));
        assert_eq!(folder.read(&format!("out/{file}")), std::fs::read_to_string(golden).unwrap());
    }
}

#[test]
fn typescript_has_bigint_only_where_the_definition_says_so() {
    let code = text(&Outputs::typescript(&catalog(AWKWARD)));
    for line in [
        "format: number | bigint;",
        "bound: (number | bigint)[];",
        "named: ClassArgs | bigint;",
        "listed: -1 | 9007199254740993n;",
        "bounded: number;",
        "mixed: 1 | \"a\" | null;",
        "[\"__proto__\"]: \"proto\",",
    ] {
        assert!(code.contains(line), "{line}\n{code}");
    }
}

#[test]
fn the_fingerprint_follows_the_types_and_nothing_else() {
    let after = |from: &str, to: &str| {
        assert!(PLAIN.contains(from), "{from}");
        catalog(&PLAIN.replace(from, to)).fingerprint()
    };
    let original = catalog(PLAIN).fingerprint();
    let (rest, last) = PLAIN.split_at(PLAIN.find("[tools.upper]").unwrap());
    let reordered = rest.replace("[tools.greet]", &format!("{last}[tools.greet]"));
    assert_eq!(catalog(&reordered).fingerprint(), original);
    for (from, to) in [
        ("Get the forecast", "Look ahead"),
        ("default = 1,", "default = 2, maximum = 9,"),
        ("name = \"string\"", "name = { type = \"string\", min_length = 1 }"),
    ] {
        assert_eq!(after(from, to), original, "{to}");
    }
    let mut seen = HashSet::from([original]);
    for (from, to) in [
        ("tools.greet", "tools.hail"),
        ("args.name", "args.who"),
        ("returns = \"string\"", "returns = \"integer\""),
        ("returns = \"string\"", "returns.const = \"hi\""),
        ("returns = \"string\"", "returns.any_of = [\"string\", \"null\"]"),
        ("returns = \"string\"", ""),
        ("default = 1", "required = false"),
        ("\"place\", required = false", "\"place\""),
        ("\"celsius\"", "\"kelvin\""),
        (", nullable = true", ""),
        (", format = \"int64\"", ""),
        ("additional_properties = \"string\"", "additional_properties = true"),
        ("builtin = \"text_uppercase\"", ""),
    ] {
        assert!(seen.insert(after(from, to)), "{from} to {to}");
    }
}

#[test]
fn a_rust_result_takes_no_name_that_was_given_before() {
    let code = text(&Outputs::new(&catalog(RESULTS)).unwrap());
    for part in ["pub result: GetResult,", "pub struct GetResult2 {", "pub trait TypedHandlers2:"] {
        assert!(code.contains(part), "{part}");
    }
}

#[test]
fn the_defs_hold_the_selected_tools_under_names_that_no_selection_changes() {
    let names = |definitions: &str, selection: &[&str]| {
        let export = [&["export", "--to", "json-schema-defs"], selection].concat();
        let document = Folder::project(definitions).run(&export).json();
        assert!(jsonschema::draft202012::meta::is_valid(&document));
        Vec::from_iter(document["$defs"].as_object().unwrap().keys().cloned())
    };
    assert_eq!(
        names(PLAIN, &["--tools", "get_weather"]),
        ["GetWeatherArgs", "GetWeatherResult", "place"]
    );
    assert_eq!(names(AWKWARD, &["--tools", "a_b"]), ["ABArgs2"]);
    assert!(names(AWKWARD, &["--tools", "class"]).contains(&"ClassArgs2".into()));
    assert!(names("version = 1", &[]).is_empty());
}

#[test]
fn the_defs_mean_what_the_definitions_do() {
    for seed in 0..10 {
        let random = random_definitions(seed, 4, 4);
        let catalog = Definitions::parse("tools.yaml", &random.text).unwrap().into_catalog();
        let document = json_schema_defs(&catalog.all());
        let roots = document["anyOf"].as_array().unwrap().iter();
        let arguments: Vec<&Value> =
            roots.filter(|root| root["$ref"].as_str().unwrap().ends_with("Args")).collect();
        assert_eq!(arguments.len(), random.schemas.len());
        for (root, schema) in arguments.into_iter().zip(&random.schemas) {
            let ours = oracle(&json!({ "$ref": root["$ref"], "$defs": document["$defs"] }));
            let mut sampler = Sampler::new(schema, seed);
            for _ in 0..30 {
                let value = sampler.plausible();
                assert_eq!(ours.is_valid(&value), sampler.is_valid(&value), "{seed}: {value}");
            }
        }
    }
}
