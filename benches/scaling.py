"""How time and memory grow with ten times the input."""

import itertools
import json
import subprocess
import time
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


def stream() -> None:
    workspace.build()
    arguments: list[str | Path] = ["validate", "-d", FOLDER / "ours/tools.toml"]
    lines = [json.dumps(call) + "\n" for sample in corpus.tools_and_calls()[1].values() for call in sample]
    verdicts = subprocess.run([TOOLDEF, *arguments], input="".join(lines), capture_output=True, encoding="utf-8", check=False)
    valid = [line for line, verdict in zip(lines, verdicts.stdout.splitlines(), strict=True) if json.loads(verdict)["ok"]]
    texts = ("".join(itertools.islice(itertools.cycle(valid), count)) for count in [100_000, 1_000_000])
    compare("validate", *(cost(arguments, workspace.write("lines.jsonl", text)) for text in texts))
