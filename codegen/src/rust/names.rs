//! Rust identifiers for names that may hold anything.

use std::collections::HashMap;

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};

/// Names that generated code uses itself, or that would hide the prelude from its importer.
const RESERVED_TYPES: &str = "AsMut AsRef Box CATALOG Call Capability Clone Copy D Default Drop Eq Err Extend Fn \
    FnMut FnOnce From Future Handlers Into IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd Result S \
    Self Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec \
    AsyncFn AsyncFnMut AsyncFnOnce DoubleEndedIterator ExactSizeIterator FromIterator IntoFuture";

/// Hands out identifiers that differ from each other.
#[derive(Default)]
pub(super) struct Scope {
    /// Each name given out, with the last number tried after it.
    taken: HashMap<String, usize>,
}

impl Scope {
    fn unique(&mut self, wanted: String, separator: &str) -> String {
        let mut name = wanted.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{wanted}{separator}{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }

    pub fn type_name(&mut self, text: &str) -> Ident {
        let name = camel(text);
        let suffix =
            if RESERVED_TYPES.split(' ').any(|reserved| reserved == name) { "Type" } else { "" };
        Ident::new(&self.unique(name + suffix, ""), Span::call_site())
    }

    pub fn variant(&mut self, text: &str) -> Ident {
        let name = Some(camel(text)).filter(|name| name != "Self").unwrap_or("SelfValue".into());
        Ident::new(&self.unique(name, ""), Span::call_site())
    }

    /// Identifiers for fields or methods. One whose name is already Rust's style keeps it, so that
    /// `user_id` stays `user_id` when `userId` is added.
    pub fn fields(&mut self, names: &[&str]) -> Vec<Ident> {
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_cached_key(|index| snake(names[*index]) != names[*index]);
        let mut named: Vec<(usize, Ident)> =
            order.into_iter().map(|index| (index, self.field(names[index]))).collect();
        named.sort_by_key(|(index, _)| *index);
        named.into_iter().map(|(_, ident)| ident).collect()
    }

    pub fn field(&mut self, text: &str) -> Ident {
        let name = match snake(text) {
            name if matches!(name.as_str(), "self" | "super" | "crate") => {
                self.unique(name + "_", "")
            }
            name => self.unique(name, "_"),
        };
        if name == "gen" || syn::parse_str::<Ident>(&name).is_err() {
            return Ident::new_raw(&name, Span::call_site());
        }
        Ident::new(&name, Span::call_site())
    }
}

pub(super) fn camel(text: &str) -> String {
    match words(text).to_upper_camel_case() {
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("N{name}"),
        name => name,
    }
}

fn snake(text: &str) -> String {
    match words(text).to_snake_case() {
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("n{name}"),
        name => name,
    }
}

/// The text as ASCII words, never none. Signs that tell values apart are spelled out.
fn words(text: &str) -> String {
    let spelled = text.char_indices().map(|(at, c)| match c {
        '+' => " plus ".into(),
        '-' if at == 0 && !text.starts_with("--") => " minus ".into(),
        '<' => " less ".into(),
        '>' => " greater ".into(),
        '=' => " equal ".into(),
        '!' if at == 0 => " not ".into(),
        '*' => " star ".into(),
        '#' => " sharp ".into(),
        c if c.is_ascii_alphanumeric() => c.to_string(),
        _ => " ".to_owned(),
    });
    match spelled.collect::<String>() {
        _ if text.is_empty() => "empty".into(),
        blank if blank.trim().is_empty() => "unnamed".into(),
        words => words,
    }
}
