//! Keeps secrets out of what a back end says.

use serde_json::Value;

/// A shorter value, such as `1`, is no secret, and hiding it would garble messages.
const MIN_SECRET_BYTES: usize = 4;
const HIDDEN: &str = "[hidden]";

/// Texts to hide, longest first.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        let quoted = Value::from(value).to_string();
        for form in [value, &quoted[1..quoted.len() - 1]] {
            if value.len() >= MIN_SECRET_BYTES && !self.0.iter().any(|known| known == form) {
                let place = self.0.partition_point(|known| known.len() >= form.len());
                self.0.insert(place, form.to_owned());
            }
        }
    }

    pub fn appear_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret.as_str()))
    }

    pub fn scrub(&self, text: &str) -> String {
        if !self.appear_in(text) {
            return text.to_owned();
        }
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

    #[cfg(feature = "integrations")]
    pub fn scrub_value(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.appear_in(text) => *text = self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_value(item)),
            Value::Object(members) => {
                if members.keys().any(|key| self.appear_in(key)) {
                    let taken = std::mem::take(members).into_iter();
                    members.extend(taken.map(|(key, member)| (self.scrub(&key), member)));
                }
                members.values_mut().for_each(|member| self.scrub_value(member));
            }
            _ => {}
        }
    }
}
