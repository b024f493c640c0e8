//! The `tooldef` command.

fn main() -> std::process::ExitCode {
    tooldef::run_cli()
}
