//! Judges requests by Google's discovery documents.

use std::{env, fs, path::Path};

use reqwest::Url;
use serde_json::Value;

/// A request as it would have reached Google.
#[derive(Clone, Debug)]
pub struct Sent {
    pub method: String,
    pub url: Url,
    /// The JSON body, or an upload's JSON part.
    pub body: Option<Value>,
}

pub struct Discovery(Vec<Value>);

/// One method of one API.
pub struct Method<'a> {
    api: &'a Value,
    spec: &'a Value,
    is_upload: bool,
}

type Verdict = Result<(), String>;

fn require(holds: bool, fault: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn methods(resource: &Value) -> Vec<&Value> {
    let inner = entries(&resource["resources"]).flat_map(|(_, inner)| methods(inner));
    entries(&resource["methods"]).map(|(_, method)| method).chain(inner).collect()
}

/// A `{name}` stands for text within a segment. A colon after it starts a verb, as in `:append`.
fn fits(template: &str, address: &str) -> bool {
    let (wanted, given) = (template.split('/'), address.split('/'));
    wanted.clone().count() == given.clone().count()
        && wanted.zip(given).all(|(wanted, given)| match wanted.split_once('}') {
            Some((_, verb)) => {
                given.strip_suffix(verb).is_some_and(|id| !id.is_empty() && !id.contains(':'))
            }
            None => wanted == given,
        })
}

impl Discovery {
    pub fn load() -> Self {
        let folder =
            env::var("TOOLDEF_GOOGLE_DISCOVERY").expect("source .ci/services/google_discovery.sh");
        let read = |name| {
            serde_json::from_slice(&fs::read(Path::new(&folder).join(name)).unwrap()).unwrap()
        };
        Self(["gmail.v1.json", "drive.v3.json", "sheets.v4.json"].map(read).into())
    }

    /// The method that takes this request.
    pub fn check(&self, sent: &Sent) -> Result<Method<'_>, String> {
        let address = format!("{}{}", sent.url.origin().ascii_serialization(), sent.url.path());
        let mut found = Vec::new();
        for api in &self.0 {
            let root = api["rootUrl"].as_str().unwrap();
            for spec in methods(api).into_iter().filter(|spec| spec["httpMethod"] == *sent.method) {
                let plain = [&api["servicePath"], &spec["path"]]
                    .map(|part| part.as_str().unwrap())
                    .concat();
                let upload = spec["mediaUpload"]["protocols"]["simple"]["path"].as_str();
                for (path, is_upload) in
                    [(&*plain, false)].into_iter().chain(upload.map(|path| (&path[1..], true)))
                {
                    if fits(&format!("{root}{path}"), &address) {
                        found.push((path.matches('{').count(), Method { api, spec, is_upload }));
                    }
                }
            }
        }
        let closest = found.into_iter().min_by_key(|(variables, _)| *variables);
        let (_, method) = closest.ok_or(format!("no method is {} {address}", sent.method))?;
        method.query(&sent.url)?;
        if let Some(body) = &sent.body {
            require(method.spec["request"].is_object(), "the method takes no body")?;
            method.value(&method.spec["request"], body, "body")?;
        }
        Ok(method)
    }
}

impl<'a> Method<'a> {
    pub fn accepts(&self, scope: &str) -> bool {
        self.spec["scopes"].as_array().unwrap().iter().any(|accepted| accepted == scope)
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.spec["parameters"][name].is_object()
    }

    /// Whether the reply can have a field, written with dots.
    pub fn reply_field(&self, path: &str) -> Verdict {
        let mut schema = &self.spec["response"];
        for name in path.split('.') {
            schema = self.resolve(schema);
            if schema["type"] == "array" {
                schema = self.resolve(&schema["items"]);
            }
            schema = &schema["properties"][name];
        }
        require(schema.is_object(), format!("the reply has no field {path}"))
    }

    fn resolve(&self, schema: &'a Value) -> &'a Value {
        schema["$ref"].as_str().map_or(schema, |name| &self.api["schemas"][name])
    }

    fn query(&self, url: &Url) -> Verdict {
        let values = |name: &str| -> Vec<String> {
            url.query_pairs()
                .filter(|(key, _)| key == name)
                .map(|(_, value)| value.into())
                .collect()
        };
        for (name, spec) in entries(&self.spec["parameters"]) {
            let is_needed = spec["required"] == true && spec["location"] == "query";
            require(!is_needed || !values(name).is_empty(), format!("{name} is required"))?;
        }
        let upload_type = if self.is_upload { vec!["multipart"] } else { vec![] };
        require(values("uploadType") == upload_type, "uploadType does not fit the path")?;
        for (name, text) in url.query_pairs() {
            let spec =
                self.spec["parameters"].get(&*name).unwrap_or(&self.api["parameters"][&*name]);
            require(spec["location"] == "query", format!("there is no parameter {name}"))?;
            require(
                spec["repeated"] == true || values(&name).len() == 1,
                format!("{name} is repeated"),
            )?;
            let value = match spec["type"].as_str() {
                Some("string") => Value::from(&*text),
                _ => serde_json::from_str(&text).unwrap_or_default(),
            };
            self.value(spec, &value, &name)?;
        }
        if values("alt") == ["media"] {
            require(self.spec["supportsMediaDownload"] == true, "the method has no media")?;
        }
        values("fields")
            .iter()
            .flat_map(|mask| mask_paths(mask))
            .try_for_each(|path| self.reply_field(&path))
    }

    fn value(&self, schema: &'a Value, value: &Value, at: &str) -> Verdict {
        require(schema.is_object(), format!("there is no field {at}"))?;
        require(schema["deprecated"] != true, format!("{at} is deprecated"))?;
        // Marked read-only, though the description of `Permission.type` says that it must be given.
        require(
            schema["readOnly"] != true || at == "body.emailAddress",
            format!("{at} is read-only"),
        )?;
        let schema = self.resolve(schema);
        if let Some(choices) = schema["enum"].as_array() {
            require(choices.contains(value), format!("{at} cannot be {value}"))?;
        }
        match (schema["type"].as_str().unwrap(), value) {
            ("object", Value::Object(fields)) => fields.iter().try_for_each(|(name, value)| {
                let field =
                    schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                self.value(field, value, &format!("{at}.{name}"))
            }),
            ("array", Value::Array(items)) => {
                items.iter().try_for_each(|item| self.value(&schema["items"], item, at))
            }
            ("integer", Value::Number(number)) if number.is_i64() => {
                let bound = |name| schema[name].as_str().map(|text| text.parse::<i64>().unwrap());
                let range =
                    bound("minimum").unwrap_or(i64::MIN)..=bound("maximum").unwrap_or(i64::MAX);
                require(
                    range.contains(&number.as_i64().unwrap()),
                    format!("{at} cannot be {value}"),
                )
            }
            ("any", _)
            | ("string", Value::String(_))
            | ("boolean", Value::Bool(_))
            | ("number", Value::Number(_)) => Ok(()),
            (kind, _) => Err(format!("{at} is no {kind}")),
        }
    }
}

/// `a,b(c,d)` is `a`, `b.c` and `b.d`.
fn mask_paths(mask: &str) -> Vec<String> {
    let (mut open, mut paths) = (Vec::new(), Vec::new());
    for piece in mask.split_inclusive([',', '(', ')']) {
        let name = piece.trim_end_matches([',', '(', ')']);
        if piece.ends_with('(') {
            open.push(name);
        } else if !name.is_empty() {
            paths.push([&open[..], &[name]].concat().join("."));
        }
        if piece.ends_with(')') {
            open.pop().expect("a bracket closes nothing");
        }
    }
    assert!(open.is_empty(), "{mask} leaves a bracket open");
    paths
}
