"""`tooldef serve` beside other MCP servers, and beside a bare REST handler. Rounds alternate between them."""

import json
import os
import random
import re
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import workspace
from workspace import ROOT, TARGET, TOOLDEF

ROUNDS = 3
SECONDS = 2
SHOUT = '[tools.shout]\ndescription = "Shout"\nbuiltin = "text_uppercase"\nargs.text = { type = "string", max_length = 100 }'
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
CALL = b'{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"shout","arguments":{"text":"hello"}}}\n'
CONTACT = '{"first_name": "Ada", "last_name": "Lovelace", "emails": ["ada@example.com"]}'
CONTACTS = "/api/v1/workspaces/contacts"

Command = list[str | Path]


def mcp_round(command: Command, seconds: float = SECONDS) -> list[float]:
    """Milliseconds to the first answer, calls a second with 1 and with 32 in flight, and peak MiB."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdin and server.stdout
        requests, answers, sent = server.stdin.fileno(), server.stdout, 0
        os.write(requests, json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": HELLO}).encode() + b"\n")
        assert b"serverInfo" in answers.readline()
        figures = [(time.perf_counter() - started) * 1000]
        os.write(requests, b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        for in_flight in [1, 32]:
            started, before = time.perf_counter(), sent
            while time.perf_counter() - started < seconds:
                os.write(requests, b"".join(CALL % (sent + 1 + n) for n in range(in_flight)))
                sent += in_flight
                assert all(b"HELLO" in answers.readline() for _ in range(in_flight))
            figures.append((sent - before) / (time.perf_counter() - started))
        peak = Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        return [*figures, int(peak) / 1024]


def mcp() -> None:
    workspace.build()
    servers: dict[str, Command] = {
        "tooldef": [TOOLDEF, "serve", "--mcp", "-d", workspace.write("shout.toml", SHOUT)],
        "rmcp": [TARGET / "release/rmcp_server"],
        "FastMCP": [Path(os.environ["TOOLDEF_FASTMCP"]) / "bin/python", ROOT / "benches/peers/fastmcp_server.py"],
    }
    compare(servers)


def rules() -> None:
    """Each of the ten rules selects the tool, and is judged to its end."""
    workspace.build()
    conditions = ["unless.text.max_length = 50", "unless.text.pattern = '^h'", "when.text.enum = ['a', 'b']", "unless.text.under = '.'", "when.text.min_length = 9"]
    ruled = SHOUT + "".join(f'\n[[policy.rules]]\ntools = ["shout"]\n{condition}' for condition in conditions * 2)
    plain: Command = [TOOLDEF, "serve", "--mcp", "-d", workspace.write("shout.toml", SHOUT)]
    audited: Command = [*plain, "--audit", workspace.write("audit.jsonl", "")]
    paired({"no rule": plain, "the same": plain, "ten rules": [*plain[:-1], workspace.write("ruled.toml", ruled)], "audit log": audited})


def ratios(names: list[str], measure: Callable[[str], list[float]], count: int) -> dict[str, list[float]]:
    """Each way's figures over the first way's, as medians. Short rounds in a shuffled order cancel the machine's drift."""
    order = random.Random(1)
    rounds = [{name: measure(name) for name in order.sample(names, len(names))} for _ in range(count)]
    columns = range(len(rounds[0][names[0]]))
    return {name: [statistics.median(it[name][n] / it[names[0]][n] for it in rounds) for n in columns] for name in names[1:]}


def paired(servers: dict[str, Command]) -> None:
    for name, (single, many) in ratios(list(servers), lambda name: mcp_round(servers[name], 0.25)[1:3], 60).items():
        print(f"{name}: {single:.3f} one at a time, {many:.3f} with 32 in flight", flush=True)


def compare(servers: dict[str, Command]) -> None:
    rounds = [{name: mcp_round(command) for name, command in servers.items()} for _ in range(ROUNDS)]
    for name in servers:
        start, single, many, peak = (statistics.median(column) for column in zip(*(it[name] for it in rounds), strict=True))
        print(f"{name}: starts in {start:.1f} ms; {single:.0f} calls/s one at a time, {many:.0f} with 32 in flight; {peak:.1f} MiB")


def listen(stack: ExitStack, command: Command) -> str:
    server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    assert server.stderr
    return server.stderr.readline().split()[-1] + CONTACTS


def rate(urls: list[str], key: str, creates: bool, seconds: int = SECONDS) -> float:
    """Requests a second, from 32 connections shared among the replicas."""
    options = ["-t1", f"-c{32 // len(urls)}", f"-d{seconds}", "-H", f"Authorization: Bearer {key}"]
    if creates:
        script = f"wrk.method = 'POST'; wrk.body = '{CONTACT}'; wrk.headers['Content-Type'] = 'application/json'"
        options += ["-s", str(workspace.write("create.lua", script))]
    loads = [subprocess.Popen(["wrk", *options, url], stdout=subprocess.PIPE, text=True) for url in urls]
    reports = "".join(load.communicate()[0] for load in loads)
    assert "Non-2xx" not in reports and "Socket errors" not in reports, reports
    return sum(map(float, re.findall(r"Requests/sec: +([\d.]+)", reports)))


def create(url: str, key: str) -> str:
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, CONTACT.encode(), headers)) as reply:
        return str(json.load(reply)["data"]["id"])


def rest() -> None:
    workspace.build()
    # The bare handler logs no requests either.
    os.environ["TOOLDEF_LOG"] = "tooldef=warn"
    os.environ["TOOLDEF_DATABASE_URL"] = os.environ["TOOLDEF_TEST_POSTGRES"] + "/postgres"
    key = workspace.output(TOOLDEF, "keys", "create", "--user", "ada", "--workspace", "lab").strip()
    ours: Command = [TOOLDEF, "serve", "--http", "127.0.0.1:0", "--rate-limit", "1000000", "-d", ROOT / "examples/contacts/tools.toml"]
    commands: list[Command] = [ours, [TARGET / "release/axum_server"]]
    for replicas in [1, 2]:
        with ExitStack() as stack:
            sides = [[listen(stack, command) for _ in range(replicas)] for command in commands]
            shown = [[f"{url}/{create(url, key)}" for url in urls] for urls in sides]
            for name, targets in [("show", shown), ("create", sides)]:
                rounds = [[rate(urls, key, name == "create") for urls in targets] for _ in range(ROUNDS)]
                tooldef, bare = (statistics.median(column) for column in zip(*rounds, strict=True))
                print(f"{name}, replicas: {replicas}: tooldef {tooldef:.0f}/s, bare {bare:.0f}/s: {tooldef / bare:.2f}", flush=True)
