//! The official SDKs' clients and the official conformance suite.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tooldef_runtime::{Context, HandlerSet, ToolError, mcp_server::Content};

use super::{BUILTINS, NEWEST, mount, text};
use crate::support::{Folder, Run, http_server::Server, scratch_crate::WORKSPACE};

fn installed(path: &str) -> PathBuf {
    let folder = std::env::var_os("TOOLDEF_MCP_SDKS").expect("run .ci/services/mcp_sdks.sh");
    Path::new(&folder).join(path)
}

fn lists_and_calls(interpreter: &str, script: &str) {
    let folder = Folder::project(BUILTINS);
    let server = Server::start(&folder, &["--no-auth"]);
    let url = server.url("/mcp");
    for target in [&[env!("CARGO_BIN_EXE_tooldef"), "serve", "--mcp"][..], &[&url]] {
        for (mode, revision) in [("legacy", "2025-11-25"), ("auto", NEWEST)] {
            let mut client = Command::new(installed(interpreter));
            client.arg(Path::new(WORKSPACE).join(script)).arg(mode).args(target);
            client.env("NODE_PATH", installed("node_modules")).env("NO_PROXY", "127.0.0.1");
            let seen = Run::of(client.current_dir(folder.path()), b"").json();
            assert_eq!(seen["revision"], revision);
            assert_eq!(seen["tools"], json!(["shout"]));
            assert_eq!(text(&seen["valid"]), "HÉLLO");
            assert_eq!(seen["invalid"]["isError"], true);
            assert!(text(&seen["invalid"]).contains("`text`"));
            assert_eq!(seen["denied"], -32602);
        }
    }
    assert!(!folder.path().join("saved.txt").exists());
}

#[test]
#[ignore = "needs the MCP SDKs"]
fn the_typescript_client_lists_and_calls() {
    lists_and_calls("node/bin/node", "tests/clients/client.mjs");
}

#[test]
#[ignore = "needs the MCP SDKs"]
fn the_python_client_lists_and_calls() {
    lists_and_calls("python/bin/python", "tests/clients/client.py");
}

/// Checks, inside scenarios that do apply, of sampling, elicitation, logging, prompts or resources.
const NOT_ADVERTISED: [&str; 7] = [
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
];

/// The tools that the suite's scenarios call by name.
fn conformance_server() -> Server {
    let image = || Content::default().image("image/png", "iVBORw0KGgo=");
    let results: [(&str, Option<Value>); 6] = [
        ("test_simple_text", Some("Some text.".into())),
        ("test_image_content", Some(image().into())),
        ("test_audio_content", Some(Content::default().audio("audio/wav", "UklGRg==").into())),
        (
            "test_embedded_resource",
            Some(Content::default().resource("test://a", "text/plain", "A").into()),
        ),
        (
            "test_multiple_content_types",
            Some(image().text("A").resource("test://a", "text/plain", "A").into()),
        ),
        ("test_error_handling", None),
    ];
    let mut definitions = "version = 1\n".to_owned();
    let mut handlers = HandlerSet::default();
    for (name, result) in results {
        definitions += &format!("tools.{name}.description = \"A fixed result\"\n");
        handlers = handlers.with(name, move |_: Value, _: Context| {
            std::future::ready(result.clone().ok_or_else(|| ToolError::upstream("It failed.")))
        });
    }
    mount(&definitions, handlers)
}

#[test]
#[ignore = "needs the MCP SDKs"]
fn the_conformance_suite_passes_for_tools() {
    let server = conformance_server();
    let common = [
        "tools-list",
        "tools-call-simple-text",
        "tools-call-image",
        "tools-call-audio",
        "tools-call-embedded-resource",
        "tools-call-mixed-content",
        "tools-call-error",
        "dns-rebinding-protection",
    ];
    for (revision, own) in [
        ("2025-11-25", &["server-initialize", "ping"][..]),
        (
            NEWEST,
            &[
                "server-stateless",
                "caching",
                "http-header-validation",
                "server-sse-multiple-streams",
            ],
        ),
    ] {
        for scenario in common.iter().chain(own) {
            let mut suite = Command::new(installed("node/bin/node"));
            suite.arg(installed("node_modules/.bin/conformance"));
            suite.args(["server", "--url", &server.url("/mcp")]);
            suite.args(["--spec-version", revision, "--scenario", scenario]);
            let folder = Folder::empty();
            let run = Run::of(suite.args(["--output-dir", "."]).current_dir(folder.path()), b"");
            let results = fs::read_dir(folder.path()).unwrap().next().expect(&run.stderr).unwrap();
            let checks = fs::read(results.path().join("checks.json")).unwrap();
            let checks: Vec<Value> = serde_json::from_slice(&checks).unwrap();
            assert!(checks.iter().any(|check| check["status"] == "SUCCESS"), "{run:?}");
            for check in checks {
                let is_bad = check["status"] == "FAILURE" || check["status"] == "WARNING";
                let applies = !NOT_ADVERTISED.iter().any(|id| check["id"] == *id);
                assert!(!(is_bad && applies), "{revision} {scenario}: {check:#}");
            }
        }
    }
}
