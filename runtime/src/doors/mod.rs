//! The ways in which callers on other processes reach an executor. None has checks of its own.

#[cfg(feature = "mcp-server")]
mod body;
#[cfg(feature = "mcp-server")]
mod guard;
#[cfg(feature = "mcp-server")]
pub(crate) mod mcp;
#[cfg(feature = "pipe")]
pub(crate) mod pipe;
#[cfg(feature = "rest")]
pub(crate) mod rest;
#[cfg(feature = "mcp-server")]
mod served;
