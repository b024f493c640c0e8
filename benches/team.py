"""What a team's server adds: the cost of watching, counting, tracing and logging, and memory over many reloads."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import servers
import workspace
from servers import CONTACTS, Command
from workspace import ROOT, TOOLDEF

ROUNDS = 40
RELOADS = 100
QUIET = ["env", "TOOLDEF_LOG=tooldef=warn"]


class Collector(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving(command: Command, name: str) -> Iterator[tuple[str, int, Path]]:
    """The contacts' address, the server's process id, and its log."""
    log = workspace.write(f"{name}.log", "")
    with log.open("w") as stderr, subprocess.Popen([*command, "--http", "127.0.0.1:0", "--rate-limit", "1000000"], stderr=stderr) as server:
        while "Listening on " not in (said := log.read_text()):
            assert server.poll() is None, said
            time.sleep(0.1)
        try:
            yield said.split("Listening on ")[1].split()[0] + CONTACTS, server.pid, log
        finally:
            server.terminate()


def sign_up() -> str:
    workspace.build()
    os.environ["TOOLDEF_DATABASE_URL"] = os.environ["TOOLDEF_TEST_POSTGRES"] + "/postgres"
    return workspace.output(TOOLDEF, "keys", "create", "--user", "ada", "--workspace", "lab").strip()


def cost() -> None:
    """TOOLDEF_BASELINE may name the binary of another commit, whose database is then its own."""
    key = sign_up()
    collector = ThreadingHTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    counted: Command = [TOOLDEF, "serve", "--watch", "--metrics", "127.0.0.1:0", "--log-format", "json"]
    ways: dict[str, Command] = {
        "off": [*QUIET, TOOLDEF, "serve"],
        "log": [TOOLDEF, "serve", "--log-format", "text"],
        "all but traces": counted,
        "all": ["env", f"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:{collector.server_port}", *counted],
    }
    keys = dict.fromkeys(ways, key)
    if baseline := os.environ.get("TOOLDEF_BASELINE"):
        workspace.output("psql", os.environ["TOOLDEF_DATABASE_URL"], "--command", "CREATE DATABASE baseline")
        own = f"TOOLDEF_DATABASE_URL={os.environ['TOOLDEF_TEST_POSTGRES']}/baseline"
        ways = {"baseline": [*QUIET, own, baseline, "serve"], **ways}
        keys["baseline"] = workspace.output("env", own, baseline, "keys", "create", "--user", "ada", "--workspace", "lab").strip()
    shout = workspace.write("shout.toml", servers.SHOUT)
    servers.paired({name: [*command, "--mcp", "-d", shout] for name, command in ways.items()})
    with ExitStack() as stack:
        urls = {name: stack.enter_context(serving([*command, "-d", ROOT / "examples/contacts/tools.toml"], name))[0] for name, command in ways.items()}
        shown = {name: f"{url}/{servers.create(url, keys[name])}" for name, url in urls.items()}
        for name, (ratio,) in servers.ratios(list(ways), lambda name: [servers.rate([shown[name]], keys[name], False, 1)], ROUNDS).items():
            print(f"{name}: {ratio:.3f} for REST show")


def reloads() -> None:
    """400 tools beside the contacts. `servers.rate` fails on any answer but a 2xx."""
    key = sign_up()
    contacts = workspace.write("ours/contacts.toml", (ROOT / "examples/contacts/tools.toml").read_text())
    text = f"include = ['tools.toml', '{contacts.name}']\n"
    file = workspace.write("ours/watched.toml", text)
    with serving(["env", "TOOLDEF_LOG=tooldef::reload=info", TOOLDEF, "serve", "--watch", "-d", file], "reloads") as (url, pid, log):

        def edit() -> None:
            for count in range(1, RELOADS + 1):
                file.write_text(f"{text}# {count}\n")
                while log.read_text().count("reloaded") < count:
                    time.sleep(0.02)
                if count in (1, 10, 25, 50, 75, RELOADS):
                    resident = int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])
                    print(f"after {count} reloads: {resident / 1024:.0f} MiB", flush=True)

        editor, shown, calls = threading.Thread(target=edit, daemon=True), f"{url}/{servers.create(url, key)}", 0.0
        editor.start()
        while editor.is_alive():
            calls += servers.rate([shown], key, False) * servers.SECONDS
        print(f"about {calls:.0f} calls, and none failed")
