//! How a model that was given the prompt is told its calls' results.

use crate::schema::documents::Style;

/// What a failed call's message follows, where an API has no flag for failure.
pub(crate) const FAILED: &str = "Error: ";
const AFTER_RESULTS: &str = r#"If that is enough, reply with {"answer": "<text>"}."#;

/// One message for each `(tool, result)`. `request` is the user's, where it is known.
pub(crate) fn report<'a>(
    style: Option<Style>,
    results: impl Iterator<Item = (&'a str, impl std::fmt::Display)>,
    request: Option<&str>,
) -> String {
    if style == Some(Style::List) {
        let lines: String = results
            .map(|(_, result)| format!("<tool_response>{result}</tool_response>\n"))
            .collect();
        let request = request.map_or(".".to_owned(), |request| format!(": {request}"));
        return format!("{lines}Use this to go on with my request{request}");
    }
    let parts = results.map(|(tool, result)| format!("Result of {tool}:\n{result}"));
    parts.chain(style.map(|_| AFTER_RESULTS.to_owned())).collect::<Vec<String>>().join("\n\n")
}
