// A company's sign-in: a real OAuth server that registers clients, and gives JWTs for the resource that they name.
// It prints its address. /test/token signs any claims with its key, and /test/rotate replaces that key.
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const { default: Provider } = await import(pathToFileURL(`${process.env.TOOLDEF_OIDC_PROVIDER}/lib/index.js`));
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const SCOPES = ["tooldef:access_time", "tooldef:read_files"];

function start() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const kid = randomUUID();
  const provider = new Provider(issuer, {
    jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid }] },
    scopes: ["openid", ...SCOPES],
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_context, audience) => ({ audience, scope: SCOPES.join(" "), accessTokenFormat: "jwt" }),
      },
    },
    extraTokenClaims: () => ({ workspace: "lab" }),
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  });
  return { privateKey, kid, provider, handle: provider.callback() };
}
let current = start();

// The user agrees to the time, and not to files.
async function consent(request, response) {
  const { provider } = current;
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "ada", clientId: params.client_id });
  grant.addOIDCScope(SCOPES[0]);
  grant.rejectOIDCScope(SCOPES[1]);
  grant.addResourceScope(params.resource, SCOPES[0]);
  grant.rejectResourceScope(params.resource, SCOPES[1]);
  return provider.interactionFinished(request, response, { login: { accountId: "ada" }, consent: { grantId: await grant.save() } });
}

function signed(claims) {
  const parts = [{ alg: "RS256", kid: current.kid }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"));
  return [...parts, sign("sha256", Buffer.from(parts.join(".")), current.privateKey).toString("base64url")].join(".");
}

server.on("request", async (request, response) => {
  if (request.url.startsWith("/interaction/")) return consent(request, response);
  if (request.url === "/test/token") return response.end(signed(await json(request)));
  if (request.url !== "/test/rotate") return current.handle(request, response);
  current = start();
  return response.end();
});
console.log(`Listening on ${issuer}`);
