//! What each built-in handler takes, so that the build can check a tool that uses it.
#![allow(missing_docs)]

use crate::tables::{Kind, Presence};

pub struct Builtin {
    pub name: &'static str,
    /// The capability that its effects call for.
    pub capability: Option<&'static str>,
    /// An array is one of strings.
    pub parameters: &'static [(&'static str, Kind, Presence)],
}

const PATH: (&str, Kind, Presence) = ("path", Kind::String, Presence::Required);

pub const BUILTINS: [Builtin; 6] = [
    Builtin {
        name: "list_dir",
        capability: Some("read_files"),
        parameters: &[("path", Kind::String, Presence::Optional)],
    },
    Builtin {
        name: "read_file",
        capability: Some("read_files"),
        parameters: &[
            PATH,
            ("offset", Kind::Integer, Presence::Optional),
            ("limit", Kind::Integer, Presence::Optional),
        ],
    },
    Builtin {
        name: "write_file",
        capability: Some("edit_files"),
        parameters: &[PATH, ("content", Kind::String, Presence::Required)],
    },
    Builtin {
        name: "text_uppercase",
        capability: None,
        parameters: &[("text", Kind::String, Presence::Required)],
    },
    Builtin {
        name: "current_time",
        capability: Some("access_time"),
        parameters: &[("timezone", Kind::String, Presence::Optional)],
    },
    Builtin {
        name: "run_command",
        capability: Some("execute_code"),
        parameters: &[("command", Kind::Array, Presence::Required)],
    },
];
