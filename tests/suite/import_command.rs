//! `tooldef import mcp`.

use crate::support::Folder;

const LISTING: &str = r#"{"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]}"#;

#[test]
fn the_file_goes_to_stdout_and_passes_check() {
    let folder = Folder::empty();
    folder.write("lists/net.json", LISTING);
    let run = folder.run(&["import", "mcp", "lists/net.json"]);
    assert_eq!(run.stderr, "warning: tool `ping`: it has no description; write one\n");
    folder.write("net.toml", run.ok());
    assert_eq!(folder.run(&["check", "-d", "net.toml"]).ok(), "ok: 1 tool in net.toml\n");
    assert!(folder.read("net.toml").contains("mcp_server = \"net\"\n"));
}

#[test]
fn a_dash_reads_stdin() {
    let folder = Folder::empty();
    assert!(folder.pipe(&["import", "mcp", "-"], LISTING).ok().contains("mcp_server = \"mcp\""));
    let named = folder.pipe(&["import", "mcp", "-", "--server", "lan"], LISTING).ok();
    assert!(named.contains("mcp_server = \"lan\""));
}

#[test]
fn bad_input_prints_no_file() {
    let folder = Folder::empty();
    folder.write("cut.json", &LISTING[..20]);
    folder.write("wide.json", b"\xff\xfe[\0]\0");
    for (file, cause) in
        [("absent.json", "cannot read"), ("cut.json", "line 1 column 20"), ("wide.json", "UTF-8")]
    {
        let run = folder.run(&["import", "mcp", file]);
        assert_eq!((run.code, run.stdout.as_str()), (1, ""));
        assert!(run.stderr.contains(file) && run.stderr.contains(cause), "{}", run.stderr);
    }
}
