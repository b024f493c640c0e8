//! Doc comments from descriptions.

use proc_macro2::TokenStream;
use quote::quote;

use crate::markdown::fenced;

/// A description that could be read as Markdown goes in a `text` fence, where it is no doctest,
/// link, list or HTML to rustdoc and clippy.
pub(super) fn doc(description: &str) -> TokenStream {
    let text: String =
        description.replace('\t', "    ").chars().filter(|c| is_printable(*c)).collect();
    let is_prose = text.starts_with(char::is_alphabetic)
        && !text.contains(['\n', '`', '[', '<', '*', '\\'])
        && !text.contains("://");
    let text = if is_prose { text } else { fenced(&text) };
    let lines = text.lines().map(|line| format!(" {line}").trim_end().to_owned());
    quote! { #(#[doc = #lines])* }
}

/// The description, or else a sentence that names the item.
pub(super) fn doc_or(description: &str, noun: &str, name: &str) -> TokenStream {
    let is_simple = !name.is_empty() && name.chars().all(|c| c.is_ascii_graphic() && c != '`');
    if !description.is_empty() {
        doc(description)
    } else if is_simple {
        let line = format!(" The {noun} `{name}`.");
        quote! { #[doc = #line] }
    } else {
        doc(&format!("The {noun} {name:?}."))
    }
}

/// rustc refuses a comment that changes the direction of text, or that holds a bare carriage return.
fn is_printable(c: char) -> bool {
    c == '\n' || !(c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
}
