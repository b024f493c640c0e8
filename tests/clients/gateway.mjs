// Uses `server-everything`, or a gateway in front of it, with the official TypeScript SDK, and
// prints what it saw as JSON.
// Usage: node gateway.mjs legacy|auto URL, or node gateway.mjs legacy|auto COMMAND...
import { createRequire } from "node:module";
import { setTimeout } from "node:timers/promises";

// Unlike `import`, `require` looks in NODE_PATH.
const require = createRequire(import.meta.url);
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [mode, target, ...args] = process.argv.slice(2);
const options = { versionNegotiation: { mode }, capabilities: { elicitation: { form: {} } } };
const client = new Client({ name: "test", version: "1" }, options);
const seen = { progress: [], question: null };
client.setRequestHandler("elicitation/create", ({ params }) => {
  seen.question = [params.message, params.requestedSchema];
  return { action: "accept", content: { name: "Ada" } };
});
const changed = {};
changed.promise = new Promise((resolve) => (changed.resolve = resolve));
client.setNotificationHandler("notifications/resources/list_changed", () => changed.resolve(true));
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);
const call = async (name, values, options) => (await client.callTool({ name, arguments: values }, options)).content;

seen.instructions = client.getInstructions();
seen.resources = (await client.listResources()).resources.filter(({ uri }) => uri.includes("static"));
seen.templates = (await client.listResourceTemplates()).resourceTemplates;
seen.document = (await client.readResource({ uri: seen.resources[0].uri })).contents;
seen.missing = await client.readResource({ uri: "demo://nothing" }).catch((error) => error.code);
seen.prompts = (await client.listPrompts()).prompts;
seen.prompt = (await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } })).messages;
seen.slow = await call("trigger-long-running-operation", { duration: 0.6, steps: 3 }, { onprogress: (it) => seen.progress.push(it) });
// The SDK may drop a report that arrives together with the result.
seen.progress = seen.progress.slice(0, 2);
seen.answered = await call("trigger-elicitation-request", {});

if (client.getNegotiatedProtocolVersion() >= "2026-07-28") await client.listen({ resourcesListChanged: true });
seen.link = await call("gzip-file-as-resource", { name: `${mode}.gz`, data: "data:text/plain,hello" });
seen.linked = (await client.readResource({ uri: seen.link[0].uri })).contents;
seen.changed = client.getServerCapabilities().resources.listChanged ? await Promise.race([changed.promise, setTimeout(20_000, false, { ref: false })]) : false;
await client.close();
console.log(JSON.stringify(seen).replaceAll(`${mode}.gz`, "file.gz"));
