//! Limits on a definition file. Past one, reading stops with an error that names it.

/// The most bytes in one definition file or template.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// The most files in one catalog, includes and all.
pub const MAX_FILES: usize = 256;

/// How deep tables and lists may nest.
pub const MAX_DEPTH: usize = 64;

/// The most that YAML aliases may add to one file, in bytes of memory.
pub const MAX_ALIAS_BYTES: usize = 64 << 20;

/// How many names and unions a type may pass through before it reaches a type with a shape.
pub const MAX_TYPE_INDIRECTION: usize = 16;

/// The most instructions that a template may run for one piece, beside 100 for each argument.
pub const MAX_TEMPLATE_STEPS: u64 = 1_000_000;

/// The most files that an imported description may refer to.
pub const MAX_IMPORT_FILES: usize = 10_000;

/// The most bytes in the input of an import, with the files that it refers to.
pub const MAX_IMPORT_BYTES: usize = 32 << 20;

/// The most schemas that one imported schema may refer to.
pub const MAX_IMPORT_TARGETS: usize = 10_000;

/// How many references and combinations an imported schema may pass through for one value.
pub const MAX_IMPORT_INDIRECTION: usize = 128;

/// The most JSON values that an import may copy in all, as it writes references out.
pub const MAX_IMPORT_COPIES: usize = 5_000_000;
