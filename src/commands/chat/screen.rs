//! Writes the model's text to stdout and all else to stderr, with no control characters.

use std::{
    fmt::Display,
    io::{self, Write},
};

use tooldef_runtime::{ValidCall, agent::Event};

/// The most characters of arguments or of a result in a line of progress.
const EXCERPT: usize = 300;

#[derive(Default)]
pub(super) struct Screen {
    is_mid_line: bool,
    failure: Option<io::Error>,
}

impl Screen {
    pub fn show(&mut self, event: Event<'_>) {
        let line = match event {
            Event::Text(text) => return self.write(&harmless(&text.replace('\r', ""))),
            Event::Call { call, explanation, .. } => {
                let mut arguments = call.arguments.clone();
                if let (Some(arguments), Some(_)) = (arguments.as_object_mut(), explanation) {
                    arguments.shift_remove("explanation");
                }
                let reason = explanation.map(|text| format!("  # {}", excerpt(text)));
                let arguments = excerpt(&arguments.to_string());
                format!("-> {} {arguments}{}", call.name, reason.unwrap_or_default())
            }
            Event::Result(result) => {
                let failed = if result.error.is_some() { " failed" } else { "" };
                format!("<- {}{failed}: {}", excerpt(&result.name), excerpt(&result.text()))
            }
            Event::Notice(notice) => format!("note: {notice}"),
            _ => return,
        };
        self.end_line();
        tell(line);
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_line();
        self.failure.map_or(Ok(()), Err)
    }

    fn end_line(&mut self) {
        if self.is_mid_line {
            self.write("\n");
        }
    }

    fn write(&mut self, text: &str) {
        self.is_mid_line = !text.ends_with('\n');
        let mut stdout = io::stdout().lock();
        if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            self.failure.get_or_insert(error);
        }
    }
}

pub(super) fn note(text: impl Display) {
    tell(format!("note: {text}"));
}

pub(super) fn error(text: impl Display) {
    tell(format!("error: {text}"));
}

pub(super) fn show_for_approval(call: &ValidCall) {
    tell(format!("`{}` needs your approval, with {:#}", call.name, call.arguments));
}

fn tell(line: String) {
    // A closed stderr is no reason to lose the answer.
    writeln!(io::stderr().lock(), "{}", harmless(&line)).ok();
}

fn excerpt(text: &str) -> String {
    let mut characters = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = characters.by_ref().take(EXCERPT).collect();
    if characters.next().is_some() { start + "..." } else { start }
}

/// Spells out what could move the cursor, restyle the terminal or reorder the text.
fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && !matches!(character, '\n' | '\t')) {
            safe.extend(character.escape_unicode());
        } else {
            safe.push(character);
        }
    }
    safe
}
