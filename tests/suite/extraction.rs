//! Finding calls in replies.

use fastrand::Rng;
use serde_json::json;

use crate::support::{catalog, random::pick};

const TOOLS: &str = r#"
[tools.say]
description = "Say something"
args.text = "string"

[tools."math.sum"]
description = "Add numbers"
args.terms = { items = "integer" }
args.exact = { type = "boolean", required = false }
"#;

/// The reply's calls as `name{arguments}` or `!code`, and its text.
fn parse(reply: &str) -> (String, String) {
    let reply = catalog(TOOLS).all().parse(reply);
    let calls = reply.calls.iter().map(|call| match call {
        Ok(call) => format!("{}{}", call.name, call.arguments),
        Err(refusal) => format!("!{}", refusal.errors[0].code),
    });
    (calls.collect::<Vec<_>>().join(" "), reply.text)
}

const SAY: &str = r#"{"name": "say", "arguments": {"text": "hi"}}"#;
const SAID: &str = r#"say{"text":"hi"}"#;

fn assert_parses(cases: &[(&str, &str, &str)]) {
    for (reply, calls, text) in cases {
        let expected = (calls.replace('@', SAID), text.replace('@', SAY));
        assert_eq!(parse(&reply.replace('@', SAY)), expected, "{reply}");
    }
}

#[test]
fn each_notation_gives_its_calls_and_keeps_the_text() {
    assert_parses(&[
        ("Before <tool_call>@</tool_call> after", "@", "Before  after"),
        ("<tool_call>\r\n```json\r\n@\r\n```\r\n</tool_call>", "@", ""),
        ("<tool_call>@\n@</tool_call>", "@ @", ""),
        ("<tool_call>@<tool_call>@", "@ @", ""),
        ("```xml\n<tool_call>@</tool_call>\n```", "@", ""),
        ("```\n[@, @]\n```", "@ @", ""),
        ("<think>hm</think>\n@", "@", ""),
        ("<|python_tag|>@; @<|eom_id|>", "@ @", ""),
        ("<|python_tag|>say(text='hi')", "@", ""),
        (r#"{"tool_calls": [{"id": "1", "type": "function", "function": @}]}"#, "@", ""),
        (
            r#"Sure.[TOOL_CALLS]say[CALL_ID]a1[ARGS]{"text": "hi"}[TOOL_CALLS]say{"text": "hi"}</s>"#,
            "@ @",
            "Sure.",
        ),
        (r#"<function=say>{"text": "hi"}</function>"#, "@", ""),
        ("[math.sum(terms=(1, 2), exact=True)]", r#"math.sum{"terms":[1,2],"exact":true}"#, ""),
        (
            "<function=math.sum><parameter=terms>[1]</parameter><parameter=exact>False</parameter></function>",
            r#"math.sum{"terms":[1],"exact":false}"#,
            "",
        ),
        (
            "<function=say><parameter=text>\n a</parameter>b\n\n</parameter></function>",
            r#"say{"text":" a</parameter>b\n"}"#,
            "",
        ),
        (r#"{"answer": "No tool fits."}"#, "", "No tool fits."),
    ]);
}

#[test]
fn thoughts_and_examples_are_not_calls() {
    for prose in [
        "Write `<tool_call>@</tool_call>` to call.",
        "Like so:\n```\n<tool_call>@</tool_call>\n```\nShall I?",
        "```\n<tool_call>@</tool_call>\n```\nOr:\n```\nx\n```",
        "Wrap it in <tool_call> and </tool_call> tags.",
        "@ is how a call looks.",
        "say(x) is a function.",
        "[1, 2, 3]",
        "[a link](page)",
        r#"{"name": "Oslo", "size": 7"#,
    ] {
        assert_parses(&[(prose, "", prose)]);
    }
    assert_parses(&[
        ("<think>maybe <tool_call>@</tool_call>", "", ""),
        ("maybe <tool_call>@</tool_call></think>No.", "", "No."),
        ("maybe not</think>@", "@", ""),
    ]);
}

#[test]
fn a_broken_call_is_an_error_and_spoils_no_other() {
    assert_parses(&[
        (r#"[@, {"name": "say", "argu"#, "@ !syntax", ""),
        ("```json\n{\"name\": \"say\", \"arguments\": {\"text\": \"h", "!syntax", ""),
        (
            r#"<tool_call>{"name": "say", "arguments": {"text": "x"}</tool_call><tool_call>@"#,
            "!syntax @",
            "",
        ),
        ("<tool_call>say hi</tool_call>Done", "!syntax", "Done"),
        ("Now <tool_call>", "!syntax", "Now"),
        ("<function=say><parameter=text>hi</parameter>", "!syntax", ""),
        (
            "<function=say><parameter=text>a</parameter><parameter=text>b</parameter></function>",
            "!syntax",
            "",
        ),
        ("[say('hi')]", "!syntax", ""),
        ("say(text='h", "!syntax", ""),
        ("[shout(text='hi')]", "!unknown_tool", ""),
        (r#"{"name": "say", "text": "hi"}"#, "!syntax", ""),
        (
            r#"<tool_call>{"a": 1, "a": 2, "b": "<tool_call>{name: 'say', arguments: {text: 'hi'}}"}</tool_call>"#,
            "!syntax",
            "",
        ),
    ]);
}

const PIECES: [&str; 30] = [
    "<tool_call>",
    "</tool_call>",
    "<think>",
    "</think>",
    "[TOOL_CALLS]",
    "[ARGS]",
    "<|python_tag|>",
    "<function=say>",
    "</function>",
    "<parameter=text>",
    "</parameter>",
    "```",
    "`",
    "{",
    "}",
    "[",
    "]",
    "say(",
    ")",
    "text=",
    "\"",
    "'",
    "\\",
    "\n",
    ",",
    "é😀",
    "\"name\":",
    "-1e",
    "\\ud83d",
    SAY,
];

#[test]
fn a_string_value_may_hold_any_markup() {
    let (catalog, mut rng) = (catalog(TOOLS), Rng::with_seed(1));
    for _ in 0..2_000 {
        let text: String = (0..rng.usize(..8)).map(|_| pick(&mut rng, &PIECES)).collect();
        let call = json!({"name": "say", "arguments": {"text": text}});
        for reply in [
            format!("{call}"),
            format!("So: <tool_call>{call}</tool_call>"),
            format!("```json\n{call}\n```"),
        ] {
            let calls = catalog.all().parse(&reply).calls;
            assert!(
                matches!(&calls[..], [Ok(found)] if found.arguments["text"] == text),
                "{reply}: {calls:?}"
            );
        }
    }
}

#[test]
fn no_text_makes_a_reader_panic_and_whatever_is_accepted_is_valid() {
    let (catalog, mut rng) = (catalog(TOOLS), Rng::with_seed(2));
    let tools = catalog.all();
    let mut accepted = 0;
    for _ in 0..30_000 {
        let text: String = (0..rng.usize(..12)).map(|_| pick(&mut rng, &PIECES)).collect();
        let others =
            [tools.validate_json(&text), tools.validate("math.sum", json!({"terms": text}))];
        for call in tools.parse(&text).calls.into_iter().chain(others).flatten() {
            assert!(tools.validate_strict(&call.name, call.arguments).is_ok(), "{text}");
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}

/// Quadratic work on any of these would take hours, so finishing is the check.
#[test]
fn long_runs_of_any_piece_finish() {
    let catalog = catalog(TOOLS);
    let pairs = [
        "<tool_call>{\"",
        "<tool_call>{'",
        "x <tool_call>",
        "<function=say><parameter=text>",
        "</think>{\"",
        "``x`\n",
        "[TOOL_CALLS]a",
        "<tool_call>[say(",
    ];
    for piece in PIECES.into_iter().chain(pairs) {
        let text = piece.repeat(300_000 / piece.len());
        let reply = catalog.all().parse(&text);
        assert!(reply.text.len() + reply.thinking.len() <= text.len());
    }
}
