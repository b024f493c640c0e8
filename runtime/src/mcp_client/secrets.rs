//! Fills in a server's variables, and keeps their values out of errors.

use std::collections::BTreeMap;

use reqwest::Url;

use crate::{
    ToolError,
    executor::{environment::expand, secrets::Secrets},
    wiring::Server,
};

impl Secrets {
    /// The server with each `${NAME}` replaced.
    pub(super) fn expand(server: &Server) -> Result<(Server, Self), ToolError> {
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
        Ok((server, secrets))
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
}
