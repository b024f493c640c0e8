//! Seeded random calls for any JSON Schema. `random_definitions` makes schemas to use it on.

use std::collections::HashMap;

use fastrand::Rng;
use jsonschema::Validator;
use serde_json::{Map, Value, json};

/// Some of each length, and something for each common format and pattern.
#[rustfmt::skip]
const STRINGS: &[&str] = &[
    "", "a", "ab", "abc", "red", "Red", "abcdefgh", "A1", "123", "7", "true", "null", "é", "😀😀",
    "日本語", "two words", "line\nbreak", "\"\\/", "2030-01-31", "2030-02-30", "14:30:00Z", "ff00aa",
    "2030-01-31T14:30:00Z", "P1D", "ann@example.com", "example.com", "192.0.2.1", "2001:db8::1",
    "https://example.com/a?b=1", "/a/0", "123e4567-e89b-12d3-a456-426614174000", "1712345678.000100",
];

/// The `jsonschema` crate's judgement, with formats enforced.
pub fn oracle(schema: &Value) -> Validator {
    try_oracle(schema).unwrap_or_else(|| panic!("not a schema: {schema}"))
}

pub fn try_oracle(schema: &Value) -> Option<Validator> {
    jsonschema::options().offline().should_validate_formats(true).build(schema).ok()
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Makes values for one schema.
pub struct Sampler<'s> {
    root: &'s Value,
    oracle: Validator,
    rng: Rng,
    /// The strings that each string schema admits.
    strings: HashMap<String, Vec<&'static str>>,
}

impl<'s> Sampler<'s> {
    pub fn new(schema: &'s Value, seed: u64) -> Self {
        let (oracle, rng) = (oracle(schema), Rng::with_seed(seed));
        Self { root: schema, oracle, rng, strings: HashMap::new() }
    }

    pub fn is_valid(&self, value: &Value) -> bool {
        self.oracle.is_valid(value)
    }

    /// A valid value, if some tries find one.
    pub fn valid(&mut self) -> Option<Value> {
        (0..30).find_map(|_| Some(self.plausible()).filter(|value| self.is_valid(value)))
    }

    /// A value that is built to fit, and most often does.
    pub fn plausible(&mut self) -> Value {
        self.value(self.root, 0)
    }

    /// The value with one small change, which may or may not leave it valid.
    pub fn mutated(&mut self, value: &Value) -> Value {
        let mut value = value.clone();
        mutate(&mut self.rng, &mut value, true);
        value
    }

    /// The value with one small change that makes it invalid, if some tries find one.
    pub fn broken(&mut self, value: &Value) -> Option<Value> {
        (0..30).find_map(|_| Some(self.mutated(value)).filter(|value| !self.is_valid(value)))
    }

    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        let Some(keywords) = schema.as_object().filter(|_| depth < 16) else {
            return any_value(&mut self.rng);
        };
        if let Some(merged) = self.merged(keywords) {
            return self.value(&merged, depth + 1);
        }
        if let Some(constant) = schema.get("const") {
            return constant.clone();
        }
        if let Some(choices @ [_, ..]) = schema["enum"].as_array().map(Vec::as_slice) {
            return pick(&mut self.rng, choices);
        }
        let kind = match &schema["type"] {
            Value::Array(kinds) => pick(&mut self.rng, kinds),
            Value::Null if keywords.contains_key("properties") => json!("object"),
            kind => kind.clone(),
        };
        match kind.as_str() {
            Some("null") => Value::Null,
            Some("boolean") => self.rng.bool().into(),
            Some("integer") => self.number(schema, 1.0),
            Some("number") => self.number(schema, 0.25),
            Some("string") => self.string(schema),
            Some("array") => self.array(schema, depth),
            Some("object") => self.object(schema, depth),
            _ => any_value(&mut self.rng),
        }
    }

    /// The schema with one reference, alternative or conjunction folded into it.
    fn merged(&mut self, keywords: &Map<String, Value>) -> Option<Value> {
        let mut rest = keywords.clone();
        let mut applicators = ["$ref", "anyOf", "oneOf", "allOf"].into_iter();
        let parts = match applicators.find_map(|key| Some((key, rest.shift_remove(key)?)))? {
            ("allOf", Value::Array(parts)) => parts,
            (_, Value::Array(branches)) => vec![pick(&mut self.rng, &branches)],
            (_, target) => vec![self.root.pointer(target.as_str()?.strip_prefix('#')?)?.clone()],
        };
        for (key, value) in parts.iter().filter_map(Value::as_object).flatten() {
            match (key.as_str(), rest.get_mut(key), value.clone()) {
                ("properties", Some(Value::Object(ours)), Value::Object(more)) => ours.extend(more),
                ("required", Some(Value::Array(ours)), Value::Array(more)) => ours.extend(more),
                (_, None, value) => drop(rest.insert(key.clone(), value)),
                _ => {}
            }
        }
        Some(rest.into())
    }

    /// Often a bound itself, so that a mutation steps over it.
    fn number(&mut self, schema: &Value, step: f64) -> Value {
        let step = schema["multipleOf"].as_f64().unwrap_or(step);
        let bound = |closed: &str, open: &str, inward: f64| {
            schema[closed].as_f64().or(schema[open].as_f64().map(|bound| bound + inward))
        };
        let (low, high) = (
            bound("minimum", "exclusiveMinimum", step),
            bound("maximum", "exclusiveMaximum", -step),
        );
        let low = low.unwrap_or(high.unwrap_or(0.0).min(0.0) - 9.0).max(-1e9);
        let high = high.unwrap_or(low.max(0.0) + 9.0).min(1e9);
        let (low, high) = ((low / step).ceil() as i64, (high / step).floor() as i64);
        let between = self.rng.i64(low..=high.max(low));
        let number = pick(&mut self.rng, &[low, high, between, between]) as f64 * step;
        let is_bare = number.fract() == 0.0 && self.rng.u8(..8) > 0;
        if is_bare { json!(number as i64) } else { json!(number) }
    }

    fn string(&mut self, schema: &Value) -> Value {
        let rules = ["minLength", "maxLength", "pattern", "format"].into_iter();
        let rules: Map<_, _> =
            rules.filter_map(|key| Some((key.to_owned(), schema.get(key)?.clone()))).collect();
        let rules = Value::from(rules);
        let admitted = self.strings.entry(rules.to_string()).or_insert_with(|| {
            let oracle = oracle(&rules);
            STRINGS.iter().copied().filter(|text| oracle.is_valid(&json!(text))).collect()
        });
        match admitted.as_slice() {
            [] => "a".repeat(schema["minLength"].as_u64().unwrap_or(1) as usize).into(),
            admitted => pick(&mut self.rng, admitted).into(),
        }
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        let prefix = schema["prefixItems"].as_array().map_or(&[][..], Vec::as_slice);
        let least = schema["minItems"].as_u64().unwrap_or(0);
        let most = if depth > 5 { least } else { least + 3 };
        let most = most.min(schema["maxItems"].as_u64().unwrap_or(most)).max(least);
        (0..self.rng.u64(least..=most) as usize)
            .map(|index| self.value(prefix.get(index).unwrap_or(&schema["items"]), depth + 1))
            .collect()
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let others = &schema["additionalProperties"];
        let mut members = Vec::new();
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            if required.contains(&json!(key)) || depth < 6 && self.rng.bool() {
                members.push((key.clone(), self.value(property, depth + 1)));
            }
        }
        let unlisted = required.iter().filter_map(Value::as_str);
        for key in unlisted.filter(|key| schema["properties"].get(key).is_none()) {
            members.push((key.to_owned(), self.value(others, depth + 1)));
        }
        if *others != false && depth < 6 && self.rng.bool() {
            members.push(("other".into(), self.value(others, depth + 1)));
        }
        self.rng.shuffle(&mut members);
        members.into_iter().collect()
    }
}

fn any_value(rng: &mut Rng) -> Value {
    match rng.u8(..9) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i64(-3..12).into(),
        3 => (f64::from(rng.i8(-8..40)) / 4.0).into(),
        4 => (0..rng.u8(..3)).map(|_| any_value(rng)).collect(),
        5 => (0..rng.u8(..3)).map(|_| (pick(rng, &["a", "b", "c"]), any_value(rng))).collect(),
        _ => pick(rng, STRINGS).into(),
    }
}

/// The root stays an object: a call that is none is another matter than its schema.
fn mutate(rng: &mut Rng, value: &mut Value, is_root: bool) {
    let (descends, roll) = (rng.u8(..4) > 0, rng.u8(..4));
    match value {
        Value::Object(map) if descends && !map.is_empty() => {
            let index = rng.usize(..map.len());
            mutate(rng, map.values_mut().nth(index).unwrap(), false);
        }
        Value::Array(items) if descends && roll > 0 && !items.is_empty() => {
            let index = rng.usize(..items.len());
            mutate(rng, &mut items[index], false);
        }
        _ if !is_root && rng.u8(..3) == 0 => *value = any_value(rng),
        Value::Object(map) if roll < 2 && !map.is_empty() => {
            let key = map.keys().nth(rng.usize(..map.len())).unwrap().clone();
            map.shift_remove(&key);
        }
        Value::Object(map) => drop(map.insert(pick(rng, &["a", "b", "z"]).into(), any_value(rng))),
        Value::Array(items) => match items.first().cloned() {
            Some(_) if roll == 0 => drop(items.pop()),
            Some(first) if roll < 3 => items.push(first),
            _ => items.push(any_value(rng)),
        },
        Value::String(text) => match roll {
            0 => drop(text.pop()),
            1 => *text = text.to_uppercase(),
            _ => text.push(pick(rng, &['a', '😀', ' '])),
        },
        Value::Number(number) => {
            *value = json!(number.as_f64().unwrap() + pick(rng, &[-1.0, 1.0, -0.25, 0.25]));
        }
        _ => *value = pick(rng, &[json!(true), json!(false), Value::Null, json!(0), json!("true")]),
    }
}
