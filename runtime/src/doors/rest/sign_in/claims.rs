//! From a token's claims to a caller.

use serde_json::Value;

use crate::{catalog::Catalog, executor::Caller, schema::json::field};

const SCOPE_PREFIX: &str = "tooldef:";

pub(super) fn scope_of(capability: &str) -> String {
    format!("{SCOPE_PREFIX}{capability}")
}

#[derive(Clone)]
pub(super) struct Mapping {
    pub user: String,
    pub workspace: String,
    pub default_workspace: Option<String>,
    pub requires_scopes: bool,
}

impl Default for Mapping {
    fn default() -> Self {
        let (user, workspace) = ("sub".into(), "workspace".into());
        Self { user, workspace, default_workspace: None, requires_scopes: false }
    }
}

impl Mapping {
    pub fn caller(&self, claims: &Value, catalog: &Catalog) -> Result<Caller, &'static str> {
        let user = claim(claims, &self.user).and_then(name).ok_or("The token names no user.")?;
        let is_unverified =
            [Value::Bool(false), "false".into()].contains(&claims["email_verified"]);
        if self.user == "email" && is_unverified {
            return Err("The token's email address is not verified.");
        }
        let workspace = match claim(claims, &self.workspace) {
            Some(given) => name(given).ok_or("The token's workspace is not one name.")?,
            None => self.default_workspace.clone().unwrap_or_else(|| format!("user:{user}")),
        };
        let local = Caller::local();
        if user == local.user() && workspace == local.workspace() {
            return Err("The token names the server's own user.");
        }
        let named = |scope| match str::strip_prefix(scope, SCOPE_PREFIX) {
            None => catalog.capability(scope).map(|_| scope),
            prefixed => prefixed,
        };
        let capabilities: Vec<&str> = scopes(claims).filter_map(named).collect();
        let caller = Caller::new(user, workspace);
        Ok(match self.requires_scopes || !capabilities.is_empty() {
            true => caller.limited_to(capabilities.into_iter().collect()),
            false => caller,
        })
    }
}

/// A claim's own name may hold dots, as a URL does. Otherwise they lead into an object.
fn claim<'a>(claims: &'a Value, path: &str) -> Option<&'a Value> {
    field(claims, path).filter(|value| !value.is_null())
}

fn name(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() && !text.contains(char::is_control) => {
            Some(text.clone())
        }
        Value::Number(number) => Some(number.to_string()),
        Value::Array(items) if let [only] = &items[..] => name(only),
        _ => None,
    }
}

/// Issuers differ in the claim's name, and in whether it is text or a list.
fn scopes(claims: &Value) -> impl Iterator<Item = &str> {
    let given = [&claims["scope"], &claims["scp"]].into_iter();
    let texts = given.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    texts.filter_map(Value::as_str).flat_map(str::split_whitespace)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn claims_are_read_in_each_issuers_shape() {
        let claims = json!({
            "https://a.example/team": "lab", "org": { "id": 7 }, "groups": ["a", "b"], "one": ["a"],
            "scope": "openid tooldef:x", "scp": ["y"],
        });
        let read = |path| claim(&claims, path).and_then(name);
        assert_eq!(read("https://a.example/team").as_deref(), Some("lab"));
        assert_eq!(read("org.id").as_deref(), Some("7"));
        assert_eq!((read("one").as_deref(), read("groups"), read("none")), (Some("a"), None, None));
        assert_eq!(scopes(&claims).collect::<Vec<_>>(), ["openid", "tooldef:x", "y"]);
    }
}
