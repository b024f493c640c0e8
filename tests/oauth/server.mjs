// A real OAuth server, with PKCE required and refresh tokens rotated, and a small API behind it.
// It prints its address. Under /test it shows its counts, and ends tokens or grants.
import { once } from "node:events";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const { default: Provider } = await import(pathToFileURL(`${process.env.TOOLDEF_OIDC_PROVIDER}/lib/index.js`));
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const state = { refreshes: 0, failures: 0, lifetime: 3600, tokens: [], grants: [] };

const provider = new Provider(issuer, {
  // A native client may come back to any port on loopback.
  clients: [{
    client_id: "tooldef", client_secret: "planted client secret", application_type: "native",
    token_endpoint_auth_method: "client_secret_basic", grant_types: ["authorization_code", "refresh_token"],
    redirect_uris: ["http://127.0.0.1/api/integrations/files/callback"],
  }],
  scopes: ["openid", "offline_access", "files.read", "files.write"],
  pkce: { required: () => true },
  rotateRefreshToken: true,
  clockTolerance: 0,
  ttl: { AccessToken: () => state.lifetime },
  features: { devInteractions: { enabled: false } },
  findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
});
provider.on("grant.error", () => state.failures++);
provider.on("grant.success", ({ oidc, body }) => {
  state.refreshes += oidc.params.grant_type === "refresh_token";
  state.tokens.push(body.access_token, body.refresh_token);
});

const FILES = [
  { id: "d1", name: "Reports", kind: "folder", parent: "root" },
  { id: "f1", name: "<b>Notes</b>", kind: "file", parent: "root" },
  ...["January", "February", "March"].map((name, index) => ({ id: `r${index}`, name, kind: "file", parent: "d1" })),
];

async function consent(request, response, query) {
  const { params } = await provider.interactionDetails(request, response);
  if (!query.has("grant")) {
    response.setHeader("Content-Type", "text/html");
    return response.end('<a href="?grant=all">Allow</a> <a href="?grant=none">Deny</a>');
  }
  if (query.get("grant") === "none") return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId: "ada", clientId: "tooldef" });
  for (const scope of params.scope.split(" ")) {
    if (scope === query.get("but")) grant.rejectOIDCScope(scope);
    else grant.addOIDCScope(scope);
  }
  const grantId = await grant.save();
  state.grants.push(grantId);
  return provider.interactionFinished(request, response, { login: { accountId: "ada" }, consent: { grantId } });
}

async function control(query) {
  state.lifetime = Number(query.get("lifetime") ?? state.lifetime);
  if (query.has("end_tokens")) for (const token of state.tokens) await (await provider.AccessToken.find(token))?.destroy();
  if (query.has("end_grants")) for (const id of state.grants) await provider.RefreshToken.revokeByGrantId(id);
  return state;
}

function files(path, query) {
  if (path !== "/api/files") return FILES.find(({ id }) => path.endsWith(`/${id}`));
  const matches = FILES.filter(({ name, parent }) => name.includes(query.get("text") ?? "") && parent === (query.get("folder") ?? parent));
  const start = Number(query.get("page"));
  return { files: matches.slice(start, start + 2), next: matches[start + 2] && start + 2 };
}

const handle = provider.callback();
server.on("request", async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  const json = (status, body) => response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  if (pathname.startsWith("/interaction/")) return consent(request, response, searchParams);
  if (pathname === "/test") return json(200, await control(searchParams));
  // Slow enough that calls overlap a refresh.
  if (pathname === "/token") await new Promise((resolve) => setTimeout(resolve, 200));
  if (!pathname.startsWith("/api/")) return handle(request, response);
  const token = await provider.AccessToken.find(request.headers.authorization?.slice("Bearer ".length) ?? "");
  return token ? json(200, files(pathname, searchParams)) : json(401, { error: "invalid_token" });
});
console.log(`Listening on ${issuer}`);
