//! The integration tests, in one binary so that they are linked once.

mod commands;
mod docs;
mod import_command;
mod import_corpus;
mod ollama_client;
mod ollama_example;
mod ollama_live;
mod schema_suite;
mod support;
mod user_crate;
