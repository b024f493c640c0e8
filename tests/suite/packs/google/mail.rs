//! MIME, written and read.

use base64::{Engine, prelude::BASE64_URL_SAFE};
use mail_parser::{Address, Message, MessageParser, MimeHeaders};
use serde_json::{Value, json};
use tooldef_runtime::ErrorKind;

use super::{Pack, only_request, start};
use crate::support::mock_provider::json_answer;

fn parsed(message: &Value) -> Message<'static> {
    let raw = BASE64_URL_SAFE.decode(message["raw"].as_str().unwrap()).unwrap();
    assert!(raw.is_ascii() && raw.split(|byte| *byte == b'\n').all(|line| line.len() < 998));
    MessageParser::new().parse(&raw).unwrap().into_owned()
}

fn listed(header: Option<&Address<'_>>) -> Vec<String> {
    let mailboxes = header.into_iter().flat_map(Address::iter);
    mailboxes
        .map(|it| format!("{}|{}", it.name().unwrap_or_default(), it.address().unwrap()))
        .collect()
}

fn headers(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

fn leaf(content_type: &str, bytes: impl AsRef<[u8]>) -> Value {
    json!({
        "mimeType": content_type.split(';').next(),
        "headers": headers(&[("Content-Type", content_type)]),
        "body": { "data": BASE64_URL_SAFE.encode(bytes) },
    })
}

fn multipart(kind: &str, parts: &[Value]) -> Value {
    json!({ "mimeType": format!("multipart/{kind}"), "parts": parts })
}

/// A mailbox with one message, which is also a thread and a draft. An attachment's id is its data.
fn mailbox(label: &str, payload: Value) -> Pack {
    let message = json!({ "id": "m", "threadId": "t", "labelIds": [label], "payload": payload });
    Pack::start("gmail", move |seen| {
        let path: Vec<&str> = seen.path.split('/').skip(6).collect();
        let reply = match (&*seen.method, &path[..]) {
            ("GET", ["profile"]) => json!({ "emailAddress": "me@example.com" }),
            ("GET", ["messages", "m"]) => message.clone(),
            ("GET", ["messages", "m", "attachments", id]) => json!({ "data": id }),
            ("GET", ["threads", "t"]) => json!({ "messages": [message, message] }),
            ("GET", ["drafts", "d"]) => json!({ "message": message }),
            ("GET", _) => return json_answer(404, json!({ "error": { "message": "Not there" } })),
            _ => json!({ "id": "new" }),
        };
        json_answer(200, reply)
    })
}

#[test]
fn a_mail_reads_back_as_it_was_given() {
    let gmail = start("gmail");
    let body = format!("Olá\r\n.\r\nBcc: eve@example.com\r\n{}", "x".repeat(2000));
    for subject in [
        "Réunion 会議 🙂 ".repeat(20) + "!",
        "=?utf-8?q?a=0Ab?=".repeat(9),
        "é =?utf-8?q?a?=".into(),
        "y".repeat(1200),
    ] {
        let arguments = json!({
            "to": ["Müller, Zoë <zoe@example.com>", " ada@example.com "], "cc": ["\"B: o\" <bo@example.com>"], "bcc": ["cy@example.com"],
            "subject": subject, "body": body, "html": "<b>Olá</b>",
            "attachments": [
                { "filename": "résumé \"1\".csv", "content": "a,é\nb\n", "mime_type": "text/csv" },
                { "filename": "b.bin", "content": "AP_-", "base64": true },
            ],
        });
        let mail = parsed(&only_request(&gmail, "gmail_send", arguments).json());
        assert_eq!(listed(mail.to()), ["Müller, Zoë|zoe@example.com", "|ada@example.com"]);
        assert_eq!(
            [listed(mail.cc()), listed(mail.bcc())],
            [["B: o|bo@example.com"], ["|cy@example.com"]]
        );
        assert_eq!(mail.subject(), Some(&*subject));
        assert_eq!(
            [mail.body_text(0).unwrap(), mail.body_html(0).unwrap()],
            [&*body, "<b>Olá</b>"]
        );
        let files: Vec<_> = mail
            .attachments()
            .map(|file| (file.attachment_name().unwrap(), file.contents()))
            .collect();
        assert_eq!(files, [("résumé \"1\".csv", "a,é\nb\n".as_bytes()), ("b.bin", &[0, 255, 254])]);
    }
}

#[test]
fn no_argument_adds_a_header_or_loses_a_recipient() {
    let gmail = start("gmail");
    let mut faults = vec![
        ("to", json!(["Ada"])),
        ("to", json!(["a@example.com, b@example.com"])),
        ("to", json!(["a@example.com, Bo <b@example.com>"])),
        ("to", json!(["A <a@example.com>, B <b@example.com>"])),
    ];
    for line_break in ["\r\n", "\n", "\r", "\0"] {
        let with = |text: &str| format!("{text}{line_break}Bcc: eve@example.com");
        faults.extend([
            ("subject", json!(with("Hi"))),
            ("to", json!([with("a@example.com")])),
            ("cc", json!([with("A") + " <a@example.com>"])),
            ("bcc", json!([with("a@example.com")])),
            ("attachments", json!([{ "filename": with("a"), "content": "" }])),
            (
                "attachments",
                json!([{ "filename": "a", "content": "", "mime_type": with("text/csv") }]),
            ),
        ]);
    }
    for (key, value) in faults {
        for tool in ["gmail_send", "gmail_create_draft"] {
            let mut arguments = json!({ "to": ["a@example.com"], "subject": "Hi", "body": "" });
            arguments[key] = value.clone();
            let (result, seen) = gmail.call(tool, arguments);
            assert_eq!(
                (result.map_err(|error| error.kind), seen.len()),
                (Err(ErrorKind::Invalid), 0),
                "{value}"
            );
        }
    }
    let (result, seen) = gmail.call("gmail_read_message", json!({ "message_id": ".." }));
    assert!(result.unwrap_err().message.contains("`message_id`") && seen.is_empty());
}

fn original(label: &str, more: &[(&str, &str)]) -> Pack {
    let usual = [
        ("From", "=?iso-8859-1?q?Zo=EB?= <zoe@example.com>"),
        ("To", "ME@example.com, \"Lee, Bo\" <bo@example.com>"),
        ("CC", "Team: cy@example.com, bo@example.com;"),
        ("Subject", "Café"),
        ("Message-Id", "<2@example.com>"),
        ("In-Reply-To", "<1@example.com>"),
        ("References", "<0@example.com> <1@example.com>"),
    ];
    mailbox(label, json!({ "headers": headers(&[more, &usual].concat()) }))
}

fn reply(gmail: &Pack, to_all: bool) -> Message<'static> {
    let (result, seen) =
        gmail.call("gmail_reply", json!({ "message_id": "m", "body": "Yes", "reply_all": to_all }));
    assert_eq!(result.unwrap()["id"], "new");
    let sent = seen.last().unwrap();
    assert!(sent.path.ends_with("/messages/send") && sent.json()["threadId"] == "t");
    parsed(&sent.json())
}

#[test]
fn a_reply_keeps_its_thread_and_finds_its_recipients() {
    let gmail = original("INBOX", &[]);
    let mail = reply(&gmail, false);
    assert_eq!((listed(mail.to()), mail.cc()), (vec!["Zoë|zoe@example.com".into()], None));
    assert_eq!(
        (mail.subject(), mail.in_reply_to().as_text()),
        (Some("Re: Café"), Some("2@example.com"))
    );
    assert_eq!(
        mail.references().as_text_list().unwrap(),
        ["0@example.com", "1@example.com", "2@example.com"]
    );
    assert_eq!(listed(reply(&gmail, true).cc()), ["Lee, Bo|bo@example.com", "|cy@example.com"]);

    let mail = reply(
        &original("INBOX", &[("Reply-To", "list@example.com"), ("Subject", "RE: Tea")]),
        false,
    );
    assert_eq!(
        (listed(mail.to()), mail.subject()),
        (vec!["|list@example.com".into()], Some("RE: Tea"))
    );
    let own = original("SENT", &[("From", "me@example.com"), ("To", "ada@example.com")]);
    assert_eq!(listed(reply(&own, false).to()), ["|ada@example.com"]);
}

#[test]
fn the_original_cannot_add_a_header_to_its_reply() {
    let hidden = "=?utf-8?q?a=0D=0ABcc:_eve@example.com?=";
    let from = format!("{hidden} <zoe@example.com>");
    let id = "<a\rBcc: eve@example.com>";
    let mail = reply(
        &original(
            "INBOX",
            &[("Subject", hidden), ("From", &from), ("Message-ID", id), ("References", id)],
        ),
        false,
    );
    let names: Vec<&str> = mail.headers().iter().map(|header| header.name()).take(5).collect();
    assert_eq!(names, ["To", "Subject", "References", "Message-ID", "Date"]);
    assert_eq!((mail.bcc(), mail.references().as_text()), (None, Some("1@example.com")));
}

#[test]
fn a_drafted_reply_is_not_sent_and_stays_in_its_thread_when_replaced() {
    let gmail = original("INBOX", &[]);
    let update = json!({ "draft_id": "d", "subject": "Re: Café", "body": "No" });
    for (tool, arguments, ending, parent) in [
        (
            "gmail_draft_reply",
            json!({ "message_id": "m", "body": "Yes" }),
            "/drafts",
            "2@example.com",
        ),
        ("gmail_update_draft", update, "/drafts/d", "1@example.com"),
    ] {
        let [_read, saved] = gmail.call(tool, arguments).1.try_into().unwrap();
        let message = &saved.json()["message"];
        assert!(saved.path.ends_with(ending) && message["threadId"] == "t");
        assert_eq!(parsed(message).in_reply_to().as_text(), Some(parent));
    }
}

#[test]
fn a_body_is_read_as_text() {
    let page = "<html><head><title>T</title><style>p>a{}</style></head><body><!-- c --><h1>Caf&eacute;</h1>\
        <div>a\n <b>b</b><br>c</div><ul><li>1 &lt; 2<li><a href='https://example.com/?a&amp;b'>Pay</a></ul>\
        <table><tr><td>x<td>y</table><script>if (a<b) {}</script>";
    let (plain, html) = (leaf("text/plain", "plain\r\ntext"), leaf("text/html", "<p>rich</p>"));
    for (payload, body) in [
        (leaf("text/html", page), "Café\n\na b\nc\n- 1 < 2\n- Pay (https://example.com/?a&b)\nx y"),
        (leaf("text/html", "<div><a ".repeat(50_000) + ">deep"), "deep"),
        (multipart("alternative", &[html.clone(), plain.clone()]), "plain\ntext"),
        (
            multipart(
                "alternative",
                &[leaf("text/plain", "\r\n"), multipart("related", std::slice::from_ref(&html))],
            ),
            "rich",
        ),
        (multipart("mixed", &[html, plain]), "rich\n\nplain\ntext"),
        (leaf("text/plain; charset=ISO-8859-1", b"caf\xe9"), "café"),
        (leaf("text/plain; charset=ISO-8859-1", "café"), "café"),
        (leaf("text/plain; charset=\"iso-2022-jp\"", b"\x1b$BF|K\\\x1b(B"), "日本"),
        (leaf("text/plain; charset=unheard-of", b"a\xff"), "a\u{fffd}"),
        (json!({ "mimeType": "text/plain", "body": { "attachmentId": "bG9uZw" } }), "long"),
        (json!({}), ""),
    ] {
        let (result, _) =
            mailbox("INBOX", payload).call("gmail_read_message", json!({ "message_id": "m" }));
        assert_eq!(result.unwrap()["body"], body);
    }
}

#[test]
fn attachments_are_listed_and_read_by_part() {
    let mut notes = leaf("text/plain", "notes");
    (notes["partId"], notes["filename"], notes["body"]["size"]) =
        (json!("1"), json!("a.txt"), json!(5));
    let image = json!({ "partId": "2", "mimeType": "image/png", "filename": "b.png", "body": { "attachmentId": "AP_-", "size": 3 } });
    let mut payload = multipart("mixed", &[leaf("text/plain", "See"), notes, image]);
    payload["headers"] = headers(&[
        ("Subject", "=?UTF-8?B?w6k=?="),
        ("From", "Zoë <zoe@example.com>"),
        ("Received", "by a"),
    ]);
    let gmail = mailbox("INBOX", payload);
    let read = |tool, arguments| gmail.call(tool, arguments).0;
    let message = json!({
        "id": "m", "threadId": "t", "labelIds": ["INBOX"], "from": "Zoë <zoe@example.com>", "subject": "é", "body": "See",
        "attachments": [
            { "part_id": "1", "filename": "a.txt", "mime_type": "text/plain", "size": 5 },
            { "part_id": "2", "filename": "b.png", "mime_type": "image/png", "size": 3 },
        ],
    });
    assert_eq!(
        read("gmail_read_thread", json!({ "thread_id": "t" })).unwrap()["messages"],
        json!([message, message])
    );
    assert_eq!(read("gmail_read_draft", json!({ "draft_id": "d" })).unwrap()["message"], message);
    let part = |id| read("gmail_read_attachment", json!({ "message_id": "m", "part_id": id }));
    assert_eq!([&part("1").unwrap()["text"], &part("2").unwrap()["base64"]], ["notes", "AP/+"]);
    assert_eq!(part("3").unwrap_err().kind, ErrorKind::NotFound);
    let missing = read("gmail_read_message", json!({ "message_id": "other" })).unwrap_err();
    assert!(missing.kind == ErrorKind::Upstream && missing.message.contains("Not there"));
}
