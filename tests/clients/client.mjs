// Lists and calls tools with the official TypeScript SDK, and prints what it saw as JSON.
// Usage: node client.mjs legacy|auto URL, or node client.mjs legacy|auto COMMAND...
import { createRequire } from "node:module";

// Unlike `import`, `require` looks in NODE_PATH.
const require = createRequire(import.meta.url);
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [mode, target, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);
const call = (name, values) => client.callTool({ name, arguments: values });
const seen = {
  revision: client.getNegotiatedProtocolVersion(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  valid: await call("shout", { text: "héllo" }),
  invalid: await call("shout", {}),
  denied: await call("save", { path: "saved.txt", content: "x" }).catch((error) => error.code),
};
await client.close();
console.log(JSON.stringify(seen));
