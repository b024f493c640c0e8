//! From a provider's reply to a tool's content.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::ProviderReply;
use crate::{
    Tool,
    tables::Kind,
    wiring::{HttpTool, Page},
};

const MAX_MESSAGE_BYTES: usize = 2_000;

pub(super) fn shaped(tool: Tool<'_>, http: &HttpTool, reply: &ProviderReply) -> Value {
    let mut content = reply.content(http.reply_is_text);
    let cursor = http.page.as_ref().map(|page| next_cursor(tool, page, reply, &content));
    if !http.select.is_empty() && !reply.body.is_empty() {
        select(&mut content, &http.select.iter().map(String::as_str).collect::<Vec<&str>>());
    }
    if let Some(cursor) = cursor {
        if !content.is_object() {
            content = Value::from_iter([("items", content)]);
        }
        content["next_cursor"] = cursor;
    }
    content
}

impl ProviderReply {
    pub fn content(&self, is_text: bool) -> Value {
        let media_type = self.header("content-type").unwrap_or_default();
        let Ok(text) = str::from_utf8(&self.body) else {
            return json!({ "content_type": media_type, "size": self.body.len(), "base64": STANDARD.encode(&self.body) });
        };
        if is_text {
            return text.into();
        }
        if text.is_empty() {
            return json!({ "status": self.status.as_u16() });
        }
        let media_type = media_type.to_ascii_lowercase();
        let json = text.trim_start_matches('\u{feff}');
        let parsed = if media_type.contains("ndjson") || media_type.contains("jsonl") {
            serde_json::Deserializer::from_str(json)
                .into_iter::<Value>()
                .collect::<Result<Value, _>>()
                .ok()
        } else if media_type.contains("json") || media_type.is_empty() {
            serde_json::from_str(json).ok()
        } else {
            None
        };
        parsed.unwrap_or_else(|| text.into())
    }
}

/// The value at a dotted path. A key that itself has dots, such as `@odata.nextLink`, comes first.
pub(crate) fn field<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.get(path).or_else(|| path.split('.').try_fold(value, |value, key| value.get(key)))
}

fn select(value: &mut Value, paths: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| select(item, paths)),
        Value::Object(members) => members.retain(|key, member| {
            if paths.contains(&key.as_str()) {
                return true;
            }
            let inside =
                paths.iter().filter_map(|path| path.strip_prefix(key.as_str())?.strip_prefix('.'));
            let inside: Vec<&str> = inside.collect();
            !inside.is_empty() && {
                select(member, &inside);
                true
            }
        }),
        _ => {}
    }
}

/// It has the type of the argument that takes it back.
fn next_cursor(tool: Tool<'_>, page: &Page, reply: &ProviderReply, content: &Value) -> Value {
    let token = match page.next.as_deref().map(|next| field(content, next)) {
        Some(Some(Value::String(text))) if text.contains("://") => {
            parameter(text, &page.token).or(Some(text.clone()))
        }
        Some(Some(Value::String(text))) => Some(text.clone()),
        Some(Some(Value::Number(number))) => Some(number.to_string()),
        Some(_) => None,
        None => next_link(reply).and_then(|link| parameter(link, &page.token)),
    };
    let Some(token) = token.filter(|token| !token.is_empty()) else { return Value::Null };
    let kind = tool
        .argument(&page.argument)
        .map(|argument| tool.tables().resolve(argument.property.schema).kind);
    match (kind, token.parse::<i64>()) {
        (Some(Kind::Integer | Kind::Number), Ok(number)) => number.into(),
        _ => token.into(),
    }
}

fn next_link(reply: &ProviderReply) -> Option<&str> {
    let headers =
        reply.headers.get_all("link").into_iter().filter_map(|header| header.to_str().ok());
    let mut links =
        headers.flat_map(|header| header.split('<').filter_map(|link| link.split_once('>')));
    let is_next = |attributes: &str| {
        let mut relations =
            attributes.split([';', ',']).filter_map(|part| part.trim().strip_prefix("rel="));
        relations.any(|names| {
            names.trim_matches('"').split(' ').any(|name| name.eq_ignore_ascii_case("next"))
        })
    };
    links.find(|(_, attributes)| is_next(attributes)).map(|(url, _)| url)
}

/// Only the token is taken from a link, so a reply never chooses the next request's address.
fn parameter(link: &str, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(link.split_once('?')?.1.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// What the provider says went wrong, from where providers usually put it.
pub(super) fn error_message(reply: &ProviderReply) -> String {
    let content = serde_json::from_slice::<Value>(&reply.body).unwrap_or_default();
    let text_at = |path: &str| field(&content, path)?.as_str();
    let places =
        ["error.message", "message", "error_description", "msg", "detail", "error", "title"];
    let Some(message) = places.into_iter().find_map(text_at) else {
        return String::from_utf8_lossy(&reply.body).trim().to_owned();
    };
    let details = ["errors", "details", "hint"].into_iter().filter_map(|key| content.get(key));
    let details = details.filter(|detail| !detail.is_null()).map(|detail| format!(" {detail}"));
    format!("{message}{}", details.collect::<String>())
}

pub(crate) fn brief(mut message: String) -> String {
    if message.len() > MAX_MESSAGE_BYTES {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        message.push('…');
    }
    message
}
