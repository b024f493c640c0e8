"""How time and memory grow with ten times the input."""

import itertools
import json
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import corpus
import workspace
from workspace import FOLDER, TOOLDEF


def cost(arguments: list[str | Path], given: Path = Path("/dev/null")) -> tuple[float, float]:
    """The least wall time of three runs in seconds, and the peak memory in MiB."""
    costs = []
    for _ in range(3):
        with given.open("rb") as lines:
            started = time.perf_counter()
            command = ["/usr/bin/time", "-f", "%M", TOOLDEF, *arguments]
            done = subprocess.run(command, stdin=lines, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
            costs.append((time.perf_counter() - started, int(done.stderr.split()[-1]) / 1024))
    return min(costs)


def compare(name: str, small: tuple[float, float], large: tuple[float, float]) -> None:
    print(f"{name}: {small[0]:.3f} s, then {large[0]:.3f} s ({large[0] / small[0]:.1f} times);", end=" ")
    print(f"{small[1]:.0f} MiB, then {large[1]:.0f} MiB ({large[1] / small[1]:.1f} times)")


def definitions() -> None:
    workspace.build()
    tools = corpus.tools_and_calls()[0]
    copies = [[it | {"name": f"c{copy}_{it['name']}"} for copy in range(count) for it in tools] for count in [1, 10]]
    files = [workspace.imported(TOOLDEF, listed, f"{len(listed)}.toml") for listed in copies]
    for command in [["check"], ["generate", "--out", str(FOLDER / "out")]]:
        compare(command[0], *(cost([*command, "-d", file]) for file in files))
    shared_types()
    parts()


def shared_types() -> None:
    """Every tool reaches every type."""

    def file(count: int) -> Path:
        def part(n: int) -> str:
            links = "".join(f'properties.p{k} = {{ type = "y{(2 * n + k) % count}", required = false }}\n' for k in [1, 2])
            return f'[types.y{n}]\n{links}[tools.u{n}]\ndescription = "A tool"\nargs.a = "y{n}"\n'

        return workspace.write(f"shared-{count}.toml", '[tools.t0]\ndescription = "The time"\nbuiltin = "current_time"\n' + "".join(map(part, range(count))))

    line = workspace.write("line.jsonl", '{"name": "u0", "arguments": {"a": {}}}\n')
    for command in [["check"], ["call", "t0"], ["validate"], ["prompt"]]:
        compare(f"shared types, {command[0]}", *(cost([*command, "-d", file(count)], line) for count in [1_000, 10_000]))


def each(count: int, pattern: str, separator: str = "\n") -> str:
    return separator.join(pattern.replace("#", str(number)) for number in range(count))


TOOL = '[tools.t]\ndescription = "A tool"\n'
NUMBERED = '[tools.t#]\ndescription = "A tool"\n'
PARTS: dict[str, Callable[[int], str]] = {
    "tools": lambda n: each(n, NUMBERED + 'args.a = "string"'),
    "arguments": lambda n: TOOL + each(n, 'args.a# = "string"'),
    "enum values": lambda n: TOOL + "args.a.enum = [" + each(10 * n, '"v#"', ",") + "]",
    "alternatives": lambda n: TOOL + "args.a.one_of = [" + each(n, '{ const = "v#" }', ",") + "]",
    "examples": lambda n: TOOL + each(n, 'args.a# = { type = "string", required = false }') + "\nexamples = [" + each(n, '{ a# = "x" }', ",") + "]",
    "types": lambda n: each(n, 'types.y#.properties.a = "string"') + "\n" + each(n, NUMBERED + 'args.a = "y#"'),
    "capabilities": lambda n: each(n, 'capabilities.c# = "Can"') + "\npolicy.allow = [" + each(n, '"c#"', ",") + "]\n" + each(n, NUMBERED + 'capabilities = ["c#"]'),
    "providers": lambda n: each(n, '[providers.p#]\nbase_url = "https://p#.example"\n' + NUMBERED + 'provider = "p#"\nhttp = { method = "get", path = "/" }'),
    "routes": lambda n: each(n, NUMBERED + 'route = { namespace = "n", feature = "f#", method = "get" }'),
    "resources": lambda n: each(n // 5, 'types.y#.properties.a = "string"\nresources.r# = { namespace = "n", type = "y#" }'),
    "mistakes": lambda n: each(n, 'types.type# = "string"') + "\n" + TOOL + "args = { " + each(n, 'a# = "tpye#"', ", ") + " }",
}


def parts() -> None:
    """The processor time of `check`, as each part of a definition grows alone."""
    for name, text in PARTS.items():
        seconds = []
        for count in [2_000, 20_000]:
            file = workspace.write("part.toml", f"version = 1\n{text(count)}\n")
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            done = subprocess.run([TOOLDEF, "check", "-d", file], capture_output=True, check=False)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            assert (done.returncode != 0) == (name == "mistakes"), done.stderr[:500]
            seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
        print(f"{name}: {seconds[0]:.3f} s, then {seconds[1]:.3f} s ({seconds[1] / seconds[0]:.1f} times)")


def stream() -> None:
    workspace.build()
    arguments: list[str | Path] = ["validate", "-d", FOLDER / "ours/tools.toml"]
    lines = [json.dumps(call) + "\n" for sample in corpus.tools_and_calls()[1].values() for call in sample]
    verdicts = subprocess.run([TOOLDEF, *arguments], input="".join(lines), capture_output=True, encoding="utf-8", check=False)
    valid = [line for line, verdict in zip(lines, verdicts.stdout.splitlines(), strict=True) if json.loads(verdict)["ok"]]
    texts = ("".join(itertools.islice(itertools.cycle(valid), count)) for count in [100_000, 1_000_000])
    compare("validate", *(cost(arguments, workspace.write("lines.jsonl", text)) for text in texts))
