//! Compiles a tooldef definition file into Rust, a system prompt, schemas and a tool reference.
//!
//! A build script needs one call:
//!
//! ```no_run
//! tooldef_codegen::build("definitions/tools.toml");
//! ```
//!
//! [`Definitions`] reads a file at run time.

mod build_script;
mod definitions;
mod diagnostic;
mod diff;
mod format;
mod from_caller;
mod glob;
pub mod import;
mod imports;
mod json_types;
#[doc(hidden)]
pub mod limits;
mod load;
mod lower;
mod markdown;
mod names;
mod outputs;
mod patch;
mod prompt_budget;
mod render;
mod rust;
mod schema_defs;
mod shape;
mod source;
mod syntax;

pub use build_script::{Build, build};
pub use definitions::Definitions;
pub use diagnostic::Diagnostics;
#[doc(hidden)]
pub use diff::Comparison;
pub use diff::{Change, ChangeKind, Diff, diff};
pub use format::definition_schema;
pub use outputs::Outputs;
#[doc(hidden)]
pub use schema_defs::json_schema_defs;
