//! The Berkeley Function Calling Leaderboard's questions, and its functions as catalogs.

use std::{collections::HashSet, fs};

use serde_json::{Value, json};
use tooldef_codegen::import;
use tooldef_runtime::Catalog;

pub struct Question {
    pub id: String,
    pub text: String,
    /// The functions on offer, as an MCP server would list them.
    pub tools: Vec<Value>,
    /// Each right call: the function, and the accepted values of each of its parameters.
    pub calls: Vec<(String, Value)>,
}

/// The questions of `simple_python`, `multiple`, `parallel` or `irrelevance`.
pub fn questions(set: &str) -> Vec<Question> {
    let answers = match set {
        "irrelevance" => Vec::new(),
        _ => lines(&format!("possible_answer/BFCL_v4_{set}.json")),
    };
    let question = |(index, line): (usize, &Value)| {
        let messages = items(&line["question"]).flat_map(items);
        let texts: Vec<&str> = messages.filter_map(|message| message["content"].as_str()).collect();
        let truth = answers.get(index).into_iter().flat_map(|line| items(&line["ground_truth"]));
        Question {
            id: line["id"].as_str().unwrap().to_owned(),
            text: texts.join("\n"),
            tools: items(&line["function"]).map(tool).collect(),
            calls: truth.flat_map(|call| call.as_object().unwrap().clone()).collect(),
        }
    };
    lines(&format!("BFCL_v4_{set}.json")).iter().enumerate().map(question).collect()
}

/// One catalog of these questions' functions. Where a name recurs, the first definition counts.
pub fn catalog(questions: &[Question]) -> Catalog {
    let mut names = HashSet::new();
    let tools = questions.iter().flat_map(|question| &question.tools);
    let tools: Vec<&Value> = tools.filter(|tool| names.insert(tool["name"].as_str())).collect();
    let listing = json!({ "tools": tools }).to_string();
    super::catalog(&import::mcp(&listing, &import::McpOptions::new()).unwrap().text)
}

fn lines(file: &str) -> Vec<Value> {
    let text = fs::read_to_string(super::shared(&format!("corpus/bfcl/{file}"))).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn tool(function: &Value) -> Value {
    let mut schema = function["parameters"].clone();
    to_json_schema(&mut schema);
    json!({ "name": function["name"], "description": function["description"], "inputSchema": schema })
}

fn to_json_schema(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|key, value| key != "optional" && !(key == "type" && value == "any"));
    for (key, value) in keywords {
        match (key.as_str(), value.as_str()) {
            ("type", Some("dict")) => *value = "object".into(),
            ("type", Some("float")) => *value = "number".into(),
            ("type", Some("tuple")) => *value = "array".into(),
            ("items", _) => to_json_schema(value),
            ("properties", _) => {
                value.as_object_mut().unwrap().values_mut().for_each(to_json_schema);
            }
            _ => {}
        }
    }
}
