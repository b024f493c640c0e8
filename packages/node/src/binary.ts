import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The tooldef binary that came in this package. */
export function binary(): string {
  if (process.env.TOOLDEF_BINARY) return process.env.TOOLDEF_BINARY;
  const platform = `${process.platform}-${process.arch}`;
  const name = process.platform === "win32" ? "tooldef.exe" : "tooldef";
  const path = fileURLToPath(new URL(`../binaries/${platform}/${name}`, import.meta.url));
  if (!existsSync(path)) {
    throw new Error(`this package has no tooldef for ${platform}: build one with cargo, and name it in TOOLDEF_BINARY`);
  }
  return path;
}
