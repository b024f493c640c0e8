//! The examples in the README and the docs.
//!
//! Each page runs in a folder of its own. A block whose first line is a comment with a path is
//! written to that path. A `console` block's commands must print what it shows, where a line of
//! `...` stands for any lines. A `console ollama` block needs a real model.

use std::{fs, path::Path, process::Command};

use tooldef_codegen::Definitions;

use crate::support::{Folder, Run, scratch_crate::WORKSPACE};

fn pages() -> Vec<(String, String)> {
    let docs =
        fs::read_dir(Path::new(WORKSPACE).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain([Path::new(WORKSPACE).join("README.md")]);
    let markdown = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    markdown.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

/// Each fenced block's language and text.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

pub fn named_path(block: &str) -> Option<&str> {
    let first = block.lines().next()?.trim_start_matches('{');
    let comment = first.strip_prefix("# ").or(first.strip_prefix("// "))?;
    Some(comment.trim_end_matches(" #}")).filter(|path| path.contains('.') && !path.contains(' '))
}

fn shows(expected: &[&str], actual: &[&str]) -> bool {
    match expected {
        [] => actual.is_empty(),
        ["...", rest @ ..] => (0..=actual.len()).any(|skipped| shows(rest, &actual[skipped..])),
        [line, rest @ ..] => actual.first() == Some(line) && shows(rest, &actual[1..]),
    }
}

fn run_session(page: &str, session: &str, folder: &Folder) {
    let binaries = Path::new(env!("CARGO_BIN_EXE_tooldef")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for step in format!("\n{session}").split("\n$ ").skip(1) {
        let lines: Vec<&str> = step.lines().collect();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("exec 2>&1; {}", lines[0])])
            .env("PATH", &path)
            .env("TOOLDEF_MODEL", "smol")
            .env("TOOLDEF_DATABASE_URL", folder.database_url())
            .env("XDG_DATA_HOME", folder.path().join("data"))
            .current_dir(folder.path());
        let printed = Run::of(&mut shell, b"").ok();
        assert!(
            shows(&lines[1..], &printed.lines().collect::<Vec<_>>()),
            "{page}: `{}` printed:\n{printed}",
            lines[0]
        );
    }
}

/// Returns how many sessions it ran.
fn run_page(page: &str, text: &str, folder: &Folder, languages: &[&str]) -> usize {
    let mut sessions = 0;
    for (language, block) in blocks(text) {
        if let Some(path) = named_path(block) {
            folder.write(path, format!("{block}\n"));
        } else if languages.contains(&language) {
            run_session(page, block, folder);
            sessions += 1;
        }
    }
    sessions
}

#[test]
fn definitions_pass_and_commands_print_what_is_shown() {
    let (mut definitions, mut sessions) = (0, 0);
    for (page, text) in pages() {
        let folder = Folder::empty();
        sessions += run_page(&page, &text, &folder, &["console"]);
        for (language, block) in
            blocks(&text).filter(|(language, _)| ["toml", "yaml"].contains(language))
        {
            if !block.lines().next().unwrap().contains("Cargo.toml") {
                let path = named_path(block)
                    .map_or(format!("definitions/example.{language}"), str::to_owned);
                let read = Definitions::parse(folder.path().join(path), block);
                assert!(
                    read.as_ref().is_ok_and(|read| read.warnings().is_empty()),
                    "{page}: {read:?}"
                );
                definitions += 1;
            }
        }
    }
    assert!(definitions > 0 && sessions > 0);
}

#[test]
#[ignore = "needs Ollama"]
fn the_tutorial_ends_in_a_working_agent() {
    crate::ollama_live::client();
    let folder = Folder::empty();
    run_page(
        "tutorial.md",
        include_str!("../../docs/tutorial.md"),
        &folder,
        &["console", "console ollama"],
    );
}

#[test]
fn links_lead_to_files() {
    for (page, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| {
            target.ends_with(".md") || target.ends_with(".png") || target.ends_with(".svg")
        }) {
            assert!(Path::new(&page).with_file_name(target).exists(), "{page} links to {target}");
        }
    }
}
