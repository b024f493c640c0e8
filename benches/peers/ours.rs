//! tooldef's side: every tool's reader, writer and schema is used, so all of it is compiled.

use tooldef_runtime::{Policy, Refusal};

tooldef_runtime::include_tools!();

pub fn read(name: &str, arguments: &str, policy: &Policy) -> Result<Call, Refusal> {
    Call::from_json(name, arguments, policy)
}

pub fn write(call: &Call) -> Option<String> {
    serde_json::to_string(call).ok()
}
