//! The integration tests, in one binary so that they are linked once.

mod commands;
mod docs;
mod ollama_client;
mod ollama_example;
mod ollama_live;
mod support;
mod user_crate;
