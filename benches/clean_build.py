"""A clean debug build of a user's crate with only the core, beside the same crate on an earlier commit."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workspace import FOLDER, ROOT, core_dependencies, logged_cpu, wrapper, write

BASELINE = "ec3cb98"
COSTLIEST = 12


def user_crate(side: str, source: Path) -> Path:
    """It has cargo's default profile, and the versions that `source` has locked."""
    manifest = write(f"core/{side}/Cargo.toml", f'[workspace]\n[package]\nname = "user"\nedition = "2024"\n[dependencies]\n{core_dependencies(source)}\n')
    write(f"core/{side}/build.rs", 'fn main() { tooldef_codegen::build("tools.toml") }')
    write(f"core/{side}/src/main.rs", 'tooldef_runtime::include_tools!();\nfn main() { println!("{:?}", CATALOG.all().validate_json("{}").err()) }')
    crate = manifest.parent
    shutil.copy(source / "Cargo.lock", crate)
    shutil.copy(FOLDER / "core/source/examples/contacts/tools.toml", crate)
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=crate, check=True)
    return crate


def build(crate: Path) -> float:
    """The CPU time of cargo and of all that it starts."""
    script = write(f"core/{crate.name}/wrapper", wrapper(crate / "cpu.log"))
    script.chmod(0o755)
    variables = os.environ | {"CARGO_TARGET_DIR": str(crate / "target"), "RUSTC_WRAPPER": str(script)}
    cargo = subprocess.Popen(["cargo", "build", "--quiet", "--jobs", "1"], cwd=crate, env=variables)
    _, status, usage = os.wait4(cargo.pid, 0)
    if status:
        raise SystemExit(f"the build in {crate} failed")
    return usage.ru_utime + usage.ru_stime


def compare() -> None:
    source = FOLDER / "core/source"
    shutil.rmtree(source.parent, ignore_errors=True)
    source.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", BASELINE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "--extract"], cwd=source, input=archive, check=True)
    crates = [user_crate("now", ROOT), user_crate(BASELINE, source)]
    # Side by side, so that whatever else loads the machine slows both alike.
    with ThreadPoolExecutor() as pool:
        totals = list(pool.map(build, crates))
    for crate, total in zip(crates, totals, strict=True):
        logged = logged_cpu(crate / "cpu.log")
        print(f"{crate.name}: {total:.1f} s of CPU, {len(logged)} packages")
        for name, spent in logged.most_common(COSTLIEST):
            print(f"  {spent / 1000:5.1f} s {name}")
    print(f"now / {BASELINE}: {totals[0] / totals[1]:.2f}")
