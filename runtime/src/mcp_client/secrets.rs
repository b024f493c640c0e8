//! Fills in a server's variables, and keeps their values out of errors.

use std::{cmp::Reverse, collections::BTreeMap};

use reqwest::Url;
use serde_json::Value;

use crate::{ToolError, executor::environment::expand, wiring::Server};

/// A shorter value, such as `1`, is no secret, and hiding it would garble messages.
const MIN_SECRET_BYTES: usize = 4;
const HIDDEN: &str = "[hidden]";

/// Texts to hide, longest first.
#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// The server with each `${NAME}` replaced.
    pub fn expand(server: &Server) -> Result<(Server, Self), ToolError> {
        let mut secrets = Self::default();
        let server = match server {
            Server::Stdio { command, env, cwd } => Server::Stdio {
                command: command.iter().map(|word| secrets.text(word)).collect::<Result<_, _>>()?,
                env: secrets.table(env)?,
                cwd: cwd.as_deref().map(|cwd| secrets.text(cwd)).transpose()?,
            },
            Server::Http { url: written, headers } => {
                let url = secrets.text(written)?;
                // Errors quote the address percent-encoded, in which a value may look different.
                if let Ok(parsed) = Url::parse(&url)
                    && url != *written
                {
                    secrets.add(parsed.query().unwrap_or_default());
                    secrets.add(parsed.password().unwrap_or_default());
                    if parsed.path().contains('%') {
                        secrets.add(parsed.path());
                    }
                }
                Server::Http { url, headers: secrets.table(headers)? }
            }
        };
        secrets.0.sort_by_key(|secret| Reverse(secret.len()));
        Ok((server, secrets))
    }

    pub fn scrub(&self, text: &str) -> String {
        let mut scrubbed = String::with_capacity(text.len());
        let mut hidden_until = 0;
        // Secrets may overlap, so each position is tried, also inside one that is being hidden.
        for (at, character) in text.char_indices() {
            let found = self.0.iter().find(|secret| text[at..].starts_with(secret.as_str()));
            if at >= hidden_until {
                match found {
                    Some(_) => scrubbed.push_str(HIDDEN),
                    None => scrubbed.push(character),
                }
            }
            hidden_until = hidden_until.max(at + found.map_or(0, String::len));
        }
        scrubbed
    }

    fn text(&mut self, text: &str) -> Result<String, ToolError> {
        for (name, _) in text.split("${").skip(1).filter_map(|rest| rest.split_once('}')) {
            if let Ok(value) = expand(&format!("${{{name}}}")) {
                self.add(&value);
            }
        }
        expand(text)
    }

    fn table(
        &mut self,
        table: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>, ToolError> {
        let mut expanded = BTreeMap::new();
        for (key, text) in table {
            let value = self.text(text)?;
            self.add(&value);
            self.add(value.strip_prefix("Bearer ").unwrap_or_default());
            expanded.insert(key.clone(), value);
        }
        Ok(expanded)
    }

    fn add(&mut self, value: &str) {
        let value = value.trim();
        if value.len() >= MIN_SECRET_BYTES {
            let quoted = Value::from(value).to_string();
            self.0.extend([value.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
            self.0.dedup();
        }
    }
}
