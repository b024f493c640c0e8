"""The 400 tools that the benchmarks share, and calls to them."""

import json
import random
from pathlib import Path
from typing import Any

from accuracy import cases

CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus"
TOOLS = 400
WORDS = ["the", "report", "main", "src", "readme", "issue", "fix", "team", "2030", "meeting", "notes", "open", "weekly", "résumé", "build", "error", "plan"]
FORMATTED = {"uuid": "01890a5d-ac96-774b-bcce-b302099a8057", "uri": "https://example.com/a/b", "date": "2030-01-31"}

Json = dict[str, Any]


def mcp_tools() -> list[Json]:
    paths = sorted((CORPUS / "mcp").glob("*.json"))
    listed = [(path.stem, tool) for path in paths for tool in json.loads(path.read_text(encoding="utf-8"))["tools"]]
    return [{"name": f"{stem}_{it['name']}", "description": it["description"], "inputSchema": it["inputSchema"]} for stem, it in listed]


def bfcl(count: int) -> tuple[list[Json], list[Json]]:
    """The first tools of the seeded sample that have an answer, and those answers."""
    tools: dict[str, Json] = {}
    calls: list[Json] = []
    for case in cases.sample(CORPUS / "bfcl", "report", 200):
        tool = next((it for it in case["tools"] if case["calls"] and it["name"] == case["calls"][0]["name"]), None)
        if tool and tool["name"] not in tools and len(tools) < count:
            tools[tool["name"]] = tool
            calls += [{"name": call["name"], "arguments": first_accepted(call["arguments"])} for call in case["calls"]]
    return list(tools.values()), calls


def first_accepted(expected: Any) -> Any:
    if isinstance(expected, list):
        return [first_accepted(item) for item in expected]
    if not isinstance(expected, dict):
        return expected
    if "$like" in expected:
        return expected["$like"]
    accepted = {name: [value for value in map(first_accepted, it["$any"]) if value != ""] for name, it in expected.items()}
    return {name: values[0] for name, values in accepted.items() if values}


def made_up(schema: Json, root: Json, dice: random.Random, depth: int = 0) -> Any:
    """A plausible value. Those that a constraint refuses are dropped later."""
    if "$ref" in schema:
        return made_up(root["$defs"][schema["$ref"].split("/")[-1]], root, dice, depth)
    if "const" in schema or "enum" in schema:
        return dice.choice(schema.get("enum") or [schema["const"]])
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return made_up(dice.choice(branches), root, dice, depth)
    kind = schema.get("type", "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            members = schema.get("properties", {}).items()
            kept = [(name, it) for name, it in members if name in schema.get("required", []) or depth < 4 and dice.random() < 0.5]
            return {name: made_up(it, root, dice, depth + 1) for name, it in kept}
        case "array":
            return [made_up(schema.get("items", {}), root, dice, depth + 1) for _ in range(dice.randint(1, 3))]
        case "integer" | "number":
            return int(schema.get("minimum", 1)) + dice.randrange(50)
        case "boolean":
            return dice.random() < 0.5
        case "null":
            return None
    return FORMATTED.get(schema.get("format", ""), " ".join(dice.choices(WORDS, k=dice.choice([1, 1, 1, 2, 3, 12]))))


def tools_and_calls() -> tuple[list[Json], dict[str, list[Json]]]:
    mcp, dice = mcp_tools(), random.Random(1)
    others, answers = bfcl(TOOLS - len(mcp))
    made = [{"name": it["name"], "arguments": made_up(it["inputSchema"], it["inputSchema"], dice)} for it in mcp for _ in range(4)]
    return mcp + others, {"BFCL": answers, "MCP": made}
