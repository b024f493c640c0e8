//! A crate that compiles the definitions.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use toml_edit::{DocumentMut, InlineTable, value};

use super::{Starter, package_name};

/// Where tooldef's crates come from.
#[derive(Args)]
pub(super) struct Crates {
    /// Take tooldef's crates from this git repository [default: from the registry]
    #[arg(long, value_name = "URL", requires = "rust", conflicts_with = "path")]
    git: Option<String>,

    /// Take tooldef's crates from this checkout
    #[arg(long, value_name = "DIR", requires = "rust")]
    path: Option<PathBuf>,
}

impl Crates {
    pub fn starter(&self, folder: &Path) -> Result<Starter> {
        let is_registry = self.git.is_none() && self.path.is_none();
        Ok(Starter {
            definitions: super::greet("src/main.rs"),
            files: vec![
                ("Cargo.toml", self.manifest(folder)?),
                ("build.rs", include_str!("../../starter/build.rs.txt").to_owned()),
                ("src/main.rs", include_str!("../../starter/main.rs.txt").to_owned()),
            ],
            unless_present: vec![(".gitignore", "/target\n".to_owned())],
            warning: is_registry.then_some(
                "tooldef's crates are not published yet, so cargo cannot fetch them from the registry. In Cargo.toml, \
                 replace each `version` with a `git` or `path`, or start again with --git URL or --path DIR",
            ),
            next: "cargo run -- prompt".into(),
            ..Starter::default()
        })
    }

    fn manifest(&self, folder: &Path) -> Result<String> {
        let mut manifest: DocumentMut = include_str!("../../starter/Cargo.toml.txt").parse()?;
        manifest["package"]["name"] = value(package_name(&std::path::absolute(folder)?));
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
