//! Reads the document, and finds its parts. Nothing is fetched.

use std::path::Path;

use serde_json::{Number, Value};

use crate::Diagnostics;
use crate::import::schema::child;
use crate::import::{ImportError, Table};
use crate::limits::MAX_IMPORT_INDIRECTION;
use crate::syntax::{self, Data};

pub struct Document {
    root: Value,
    pub is_3_0: bool,
}

/// A part of the document, and the JSON Pointer to it.
#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    pub pointer: String,
}

impl Document {
    pub fn read(input: &str, warnings: &mut Vec<String>) -> Result<Self, ImportError> {
        let input = input.trim_start_matches('\u{feff}');
        let root = serde_json::from_str(input).or_else(|error| {
            from_yaml(input, warnings).map_err(|report| {
                ImportError::new(match input.trim_start().starts_with('{') {
                    true => format!("the input cannot be read as JSON: {error}"),
                    false => format!("the input cannot be read as YAML:\n{report}"),
                })
            })
        })?;
        let Some(version) = root.get("openapi").and_then(spelling) else {
            return Err(ImportError::new(match root.get("swagger") {
                Some(_) => "this is Swagger 2.0; convert it to OpenAPI 3.0 or 3.1 first",
                None => "this is no OpenAPI document: it has no `openapi` version at the top",
            }));
        };
        match version.split('.').take(2).collect::<Vec<_>>()[..] {
            ["3", minor @ ("0" | "1")] => Ok(Self { root, is_3_0: minor == "0" }),
            _ => Err(ImportError::new(format!(
                "this is OpenAPI {version}; convert it to 3.0 or 3.1 first"
            ))),
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node { value: &self.root, pointer: String::new() }
    }

    /// Where the value of a `$ref` leads.
    pub fn target(&self, reference: &Value) -> Result<Node<'_>, String> {
        let refuse = |why: &str| format!("`$ref` to {reference} {why}");
        let address = reference.as_str().ok_or_else(|| refuse("is not text"))?;
        let fragment = address.strip_prefix('#').ok_or_else(|| {
            refuse("leads to another document, which is never fetched (bundle them into one)")
        })?;
        let pointer = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
        let value = self.root.pointer(&pointer).ok_or_else(|| refuse("leads nowhere"))?;
        Ok(Node { value, pointer: pointer.into_owned() })
    }

    /// The object that `node` is, or refers to.
    pub fn resolve<'a>(&'a self, mut node: Node<'a>) -> Result<Node<'a>, String> {
        for _ in 0..MAX_IMPORT_INDIRECTION {
            match node.value.get("$ref") {
                Some(reference) => node = self.target(reference)?,
                None if node.value.is_object() => return Ok(node),
                None => return Err(format!("#{} is not an object", node.pointer)),
            }
        }
        Err(format!("the `$ref` at #{} goes in a circle", node.pointer))
    }
}

impl<'a> Node<'a> {
    /// The part under `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(Self { value, pointer: child(&self.pointer, key) })
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        crate::import::text(self.value.as_object()?, key)
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.value.get(flag).is_some_and(|value| value == true)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let pointer = self.pointer.clone();
        let entries = self.value.as_object().into_iter().flatten();
        entries
            .map(move |(key, value)| (key.as_str(), Self { value, pointer: child(&pointer, key) }))
    }

    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let pointer = self.pointer.clone();
        let items = self.value.as_array().into_iter().flatten().enumerate();
        items.map(move |(index, value)| Self { value, pointer: format!("{pointer}/{index}") })
    }
}

/// Text, which YAML may have read as a number.
pub fn spelling(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn from_yaml(input: &str, warnings: &mut Vec<String>) -> Result<Value, String> {
    let mut diagnostics = Diagnostics::default();
    let file = diagnostics.add_source("input".into(), input);
    match syntax::parse(Path::new("input.yaml"), file, None, &mut diagnostics) {
        Some(root) => Ok(to_json(root, diagnostics.text(file), "", warnings)),
        None => Err(diagnostics.to_string()),
    }
}

fn to_json(node: syntax::Node, source: &str, pointer: &str, warnings: &mut Vec<String>) -> Value {
    match node.data {
        Data::Text(text) => text.into(),
        Data::Scalar(value, _) => value,
        // A number too large for a definition file, which JSON's reader would round as well.
        Data::Reported => {
            let written = source.get(node.span.start..node.span.end).unwrap_or_default();
            written.parse().ok().and_then(Number::from_f64).map_or(written.into(), Value::from)
        }
        Data::List(items) => (items.into_iter().enumerate())
            .map(|(index, item)| to_json(item, source, &format!("{pointer}/{index}"), warnings))
            .collect(),
        Data::Table(entries) => {
            let mut table = Table::new();
            for entry in entries {
                let pointer = child(pointer, &entry.name);
                let value = to_json(entry.node, source, &pointer, warnings);
                if table.insert(entry.name, value).is_some() {
                    warnings.push(format!("at #{pointer}: this is given twice; the last counts"));
                }
            }
            table.into()
        }
    }
}
