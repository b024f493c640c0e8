//! A project whose handlers are in Python or TypeScript.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use tooldef_codegen::Outputs;

use super::{Starter, greet, package_name};

const CALL: &str = r#"tooldef call greet '{"name": "Ada"}'"#;

fn definitions(file: &str, command: &str) -> String {
    format!("{}\n[handlers]\ncommand = [{command}, \"{file}\"]\ncwd = \"..\"\n", greet(file))
}

pub(super) fn python() -> Starter {
    Starter {
        definitions: definitions("handlers.py", r#""python""#),
        generate: Some(Outputs::python),
        files: vec![("handlers.py", include_str!("../../starter/handlers.py").to_owned())],
        unless_present: vec![(".gitignore", "__pycache__\n.venv\n".to_owned())],
        next: format!("{CALL}, with tooldef's wheel installed"),
        ..Starter::default()
    }
}

pub(super) fn typescript(folder: &Path) -> Result<Starter> {
    let folder = std::path::absolute(folder)?;
    let is_installed = folder.ancestors().any(|above| above.join("node_modules/tooldef").exists());
    // Set by the npm package's own command. Asking the registry by name could fetch a stranger's package.
    let package = std::env::var("TOOLDEF_NODE_PACKAGE").ok().filter(|_| !is_installed);
    let mut manifest = json!({ "name": package_name(&folder), "private": true, "type": "module" });
    let first = match package {
        _ if is_installed => "",
        Some(path) if !folder.join("package.json").exists() => {
            manifest["dependencies"] = json!({ "tooldef": format!("file:{path}") });
            "npm install && "
        }
        _ => "npm install PATH/TO/tooldef.tgz && ",
    };
    let options =
        json!({ "strict": true, "module": "preserve", "target": "es2023", "noEmit": true });
    Ok(Starter {
        definitions: definitions("handlers.ts", r#""node", "--import", "tooldef/typescript""#),
        generate: Some(Outputs::typescript),
        files: vec![("handlers.ts", include_str!("../../starter/handlers.ts").to_owned())],
        unless_present: vec![
            ("package.json", format!("{manifest:#}\n")),
            ("tsconfig.json", format!("{:#}\n", json!({ "compilerOptions": options }))),
            (".gitignore", "node_modules\n".to_owned()),
        ],
        next: format!("{first}npx {CALL}"),
        ..Starter::default()
    })
}
