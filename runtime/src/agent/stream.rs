//! Picks out of a reply, as it arrives, the text that is surely meant for the user.

/// From any of these on, the text may be a call or a thought, and waits for the parser.
const MARKERS: [&str; 6] =
    ["<tool_call>", "[TOOL_CALLS]", "<|", "<function=", "<think>", "</think>"];
/// How much is read again for each piece before the reply is left to the parser.
const MAX_PENDING: usize = 512;

#[derive(Default)]
pub(super) struct Visible {
    state: State,
    pending: String,
    /// White space that is shown only if more follows, since the parser trims.
    blank: String,
    shown: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Start,
    Prose,
    /// Inside the string of `{"answer": "`.
    Answer,
    Held,
}

impl Visible {
    /// The text that `piece` makes safe to show.
    pub fn feed(&mut self, piece: &str) -> &str {
        let before = self.shown.len();
        if self.state != State::Held {
            self.pending += piece;
        }
        if self.state == State::Start {
            self.start();
        }
        let ready = match self.state {
            State::Prose => self.prose(),
            State::Answer => self.answer(),
            State::Start | State::Held => String::new(),
        };
        for character in ready.chars() {
            if !character.is_whitespace() {
                self.shown.extend(self.blank.drain(..).chain([character]));
            } else if !self.shown.is_empty() {
                self.blank.push(character);
            }
        }
        if self.pending.len() > MAX_PENDING {
            self.state = State::Held;
        }
        &self.shown[before..]
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    /// What is left to show of the reply's parsed text.
    pub fn rest(&self, text: &str) -> String {
        match text.strip_prefix(&self.shown) {
            Some(rest) => rest.to_owned(),
            None if text.is_empty() => String::new(),
            None => format!("\n{text}"),
        }
    }

    fn start(&mut self) {
        let mut rest = self.pending.trim_start();
        if !rest.starts_with('{') {
            // A first word may turn out to be the name in a call written as Python.
            let after_word =
                rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c));
            if rest.starts_with(['[', '`']) || after_word.starts_with('(') {
                self.state = State::Held;
            } else if !after_word.is_empty() {
                self.state = State::Prose;
            }
            return;
        }
        for token in ["{", "\"answer\"", ":", "\""] {
            rest = rest.trim_start();
            match rest.strip_prefix(token) {
                Some(after) => rest = after,
                None if token.starts_with(rest) => return,
                None => return self.state = State::Held,
            }
        }
        (self.pending, self.state) = (rest.to_owned(), State::Answer);
    }

    fn prose(&mut self) -> String {
        for (at, _) in self.pending.match_indices(['<', '[']) {
            let rest = &self.pending[at..];
            if MARKERS.iter().any(|marker| rest.starts_with(marker)) {
                self.state = State::Held;
            } else if !MARKERS.iter().any(|marker| marker.starts_with(rest)) {
                continue;
            }
            return self.pending.drain(..at).collect();
        }
        std::mem::take(&mut self.pending)
    }

    fn answer(&mut self) -> String {
        let (mut text, mut rest) = (String::new(), self.pending.as_str());
        loop {
            let (plain, special) = rest.split_at(rest.find(['"', '\\']).unwrap_or(rest.len()));
            text += plain;
            rest = special;
            if rest.starts_with('"') {
                self.state = State::Held;
                break;
            }
            // An escape is `\n`, `\u00e9` or a surrogate pair. One that is not whole yet waits.
            let escape = [2, 6, 12].into_iter().find_map(|length| {
                let quoted = format!("\"{}\"", rest.get(..length)?);
                Some((length, serde_json::from_str::<String>(&quoted).ok()?))
            });
            let Some((length, character)) = escape else { break };
            text += &character;
            rest = &rest[length..];
        }
        self.pending = rest.to_owned();
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_text_is_shown_wherever_pieces_end() {
        for (reply, expected) in [
            (r#" { "answer" : " a\n\"é\u00e9\ud83d\ude00\\ " }"#, "a\n\"éé😀\\"),
            (r#"{"name": "a", "arguments": {"answer": "b"}}"#, ""),
            ("If a < b [1], look.\n<tool_call>{}</tool_call> more", "If a < b [1], look."),
            ("read_file(path='a')", ""),
            ("<think>hm</think> yes", ""),
        ] {
            let mut visible = Visible::default();
            let pieces = reply.chars().map(|c| visible.feed(&c.to_string()).to_owned());
            assert_eq!(pieces.collect::<String>(), expected);
            assert_eq!(Visible::default().feed(reply), expected);
        }
    }
}
