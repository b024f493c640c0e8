"""Writes the peer's side: the same structs, with `serde` and `schemars` derives."""

import json
from typing import Any

Json = dict[str, Any]
DERIVE = "#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]"
SCALARS = {"string": "String", "integer": "i64", "number": "f64", "boolean": "bool", "null": "()"}


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def doc(schema: Json) -> str:
    return f"#[doc = {literal(schema['description'])}]" if "description" in schema else ""


class Structs:
    def __init__(self) -> None:
        self.items: list[str] = []
        self.named: dict[str, str] = {}

    def rust_type(self, schema: Json, root: Json) -> str:
        kind = schema.get("type")
        if "$ref" in schema:
            key = schema["$ref"].split("/")[-1]
            if key not in self.named:
                self.named[key] = "serde_json::Value"
                self.named[key] = self.rust_type(root["$defs"][key], root)
            return self.named[key]
        if isinstance(kind, list):
            return f"Option<{self.rust_type(schema | {'type': kind[0]}, root)}>"
        if kind == "string" and "enum" in schema:
            values = [value for value in schema["enum"] if value is not None]
            return self.item("", "enum", [f"#[serde(rename = {literal(it)})] V{n}" for n, it in enumerate(values)])
        if "properties" in schema:
            fields = [self.field(n, name, schema, root) for n, name in enumerate(schema["properties"])]
            return self.item(doc(schema), "struct", fields)
        if branches := schema.get("anyOf") or schema.get("oneOf"):
            return self.item("#[serde(untagged)]", "enum", [f"V{n}({self.rust_type(it, root)})" for n, it in enumerate(branches)])
        if kind == "array":
            return f"Vec<{self.rust_type(schema.get('items', {}), root)}>"
        return SCALARS.get(kind or "", "serde_json::Value")

    def field(self, number: int, name: str, parent: Json, root: Json) -> str:
        schema = parent["properties"][name]
        inner = self.rust_type(schema, root)
        outer = inner if name in parent.get("required", []) else f"Option<{inner}>"
        return f"{doc(schema)} #[serde(rename = {literal(name)})] pub f{number}: {outer}"

    def item(self, attributes: str, keyword: str, members: list[str]) -> str:
        name = f"T{len(self.items)}"
        self.items.append(f"{DERIVE} {attributes} pub {keyword} {name} {{ {', '.join(members)} }}")
        return name


def sources(schemas: dict[str, Json]) -> tuple[str, str]:
    """A library with what ours offers, and one that reads the same types from a `Value`."""
    structs = Structs()
    tools = [(literal(name), f"V{n}", structs.rust_type(schema, schema)) for n, (name, schema) in enumerate(schemas.items())]

    def table(name: str, signature: str, body: str) -> str:
        rows = [f"({tool}, {body.format(variant=variant, type=rust_type)})," for tool, variant, rust_type in tools]
        return f"pub static {name}: &[(&str, {signature})] = &[{' '.join(rows)}];"

    variants = ", ".join(f"{variant}({rust_type})" for _, variant, rust_type in tools)
    library = [
        "#![allow(clippy::all)]",
        *structs.items,
        f"#[derive(Clone, Debug, PartialEq, serde::Serialize)] pub enum Call {{ {variants} }}",
        table("READERS", "fn(&str) -> Option<Call>", "|text| serde_json::from_str(text).ok().map(Call::{variant})"),
        table("SCHEMAS", "fn() -> schemars::Schema", "|| schemars::schema_for!({type})"),
        "pub fn write(call: &Call) -> Option<String> { serde_json::to_string(call).ok() }",
    ]
    from_value = table("READERS", "fn(serde_json::Value) -> Option<Call>", "|value| serde_json::from_value(value).ok().map(Call::{variant})")
    return "\n".join(library), f"#![allow(clippy::all)]\nuse derived::Call;\n{from_value}"
