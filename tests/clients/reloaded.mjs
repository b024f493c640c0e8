// Renames a tool in the definitions, and prints the lists that the official TypeScript SDK has before and once it is told.
// Usage: node reloaded.mjs legacy|auto URL, or node reloaded.mjs legacy|auto COMMAND...
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

// Unlike `import`, `require` looks in NODE_PATH.
const require = createRequire(import.meta.url);
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [mode, target, ...args] = process.argv.slice(2);
const { promise: told, resolve } = Promise.withResolvers();
const listChanged = { tools: { onChanged: (_error, tools) => resolve(tools) } };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode }, listChanged });
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args, env: process.env }),
);
const names = (tools) => tools.map((tool) => tool.name);
const before = names((await client.listTools()).tools);
const file = "definitions/tools.toml";
const edited = readFileSync(file, "utf8").replace("tools.shout", "tools.yell");
// The client opens its stream some time after it has connected.
const saving = setInterval(() => writeFileSync(file, edited), 1000);
setTimeout(() => resolve([]), 30_000).unref();
const after = names(await told);
clearInterval(saving);
await client.close();
console.log(JSON.stringify({ before, after }));
