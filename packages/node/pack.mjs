// Makes the npm package: node packages/node/pack.mjs OUT_FOLDER PLATFORM=BINARY...
// PLATFORM is Node.js's, such as linux-x64. It needs npm, and no Rust.

import { execSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

const [out, ...binaries] = process.argv.slice(2);
if (!out || binaries.length === 0) throw new Error("usage: pack.mjs OUT_FOLDER PLATFORM=BINARY...");
const here = import.meta.dirname;
mkdirSync(out, { recursive: true });
const stage = mkdtempSync(resolve(out, "stage-"));

for (const name of ["src", "tsconfig.json"]) cpSync(join(here, name), join(stage, name), { recursive: true });
cpSync(join(here, "../../LICENSE"), join(stage, "LICENSE"));
// The version is stated once, for the crates.
const version = readFileSync(join(here, "../../Cargo.toml"), "utf8").match(/^version = "(.+)"/m)?.[1];
const manifest = JSON.parse(readFileSync(join(here, "package.json"), "utf8"));
writeFileSync(join(stage, "package.json"), JSON.stringify({ ...manifest, version }, null, 2));

for (const pair of binaries) {
  const [platform, binary] = pair.split(/=(.*)/);
  const target = join(stage, "binaries", platform, basename(binary));
  mkdirSync(dirname(target), { recursive: true });
  cpSync(binary, target);
  chmodSync(target, 0o755);
}

execSync("npm install --no-audit --no-fund --loglevel error && npx tsc && npm pack --loglevel error", { cwd: stage, stdio: "inherit" });
renameSync(join(stage, `tooldef-${version}.tgz`), join(out, `tooldef-${version}.tgz`));
rmSync(stage, { recursive: true });
