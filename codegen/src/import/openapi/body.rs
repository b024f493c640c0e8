//! Turns a request's body into an argument for each property, or else into one argument.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::document::{Document, Node};
use super::media::{self, Encoding};
use super::operations::Operation;
use super::parameters::{described, separator};
use super::request::{Argument, Place, Request};
use super::schemas::Schemas;
use crate::import::Table;
use crate::import::schema::keywords::{self, ANNOTATIONS};

pub fn add<'a>(
    document: &'a Document,
    operation: &Operation<'a>,
    schemas: &mut Schemas<'a>,
    request: &mut Request<'a>,
    notes: &mut Vec<String>,
) -> Result<(), String> {
    let Some(body) = operation.node.get("requestBody") else { return Ok(()) };
    let body =
        document.resolve(body).map_err(|fault| format!("its body cannot be read: {fault}"))?;
    let mut offered: Vec<_> = body.get("content").iter().flat_map(Node::entries).collect();
    offered.sort_by_key(|(media_type, _)| media::encoding(media_type));

    let mut reasons = Vec::new();
    for (media_type, content) in offered {
        match arguments(&body, (media_type, &content), schemas, notes) {
            Ok(arguments) => {
                request.arguments.extend(arguments);
                request.content_type = Some(media_type)
                    .filter(|name| *name != media::JSON && media::is_concrete(name));
                return Ok(());
            }
            Err(why) => reasons.push(format!("{why} ({media_type})")),
        }
    }
    let why = if reasons.is_empty() { "has no `content`".into() } else { reasons.join(", or ") };
    if body.is_set("required") {
        return Err(format!("its required body {why}"));
    }
    notes.push(format!("its optional body is left out, since it {why}"));
    Ok(())
}

/// The error continues "it ...".
fn arguments<'a>(
    body: &Node<'a>,
    (media_type, content): (&str, &Node<'a>),
    schemas: &mut Schemas<'a>,
    notes: &mut Vec<String>,
) -> Result<Vec<Argument>, String> {
    let encoding = media::encoding(media_type);
    match encoding {
        Encoding::Multipart => return Err("is multipart".into()),
        Encoding::Binary => return Err("is binary".into()),
        _ => {}
    }
    let mut schema = schemas.of(content);
    let mut flat = schemas.flattened(&schema);
    if is_binary(&flat) {
        return Err("is binary".into());
    }
    let is_required = body.is_set("required");
    let is_string =
        flat.get("type").is_some_and(|types| keywords::names(types).contains(&"string"));
    match encoding {
        Encoding::Json | Encoding::OtherJson => {}
        Encoding::Form if is_string => return Err("is a form without fields".into()),
        Encoding::Form => {
            let kept = form_fields(&flat, content, schemas, notes)?;
            if kept.len() < properties(&flat).count() {
                // Open, it would let the same fields in unchecked.
                flat.insert("additionalProperties".into(), false.into());
                flat.insert("properties".into(), kept.into());
                schema = flat.clone().into();
            }
        }
        _ if !media::is_concrete(media_type) => return Err("has no one media type".into()),
        _ if is_string => {}
        Encoding::Text => {
            if !keywords::only_annotates(&flat) {
                notes.push(format!("its body is {media_type} text, and is not checked"));
            }
            (schema, flat) = (json!({ "type": "string", "format": media_type }), Table::new());
        }
        _ => return Err("is not known to be text".into()),
    }

    if !is_required || !is_only_properties(&flat) {
        let schema = described(schema, body.text("description")).into();
        let (name, place) = ("body".into(), Place::WholeBody);
        return Ok(vec![Argument { name, place, schema, is_required, separator: None }]);
    }
    let required = required(&flat);
    let property = |(name, schema): (&String, &Value)| Argument {
        name: name.clone(),
        place: Place::BodyProperty,
        schema: schema.clone(),
        is_required: required.contains(name.as_str()),
        separator: None,
    };
    Ok(properties(&flat).map(property).collect())
}

/// Whether the object's properties say all there is to say about it.
fn is_only_properties(flat: &Table) -> bool {
    properties(flat).next().is_some()
        && flat.iter().all(|(keyword, value)| match keyword.as_str() {
            "properties" => true,
            "type" => keywords::names(value).iter().filter(|name| **name != "null").eq(&["object"]),
            "required" => {
                keywords::names(value).iter().all(|name| flat["properties"].get(name).is_some())
            }
            "additionalProperties" | "unevaluatedProperties" => keywords::admits_none(value),
            keyword => ANNOTATIONS.contains(&keyword),
        })
}

/// The properties that can be sent in a form.
fn form_fields(
    flat: &Table,
    content: &Node<'_>,
    schemas: &Schemas<'_>,
    notes: &mut Vec<String>,
) -> Result<Table, String> {
    let mut kept = Table::new();
    let required = required(flat);
    let encodings = content.get("encoding");
    for (name, schema) in properties(flat) {
        let rules = encodings.as_ref().and_then(|all| all.get(name));
        let rules = rules.unwrap_or(Node { value: &Value::Null, pointer: String::new() });
        let outcome = match separator(&rules, Place::BodyProperty, schema, schemas) {
            _ if is_binary(&schemas.flattened(schema)) => Err("is binary".into()),
            _ if rules
                .text("contentType")
                .is_some_and(|name| media::encoding(name) < Encoding::Form) =>
            {
                Err("is JSON inside a form".into())
            }
            outcome => outcome,
        };
        match outcome {
            Ok(_) => drop(kept.insert(name.clone(), schema.clone())),
            Err(why) if required.contains(name.as_str()) => {
                return Err(format!("needs the field `{name}`, which {why}"));
            }
            Err(why) => notes.push(format!("form field `{name}` is left out, since it {why}")),
        }
    }
    Ok(kept)
}

fn properties(flat: &Table) -> impl Iterator<Item = (&String, &Value)> {
    flat.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn required(flat: &Table) -> HashSet<&str> {
    flat.get("required").into_iter().flat_map(keywords::names).collect()
}

fn is_binary(flat: &Table) -> bool {
    flat.get("format").is_some_and(|format| format == "binary")
}
