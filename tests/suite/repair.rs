//! Repair: what it mends, what it leaves, and what must hold of any result.

use fastrand::Rng;
use serde_json::{Value, json};
use tooldef_codegen::Definitions;

use crate::support::{catalog, random::Sampler, random_definitions::random_definitions};

/// What `sent` becomes for an argument of this type, or the code that refuses it.
fn repaired(declaration: &str, sent: Value) -> Value {
    let catalog = catalog(&format!("[tools.t]\ndescription = 'T'\nargs.x = {declaration}"));
    match catalog.all().validate("t", json!({"x": sent})) {
        Ok(call) => call.arguments["x"].clone(),
        Err(refusal) => json!({"refused": refusal.errors[0].code}),
    }
}

#[test]
fn a_value_with_one_reading_is_repaired() {
    let tagged = "{ one_of = [{ properties = { kind = { const = 'a' }, n = 'int' } }, { properties = { kind = { const = 'b' } } }] }";
    for (declaration, sent, expected) in [
        ("'int'", json!("9007199254740993"), json!(9007199254740993_i64)),
        ("'int'", json!(["3.0"]), json!(3)),
        ("'string'", json!(u64::MAX), json!("18446744073709551615")),
        ("{ items = 'int' }", json!("4"), json!([4])),
        ("{ items = 'string' }", json!("[WIP] title"), json!(["[WIP] title"])),
        ("{ items = { properties.n = 'int' } }", json!("{n: '1'}"), json!([{"n": 1}])),
        ("{ enum = ['in_progress', 'done'] }", json!("InProgress"), json!("in_progress")),
        ("{ any_of = ['int', 'number', 'null'] }", json!("7"), json!(7)),
        (
            "{ type = 'object', additional_properties = 'bool' }",
            json!({"a": "TRUE"}),
            json!({"a": true}),
        ),
        (
            "{ properties.userId = 'int', additional_properties = true }",
            json!({"user_id": 1}),
            json!({"userId": 1}),
        ),
        ("{ properties.'$top' = 'int' }", json!({"_top": 1}), json!({"$top": 1})),
        (tagged, json!({"kind": "A", "n": "1"}), json!({"kind": "a", "n": 1})),
    ] {
        assert_eq!(repaired(declaration, sent.clone()), expected, "{declaration} {sent}");
    }
}

#[test]
fn a_guess_is_never_made() {
    for (declaration, sent, code) in [
        ("'int'", json!("007"), "type"),
        ("'number'", json!("123456789012345678901234567890"), "type"),
        ("'bool'", json!(1), "type"),
        ("'string'", json!(true), "type"),
        ("'string'", json!(3.0), "type"),
        ("{ items = 'string' }", json!(""), "type"),
        ("{ items = 'string' }", json!("[\"a\", \"b"), "type"),
        ("{ items = 'int' }", json!("1, 2"), "type"),
        ("{ enum = ['Mb', 'MB'] }", json!("mb"), "enum"),
        ("{ enum = ['-1', '1-2'] }", json!("12"), "enum"),
        ("{ any_of = ['string', { items = 'int' }] }", json!(5), "any_of"),
        ("{ one_of = ['int', 'number', 'string'] }", json!(3), "one_of"),
        ("{ properties.a_b = 'int' }", json!({"aB": 1, "A_B": 2}), "missing"),
        ("{ properties.a_b = 'int' }", json!({"a_b": 1, "aB": 2}), "unknown"),
    ] {
        assert_eq!(
            repaired(declaration, sent.clone()),
            json!({"refused": code}),
            "{declaration} {sent}"
        );
    }
}

#[test]
fn recursive_unions_do_not_take_exponential_time() {
    let catalog = catalog(
        "[types.t]\nany_of = [{ properties.a = 't' }, { properties = { a = 't', b = { type = 'int', default = 1 } } }, { items = 't' }]
         [tools.t]\ndescription = 'T'\nargs.a = 't'",
    );
    let nested = (0..60).fold(json!(true), |inner, _| json!({"a": inner}));
    assert!(catalog.all().validate("t", nested).is_err());
}

/// The value as a careless model might send it.
fn careless(value: &Value, rng: &mut Rng) -> Value {
    match (rng.u8(..12), value) {
        (0, Value::String(text)) => text.to_uppercase().into(),
        (0 | 1, _) => value.to_string().into(),
        (2, _) => json!([value]),
        (3, Value::Array(items)) if items.len() == 1 => items[0].clone(),
        (_, Value::Array(items)) => items.iter().map(|item| careless(item, rng)).collect(),
        (_, Value::Object(map)) => {
            let key = |key: &str, rng: &mut Rng| {
                if rng.u8(..10) == 0 { key.to_uppercase() } else { key.to_owned() }
            };
            map.iter().map(|(name, member)| (key(name, rng), careless(member, rng))).collect()
        }
        _ => value.clone(),
    }
}

/// Whether `filled` is `sent` with, at most, more keys.
fn extends(filled: &Value, sent: &Value) -> bool {
    match (filled, sent) {
        (Value::Object(filled), Value::Object(sent)) => {
            sent.iter().all(|(key, value)| filled.get(key).is_some_and(|f| extends(f, value)))
        }
        (Value::Array(filled), Value::Array(sent)) => {
            filled.len() == sent.len() && filled.iter().zip(sent).all(|(f, s)| extends(f, s))
        }
        (Value::Number(filled), Value::Number(sent)) if sent.is_f64() => {
            filled.as_f64() == sent.as_f64()
        }
        _ => filled == sent,
    }
}

#[test]
fn valid_calls_stay_and_repaired_calls_are_strictly_valid_fixed_points() {
    let (mut valid, mut mended, mut rng) = (0, 0, Rng::with_seed(3));
    for seed in 0..8 {
        let catalog = Definitions::parse("tools.json", &random_definitions(seed, 4, 20).text)
            .unwrap()
            .into_catalog();
        let tools = catalog.all();
        for tool in catalog.tools() {
            let schema = tool.schema();
            let mut sampler = Sampler::new(&schema, seed);
            for _ in 0..15 {
                let Some(good) = sampler.valid() else { continue };
                for sent in [
                    careless(&good, &mut rng),
                    careless(&good, &mut rng),
                    sampler.mutated(&good),
                    good,
                ] {
                    let lenient = tools.validate(tool.name(), sent.clone());
                    if let Ok(strict) = tools.validate_strict(tool.name(), sent.clone()) {
                        assert_eq!(lenient.as_ref(), Ok(&strict), "{sent}");
                        assert!(!sent.is_object() || extends(&strict.arguments, &sent), "{sent}");
                        valid += 1;
                    } else if let Ok(call) = lenient {
                        assert!(!call.repairs.is_empty(), "{sent}");
                        assert!(
                            tools.validate_strict(tool.name(), call.arguments.clone()).is_ok(),
                            "{sent}"
                        );
                        let again = tools.validate(tool.name(), call.arguments.clone()).unwrap();
                        assert_eq!(
                            (again.arguments, again.repairs),
                            (call.arguments, vec![]),
                            "{sent}"
                        );
                        mended += 1;
                    }
                }
            }
        }
    }
    println!("{valid} valid and {mended} repaired calls");
    assert!(valid > 1_000 && mended > 500);
}
