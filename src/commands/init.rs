use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use clap::Args;
use toml_edit::{DocumentMut, InlineTable, value};

use crate::project::{self, DEFAULT_FILE};

/// Start a project: a definition file, and with --rust a crate that compiles it
#[derive(Args)]
#[command(
    after_help = "Examples:\n  tooldef init\n  tooldef init my-agent --rust --path ../tooldef"
)]
pub(crate) struct Init {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,

    /// Also make a Rust crate
    #[arg(long)]
    rust: bool,

    /// Take tooldef's crates from this git repository [default: from the registry]
    #[arg(long, value_name = "URL", requires = "rust", conflicts_with = "path")]
    git: Option<String>,

    /// Take tooldef's crates from this checkout
    #[arg(long, value_name = "DIR", requires = "rust")]
    path: Option<PathBuf>,
}

impl Init {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(file) = project::file_in(&self.dir)? {
            bail!(
                "{} already exists, and nothing was written: choose another folder",
                file.display()
            );
        }
        let rust_tools = if self.rust { include_str!("../starter/rust_tools.toml") } else { "" };
        let mut files =
            vec![(DEFAULT_FILE, include_str!("../starter/tools.toml").to_owned() + rust_tools)];
        if self.rust {
            files.extend([
                ("Cargo.toml", self.manifest()?),
                ("build.rs", include_str!("../starter/build.rs.txt").to_owned()),
                ("src/main.rs", include_str!("../starter/main.rs.txt").to_owned()),
            ]);
        }
        if let Some(path) =
            files.iter().map(|(name, _)| self.dir.join(name)).find(|path| path.exists())
        {
            bail!(
                "{} already exists, and nothing was written: choose another folder, or leave out --rust",
                path.display()
            );
        }
        if self.rust && !self.dir.join(".gitignore").exists() {
            files.push((".gitignore", "/target\n".to_owned()));
        }
        for (name, text) in files {
            let path = self.dir.join(name);
            let written =
                fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            eprintln!("Created {}", path.display());
        }
        eprintln!(
            "Next, in that folder: {}",
            if self.rust { "cargo run -- prompt" } else { "tooldef prompt" }
        );
        Ok(ExitCode::SUCCESS)
    }

    fn manifest(&self) -> Result<String> {
        let mut manifest: DocumentMut = include_str!("../starter/Cargo.toml.txt").parse()?;
        manifest["package"]["name"] = value(package_name(&std::path::absolute(&self.dir)?));
        let crates = [
            ("dependencies", "tooldef", "."),
            ("dependencies", "tooldef-runtime", "runtime"),
            ("build-dependencies", "tooldef-codegen", "codegen"),
        ];
        for (section, name, folder) in crates {
            manifest[section][name] = value(self.source(folder)?);
        }
        Ok(manifest.to_string())
    }

    /// Where the crate in this folder of our repository comes from.
    fn source(&self, folder: &str) -> Result<InlineTable> {
        let (key, place) = match (&self.git, &self.path) {
            (Some(url), _) => ("git", url.clone()),
            (_, Some(checkout)) => {
                let manifest = checkout.join(folder).join("Cargo.toml").canonicalize();
                let manifest = manifest.with_context(|| {
                    format!("--path: {} is not a checkout of tooldef", checkout.display())
                })?;
                ("path", manifest.parent().unwrap_or(checkout).display().to_string())
            }
            _ => ("version", env!("CARGO_PKG_VERSION").to_owned()),
        };
        Ok(InlineTable::from_iter([(key, place)]))
    }
}

/// The folder's name, made one that cargo takes and that is none of ours.
fn package_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("-");
    let is_taken = [
        "build",
        "deps",
        "examples",
        "incremental",
        "test",
        "tooldef",
        "tooldef-codegen",
        "tooldef-runtime",
    ]
    .contains(&name.as_str());
    match name.chars().next() {
        None => "my-tools".into(),
        Some(first) if first.is_ascii_digit() || is_taken => format!("my-{name}"),
        Some(_) => name,
    }
}
