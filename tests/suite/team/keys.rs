use serde_json::json;

use super::{SHOUT, SHOUTS, eventually};
use crate::{
    on_both_databases,
    support::{Folder, http_server::Server},
};

on_both_databases!(a_key_has_a_label_an_expiry_and_a_last_use);

fn a_key_has_a_label_an_expiry_and_a_last_use(folder: Folder) {
    folder.write("definitions/tools.toml", SHOUT);
    let create = |expires, label| {
        let who = ["keys", "create", "--user", "ada", "--workspace", "lab"];
        folder.run(&[&who[..], &["--expires", expires, "--label", label]].concat())
    };
    let (lasting, brief) = (create("30d", "Ada's laptop").ok(), create("1s", "demo").ok());
    assert!(create("30d", "two\nlines").stderr.contains("one line"));
    assert_eq!(create("soon", "x").code, 2);
    let keys = || folder.run(&["keys", "list", "--json"]).json();
    assert_eq!(
        (&keys()[0]["label"], &keys()[0]["last_used_at"]),
        (&json!("Ada's laptop"), &json!(null))
    );
    let server = Server::start(&folder, &[]);
    let status = |key: &str| server.as_holder(key.trim(), SHOUTS, json!({"text": "a"})).status;
    eventually(|| status(&brief) == 401);
    assert_eq!(status(&lasting), 200);
    eventually(|| keys()[0]["last_used_at"].is_string());
    let lines = folder.run(&["keys", "list"]).ok();
    assert!(
        lines.contains("  expired  \"demo\"") && lines.contains("laptop\"  last used 20"),
        "{lines}"
    );
}
