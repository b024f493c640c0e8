// Signs in with the official TypeScript SDK, knowing only the server's address, and calls a tool.
// Usage: node signed_in.mjs legacy|auto URL
import { createRequire } from "node:module";

// Unlike `import`, `require` looks in NODE_PATH.
const require = createRequire(import.meta.url);
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");

const [mode, url] = process.argv.slice(2);
const redirectUrl = "http://127.0.0.1/back";
const kept = {};

// What a browser would do, up to the last redirect.
async function browse(address) {
  const cookies = new Map();
  while (!address.href.startsWith(redirectUrl)) {
    const response = await fetch(address, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    if (!response.headers.has("location")) throw new Error(await response.text());
    address = new URL(response.headers.get("location"), address);
  }
  return address.searchParams;
}

const authProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], application_type: "native", token_endpoint_auth_method: "none", grant_types: ["authorization_code"] },
  redirectToAuthorization: async (address) => void (kept.callback = await browse(address)),
};
for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
  authProvider[name] = () => kept[name];
  authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => void (kept[name] = value);
}

const fresh = () => [
  new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } }),
  new StreamableHTTPClientTransport(new URL(url), { authProvider }),
];
const [stranger, first] = fresh();
await stranger.connect(first).catch((error) => {
  if (!kept.callback) throw error;
});
await first.finishAuth(kept.callback);
const [client, transport] = fresh();
await client.connect(transport);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const result = await client.callTool({ name: "shout", arguments: { text: "hello" } });
await client.close();
console.log(JSON.stringify({ tools, text: result.content[0].text }));
