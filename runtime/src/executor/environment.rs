//! `${NAME}` in a definition file, read at run time so that no secret is compiled in.

use crate::ToolError;

/// The text with each variable's value in its place. An error names a variable, never a value.
pub(crate) fn expand(text: &str) -> Result<String, ToolError> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        rest = match after.split_once('}').filter(|(name, _)| is_name(name)) {
            Some((name, after)) => {
                expanded += &variable(name)?;
                after
            }
            None => {
                expanded += "${";
                after
            }
        };
    }
    Ok(expanded + rest)
}

pub(crate) fn variable(name: &str) -> Result<String, ToolError> {
    std::env::var(name).map_err(|_| {
        ToolError::internal(format!(
            "The environment variable {name} is not set. Set it, and try again."
        ))
    })
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_are_replaced() {
        assert_eq!(
            expand("a ${CARGO_PKG_NAME}/$x ${1 + 1} ${").unwrap(),
            "a tooldef-runtime/$x ${1 + 1} ${"
        );
        assert!(
            expand("${TOOLDEF_NEVER_SET}")
                .unwrap_err()
                .message
                .contains("TOOLDEF_NEVER_SET is not set")
        );
    }
}
