//! The catalog of tools, and the path that every call takes.
//!
//! `tooldef-codegen` compiles a definition file into a [`Catalog`]. A [`Toolset`] is the part of
//! it that one caller is offered: it gives the system prompt and validates calls.

#[cfg(feature = "agent")]
pub mod agent;
mod builtin_signatures;
#[cfg(feature = "executor")]
mod builtins;
mod call;
mod catalog;
mod check;
#[cfg(feature = "integrations")]
pub mod credentials;
mod envelope;
#[cfg(feature = "executor")]
pub mod executor;
mod export;
mod extract;
mod formats;
mod grammar;
mod handler;
#[cfg(feature = "integrations")]
mod http;
mod json;
mod json_schema;
#[doc(hidden)]
pub mod limits;
#[cfg(feature = "mcp-client")]
#[doc(hidden)]
pub mod mcp_client;
#[cfg(feature = "mcp-server")]
pub mod mcp_server;
mod name_index;
mod notation;
#[cfg(feature = "ollama")]
pub mod ollama;
mod openapi;
mod pattern;
mod policy;
mod portable;
mod prompt;
mod providers;
mod raw;
mod relevance;
#[cfg(feature = "rest")]
pub mod rest;
mod routes;
#[cfg(feature = "integrations")]
mod sql;
mod sql_text;
#[cfg(feature = "store")]
pub mod store;
mod suggest;
mod tables;
mod template;
mod tokens;
mod toolset;
mod typed;
mod validate;
mod violation;
mod wiring;

pub use call::{Refusal, ValidCall};
pub use catalog::{Argument, Capability, Catalog, Tool};
pub use check::Repair;
pub use export::{Export, ExportOptions, Loss, Outcome, Target};
pub use extract::Reply;
pub use handler::{Context, ErrorKind, HandlerSet, ToolError, ToolResult};
pub use policy::{CapabilitySet, Decision, Policy};
pub use prompt::{PromptOptions, Style};
pub use serde_json::{self, Value};
pub use tokens::estimate_tokens;
pub use toolset::{Toolset, UnknownName};
pub use typed::Arguments;
pub use violation::{Code, Violation};

/// Includes the code that `tooldef_codegen::build` wrote. Put it in a module of its own.
#[macro_export]
macro_rules! include_tools {
    () => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/tooldef/tools.rs"));
    };
}

/// What generated code and the other tooldef crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::builtin_signatures::{BUILTINS, Builtin, Parameter, Shape};
    pub use crate::check::{Checker, check_default};
    pub use crate::export::mcp_tool;
    pub use crate::formats::Format;
    pub use crate::json::parse as parse_json;
    pub use crate::name_index::name_index;
    pub use crate::notation::Notation;
    pub use crate::pattern::Pattern;
    pub use crate::providers::*;
    pub use crate::raw::{RawSchema, walk as walk_schema};
    pub use crate::routes::*;
    pub use crate::sql_text::{SqlPiece, one_statement};
    pub use crate::suggest::{fold_case, nearest};
    pub use crate::tables::*;
    pub use crate::template::{Setting, Slot, body_templates, settings, slots};
    pub use crate::typed::{ObjectWriter, Read, Reader, deserialize, read_call};
    pub use crate::validate::{call_text, read_call_strict};
    pub use crate::wiring::*;
    pub use serde;
    pub use std::borrow::Cow::Borrowed;
}
