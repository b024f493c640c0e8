//! Compiles the shipped definitions.

fn main() {
    tooldef_codegen::Build::new("definitions/tools.toml").mirror("generated").run();
}
