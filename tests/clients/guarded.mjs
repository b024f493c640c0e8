// Writes and deletes through examples/guarded_files with the official TypeScript SDK, and prints what it saw as JSON.
// Usage: node guarded.mjs legacy|auto URL, or node guarded.mjs legacy|auto COMMAND...
import { createRequire } from "node:module";

// Unlike `import`, `require` looks in NODE_PATH.
const require = createRequire(import.meta.url);
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [mode, target, ...args] = process.argv.slice(2);
const options = { versionNegotiation: { mode }, capabilities: { elicitation: { form: {} } } };
const client = new Client({ name: "test", version: "1" }, options);
const questions = [];
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions.push(params.message);
  return params.message.includes("keep") ? { action: "decline" } : { action: "accept", content: {} };
});
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args, env: process.env }),
);
const results = [];
for (const [name, values] of [
  ["read_text_file", { path: "src/keep.txt" }],
  ["write_file", { path: "out/a.txt", content: "new" }],
  ["write_file", { path: "out/../src/c.txt", content: "new" }],
  ["delete_file", { path: "src/keep.txt" }],
  ["delete_file", { path: "src/old.txt" }],
]) results.push(await client.callTool({ name, arguments: values }));
const tools = (await client.listTools()).tools;
await client.close();
console.log(JSON.stringify({ tools, questions, results }));
