//! Seeded random definition files, which use every constraint of the format.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::random::{Sampler, pick, try_oracle};

pub struct RandomDefinitions {
    /// The file, as YAML.
    pub text: String,
    /// What each tool's arguments mean in JSON Schema, worked out with none of tooldef's code.
    pub schemas: Vec<Value>,
}

pub fn random_definitions(seed: u64, types: usize, tools: usize) -> RandomDefinitions {
    let mut maker = Maker { rng: Rng::with_seed(seed), types: Map::new(), open_type: None };
    for index in 0..types {
        let name = format!("type_{index}");
        maker.open_type = Some(name.clone());
        let spec = maker.spec(2);
        maker.types.insert(name, spec);
    }
    maker.open_type = None;
    let (mut specs, mut schemas) = (Map::new(), Vec::new());
    for index in 0..tools {
        let args = maker.properties(2);
        schemas.push(maker.standalone(&json!({ "type": "object", "properties": args })));
        specs.insert(format!("tool_{index}"), json!({ "description": "A tool", "args": args }));
    }
    let file = json!({ "version": 1, "types": maker.types, "tools": specs });
    RandomDefinitions { text: format!("{file:#}\n"), schemas }
}

struct Maker {
    rng: Rng,
    types: Map<String, Value>,
    /// The named type being made, to which its own arrays and objects may refer.
    open_type: Option<String>,
}

impl Maker {
    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    /// Adds each of the keys, or not.
    fn some_of(&mut self, mut spec: Value, keys: Value) -> Value {
        for (key, value) in keys.as_object().unwrap() {
            if self.one_in(3) {
                spec[key] = value.clone();
            }
        }
        spec
    }

    fn spec(&mut self, depth: usize) -> Value {
        let mut spec = match self.rng.u8(..if depth == 0 { 8 } else { 17 }) {
            0 | 1 => self.string(),
            2 | 3 => self.number(),
            4 => self.listed(),
            5 => self.raw(),
            6 | 7 => self.named(),
            8..=10 => self.array(depth - 1),
            11..=13 => self.object(depth - 1),
            _ => self.union(depth - 1),
        };
        if self.one_in(6) {
            spec["nullable"] = true.into();
        }
        spec
    }

    fn string(&mut self) -> Value {
        let pattern = pick(&mut self.rng, &["^[a-z]+$", "\\d", "^.{2}$", "^(?!a)"]);
        let format = pick(&mut self.rng, &["date", "date-time", "email", "uri", "uuid", "ipv4"]);
        if self.one_in(4) {
            return json!({ "type": "string", "format": format });
        }
        let (least, most) = (self.rng.u8(..3), self.rng.u8(2..6));
        let keys = json!({ "min_length": least, "max_length": most, "pattern": pattern });
        self.some_of(json!({ "type": "string" }), keys)
    }

    fn number(&mut self) -> Value {
        let (kind, step) =
            pick(&mut self.rng, &[("integer", 2.0), ("integer", 3.0), ("number", 0.5)]);
        let mut bound = |from: i8| f64::from(self.rng.i8(from..from + 8)) / 2.0;
        let keys = json!({
            "minimum": bound(-8), "exclusive_minimum": bound(-8),
            "maximum": bound(8), "exclusive_maximum": bound(8), "multiple_of": step,
        });
        self.some_of(json!({ "type": kind }), keys)
    }

    fn listed(&mut self) -> Value {
        let specs = json!([
            { "type": "string", "enum": ["red", "Red", "", "é"] },
            { "type": "string", "enum": ["a", "ab"], "max_length": 2 },
            { "type": "integer", "enum": [1, 2, 5] },
            { "type": "number", "enum": [0.5, 2] },
            { "type": "any", "enum": [1, "7", null, [1], { "a": 2 }] },
            { "type": "array", "enum": [[], [1, "a"]] },
            { "type": "string", "const": "abc" },
            { "type": "integer", "const": 3 },
            { "type": "boolean", "const": true },
            { "type": "any", "minimum": 2, "max_length": 2, "min_items": 1 },
            { "type": "boolean" }, { "type": "null" }, { "type": "any" }, { "type": "object" },
        ]);
        pick(&mut self.rng, specs.as_array().unwrap())
    }

    fn raw(&mut self) -> Value {
        let specs = json!([
            { "schema": { "not": { "type": "string" } } },
            { "schema": { "type": ["integer", "string"], "minimum": 1 } },
            { "type": "string", "min_length": 1, "schema": { "not": { "const": "ab" } } },
            { "type": "string", "format": "password", "schema": { "format": "ipv4" } },
            { "type": "integer", "minimum": 0, "schema": { "minimum": 2, "enum": [1, 2, 3] } },
            { "type": "array", "schema": { "prefixItems": [{ "type": "string" }], "items": false } },
            { "type": "object", "schema": { "minProperties": 1 } },
            { "schema": { "if": { "type": "number" }, "then": { "minimum": 3 }, "else": false } },
        ]);
        pick(&mut self.rng, specs.as_array().unwrap())
    }

    /// An earlier named type, perhaps with a further constraint.
    fn named(&mut self) -> Value {
        let types: Vec<_> = self.types.iter().collect();
        if types.is_empty() {
            return self.listed();
        }
        let (name, target) = pick(&mut self.rng, &types);
        let keys = match target["type"].as_str() {
            Some("string") => json!({ "max_length": 3 }),
            Some("integer" | "number") => json!({ "minimum": 1 }),
            Some("array") => json!({ "max_items": 2, "unique_items": true }),
            _ => json!({}),
        };
        self.some_of(json!({ "type": name }), keys)
    }

    /// The type of something inside an array or an object, where a type can recurse.
    fn inner(&mut self, depth: usize) -> Value {
        match self.open_type.clone() {
            Some(name) if self.one_in(4) => json!({ "type": name }),
            _ => self.spec(depth),
        }
    }

    fn array(&mut self, depth: usize) -> Value {
        let keys = json!({ "min_items": self.rng.u8(..2), "max_items": 3, "unique_items": true });
        let items = self.inner(depth);
        self.some_of(json!({ "type": "array", "items": items }), keys)
    }

    fn object(&mut self, depth: usize) -> Value {
        let mut spec = json!({ "type": "object" });
        if !self.one_in(5) {
            spec["properties"] = self.properties(depth);
        }
        match self.rng.u8(..8) {
            0 => spec["additional_properties"] = true.into(),
            1 | 2 => spec["additional_properties"] = self.inner(depth),
            3 => spec["schema"] = json!({ "maxProperties": 2 }),
            _ => {}
        }
        spec
    }

    fn union(&mut self, depth: usize) -> Value {
        let kind = pick(&mut self.rng, &["any", "any", "any", "object", "array"]);
        let is_tagged = self.rng.bool();
        let branches = (0..self.rng.u8(1..4)).map(|index| match kind {
            "object" if is_tagged => {
                let mut properties = self.properties(depth);
                properties["kind"] = json!({ "type": "string", "const": format!("k{index}") });
                json!({ "type": "object", "properties": properties })
            }
            "object" => self.object(depth),
            "array" => self.array(depth),
            _ => self.spec(depth),
        });
        let branches: Value = branches.collect();
        json!({ "type": kind, pick(&mut self.rng, &["any_of", "one_of"]): branches })
    }

    fn properties(&mut self, depth: usize) -> Value {
        let names = ["a", "b", "c"].into_iter().take(self.rng.usize(1..4));
        names.map(|name| (name, self.property(depth))).collect()
    }

    fn property(&mut self, depth: usize) -> Value {
        let mut spec = self.inner(depth);
        let recurses = self.open_type.as_ref().is_some_and(|name| spec["type"] == **name);
        match self.rng.u8(..8) {
            roll if roll < 2 || recurses => spec["required"] = false.into(),
            roll @ 2..=4 => {
                // A schema that refers to the unfinished type has no oracle yet.
                let schema = self.standalone(&spec);
                let sampler = try_oracle(&schema).map(|_| Sampler::new(&schema, self.rng.u64(..)));
                if let Some(value) = sampler.and_then(|mut sampler| sampler.valid()) {
                    spec[if roll == 2 { "server_default" } else { "default" }] = value;
                }
            }
            _ => {}
        }
        spec
    }

    fn standalone(&self, spec: &Value) -> Value {
        let mut schema = meaning(spec);
        schema["$defs"] = self.types.iter().map(|(name, spec)| (name, meaning(spec))).collect();
        schema
    }
}

fn meaning(spec: &Value) -> Value {
    let mut schema = json!({});
    for (key, value) in spec.as_object().unwrap() {
        let (keyword, value) = match (key.as_str(), value.as_str()) {
            ("nullable" | "required" | "default" | "server_default", _) => continue,
            ("type", Some("any")) => continue,
            ("type", Some(name)) if name.starts_with("type_") => {
                ("$ref", json!(format!("#/$defs/{name}")))
            }
            ("schema", _) => ("allOf", json!([value])),
            ("items" | "additional_properties", _) if value.is_object() => (&**key, meaning(value)),
            ("any_of" | "one_of", _) => {
                (&**key, value.as_array().unwrap().iter().map(meaning).collect())
            }
            ("properties", _) => {
                let properties = value.as_object().unwrap().iter();
                let optional = ["required", "default", "server_default"];
                let required = properties
                    .clone()
                    .filter(|(_, spec)| optional.iter().all(|key| spec.get(key).is_none()));
                schema["required"] = required.map(|(name, _)| name.as_str()).collect();
                if spec.get("additional_properties").is_none() {
                    schema["additionalProperties"] = false.into();
                }
                (&**key, properties.map(|(name, spec)| (name, meaning(spec))).collect())
            }
            _ => (&**key, value.clone()),
        };
        let keyword = match keyword.split_once('_') {
            Some((head, tail)) => format!("{head}{}{}", tail[..1].to_uppercase(), &tail[1..]),
            None => keyword.to_owned(),
        };
        schema[keyword] = value;
    }
    if spec["nullable"] == true { json!({ "anyOf": [schema, { "type": "null" }] }) } else { schema }
}
