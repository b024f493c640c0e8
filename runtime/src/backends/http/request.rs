//! From a call's arguments to its request.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value};

use super::body::encode;
use crate::{
    call::ToolError,
    catalog::{
        settings::{HttpTool, Joined, Place, SendAs, Sent},
        template::{Piece, Slot, pieces},
    },
    executor::{Context, no_such_argument, provider::ProviderRequest},
    limits::MAX_BRACKETED_NAME_BYTES,
    schema::json::shorten,
    services::network::{path_segment, query_parameter},
    services::root::Root,
};

pub(super) type Pairs = Vec<(String, String)>;

pub(super) fn build(
    context: &Context,
    http: &HttpTool,
    arguments: Value,
    root: &Root,
) -> Result<ProviderRequest, ToolError> {
    let (tool, settings) = (context.tool(), context.tool().settings());
    let Value::Object(mut values) = arguments else {
        return Err(ToolError::invalid("The arguments are no object."));
    };
    let undeclared: Vec<String> =
        values.keys().filter(|name| tool.argument(name).is_none()).cloned().collect();
    if let Some(name) = undeclared.iter().find(|name| context.fixed().contains_key(*name)) {
        return Err(no_such_argument(name));
    }
    values.extend(context.fixed().clone());

    let mut request = ProviderRequest::new(http.method, path(&http.path, &values)?);
    if let Some(page) = http.page.as_ref().filter(|page| !page.with.is_empty())
        && let Some(Value::String(cursor)) = values.get_mut(&page.argument)
        && let Some(end) = cursor.find('&')
    {
        let others = cursor.split_off(end);
        request.query.extend(
            page.with
                .iter()
                .filter_map(|name| Some((name.clone(), query_parameter(&others, name)?))),
        );
    }
    let hints = settings.hints;
    request.is_repeatable =
        hints.idempotent.unwrap_or(request.is_repeatable || hints.read_only == Some(true));
    request.query.extend(
        http.query.iter().filter_map(|(name, parts)| Some((name.clone(), joined(parts, &values)?))),
    );
    let filled = |(name, template): &(String, String)| {
        Some((name.clone(), text(template, &values, str::to_owned)?))
    };
    request.headers.extend(http.headers.iter().filter_map(filled));

    let provider = context.provider()?.1;
    let is_in_query = |name: &str| {
        http.query.iter().any(|(own, _)| own == name) || provider.query.contains_key(name)
    };
    let is_taken = |name: &str, place: Place| {
        place == Place::Query && is_in_query(name)
            || http.sent.iter().filter(|sent| sent.place == place).any(|sent| {
                let is_deep = sent.send_as == Some(SendAs::DeepObject);
                let rest = name.strip_prefix(&sent.name);
                rest.is_some_and(|rest| rest.is_empty() || is_deep && rest.starts_with('['))
            })
    };
    let mut fields = Map::new();
    let others: Vec<Sent> =
        undeclared.iter().map(|name| Sent::plain(name, name, http.usual_place())).collect();
    let declared = http.sent.iter().map(|sent| (sent, true));
    for (sent, is_declared) in declared.chain(others.iter().map(|sent| (sent, false))) {
        let (argument, name, place) = (&sent.argument, &sent.name, sent.place);
        let Some(value) = values.get(argument) else { continue };
        if !is_declared && is_taken(name, place) {
            return Err(no_such_argument(name));
        }
        match (place, value) {
            (Place::Body, _) => drop(fields.insert(name.clone(), value.clone())),
            (_, Value::Null) => {}
            (Place::Header, _) if sent.send_as.is_some() => {
                request.headers.push((name.clone(), value.to_string()));
            }
            (Place::Query, _) if sent.send_as == Some(SendAs::Json) => {
                request.query.push((name.clone(), value.to_string()));
            }
            (Place::Query, _) if sent.send_as.is_some() => {
                let pairs = bracketed(argument, name, value)?;
                let is_another = |key: &String| {
                    let mut sent = http.sent.iter().filter(|sent| sent.place == place);
                    is_in_query(key) || key != name && sent.any(|sent| sent.name == *key)
                };
                if let Some((key, _)) = pairs.iter().find(|(key, _)| is_another(key)) {
                    return Err(refused_key(argument, key));
                }
                request.query.extend(pairs);
            }
            (Place::Header, _) => request.headers.push((name.clone(), plain(value))),
            (Place::Query, _) => {
                let mut keys = value.as_object().into_iter().flat_map(Map::keys);
                if let Some(key) = keys.find(|key| is_taken(key, place) && *key != name) {
                    return Err(refused_key(argument, key));
                }
                request.query.extend(parameters(name, value, sent.separator.as_deref()));
            }
        }
    }
    let takes_fields = !fields.is_empty()
        || !http.has_optional_body && http.sent.iter().any(|sent| sent.place == Place::Body);
    let body = match &http.body {
        Some(template) => body(template, &values).or_else(|| {
            (template.is_object() && !http.has_optional_body).then(|| Map::new().into())
        }),
        None => takes_fields.then(|| fields.into()),
    };
    request.body = body.map(|body| encode(http, &body, root)).transpose()?;
    Ok(request)
}

/// A value as text. An array's items are joined with commas.
fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<String>>().join(","),
        other => other.to_string(),
    }
}

fn slot_text(slot: Slot<'_>, values: &Map<String, Value>) -> Option<String> {
    let text = plain(values.get(slot.name).filter(|value| !value.is_null())?);
    Some(if slot.filter.is_some() { STANDARD.encode(text) } else { text })
}

/// `None` if an argument that it names is absent.
fn text(
    template: &str,
    values: &Map<String, Value>,
    escape: impl Fn(&str) -> String,
) -> Option<String> {
    let fill = |piece| match piece {
        Piece::Text(text) => Some(text.to_owned()),
        Piece::Slot(slot) => Some(escape(&slot_text(slot, values)?)),
    };
    pieces(template).into_iter().map(fill).collect()
}

fn joined(Joined { parts, join, escape }: &Joined, values: &Map<String, Value>) -> Option<String> {
    let is_special = |c: char| escape.contains(c) || c == '\\' && !escape.is_empty();
    let escaped = |text: &str| {
        text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
    };
    let parts: Vec<String> = parts.iter().filter_map(|part| text(part, values, escaped)).collect();
    (!parts.is_empty()).then(|| parts.join(join))
}

fn path(template: &str, values: &Map<String, Value>) -> Result<String, ToolError> {
    let fill = |piece| match piece {
        Piece::Text(text) => Ok(text.to_owned()),
        Piece::Slot(slot) => {
            let text = slot_text(slot, values).unwrap_or_default();
            match slot.keeps_slashes {
                true => segments(slot.name, &text),
                false => path_segment(slot.name, &text),
            }
        }
    };
    pieces(template).into_iter().map(fill).collect()
}

fn segments(argument: &str, text: &str) -> Result<String, ToolError> {
    let steps = text.strip_prefix('/').unwrap_or(text).split_terminator('/');
    let path = steps
        .map(|step| path_segment(argument, step))
        .collect::<Result<Vec<String>, ToolError>>()?
        .join("/");
    Ok(if text.ends_with('/') && !path.is_empty() { path + "/" } else { path })
}

fn refused_key(argument: &str, key: &str) -> ToolError {
    ToolError::invalid(format!("`{argument}` cannot have the key `{}`.", shorten(key)))
        .argument(argument)
}

/// `a[b][0][c]=1`, for each value that is neither null nor a container.
pub(super) fn bracketed(argument: &str, name: &str, value: &Value) -> Result<Pairs, ToolError> {
    let mut pairs = Pairs::new();
    match value {
        Value::Null => {}
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                pairs.extend(bracketed(argument, &format!("{name}[{index}]"), item)?);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                // Brackets have no escape, so such a key would name another parameter.
                if key.is_empty() || key.contains(['[', ']']) {
                    return Err(refused_key(argument, key));
                }
                let name = format!("{name}[{key}]");
                if name.len() > MAX_BRACKETED_NAME_BYTES {
                    return Err(refused_key(argument, key));
                }
                pairs.extend(bracketed(argument, &name, member)?);
            }
        }
        _ => pairs.push((name.to_owned(), plain(value))),
    }
    Ok(pairs)
}

pub(super) fn parameters(name: &str, value: &Value, separator: Option<&str>) -> Pairs {
    let pair = |text: String| (name.to_owned(), text);
    match (value, separator) {
        (Value::Null, _) => Vec::new(),
        (Value::Array(items), Some(separator)) if !items.is_empty() => {
            vec![pair(items.iter().map(plain).collect::<Vec<String>>().join(separator))]
        }
        (Value::Array(items), _) => items.iter().map(plain).map(pair).collect(),
        (Value::Object(members), _) => {
            let member = |(key, value): (&String, &Value)| match value {
                Value::Object(_) => vec![(key.clone(), value.to_string())],
                _ => parameters(key, value, None),
            };
            members.iter().flat_map(member).collect()
        }
        _ => vec![pair(plain(value))],
    }
}

fn body(template: &Value, values: &Map<String, Value>) -> Option<Value> {
    match template {
        Value::String(template) => match pieces(template).as_slice() {
            [Piece::Slot(Slot { name, filter: None, .. })] => values.get(*name).cloned(),
            _ => text(template, values, str::to_owned).map(Value::from),
        },
        Value::Array(items) if !items.is_empty() => {
            let kept: Vec<Value> = items.iter().filter_map(|item| body(item, values)).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Object(members) if !members.is_empty() => {
            let kept = members
                .iter()
                .filter_map(|(key, member)| Some((key.clone(), body(member, values)?)));
            Some(kept.collect::<Map<String, Value>>())
                .filter(|kept| !kept.is_empty())
                .map(Value::from)
        }
        literal => Some(literal.clone()),
    }
}
