//! What is written from a catalog: the prompt, the grammar, schemas and exports.

pub(crate) mod export;
mod fingerprint;
pub(crate) mod grammar;
pub(crate) mod json_schema;
mod openapi;
mod prompt;
mod relevance;
#[cfg(any(feature = "agent", feature = "pipe"))]
pub(crate) mod results;
mod tokens;

pub use export::{Export, ExportOptions, Loss, Outcome, Target};
pub use prompt::PromptOptions;
pub use tokens::estimate_tokens;
