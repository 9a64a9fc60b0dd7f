// Runs the OpenID Certified provider from .tools/oidc on loopback, and prints its issuer.
// Arguments: the client's redirect URI, and a JSON file of accounts that is read at each use.
const { generateKeyPairSync } = require("node:crypto");
const { readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

const [redirectUri, accountsFile] = process.argv.slice(2);
const library = join(__dirname, "../../.tools/oidc/node_modules/oidc-provider/lib/index.js");
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const LOGIN = `<!doctype html><form><label>Account <input name="account"></label>
  <button>Continue</button></form>`;

/** @param {unknown} _context @param {string} sub */
function findAccount(_context, sub) {
  const claims = JSON.parse(readFileSync(accountsFile, "utf8"))[sub];
  return claims && { accountId: sub, claims: () => ({ sub, ...claims }) };
}

const server = createServer().listen(0, "127.0.0.1", async () => {
  const { Provider } = await import(pathToFileURL(library).href);
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [{ client_id: "earmark", client_secret: "s3cret +/:%", redirect_uris: [redirectUri] }],
    claims: { profile: ["name"], email: ["email"], groups: ["groups"] },
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    pkce: { required: () => true },
    // The built-in login page loads a font from another host.
    features: { devInteractions: { enabled: false } },
    findAccount,
  });
  const handle = provider.callback();
  server.on("request", async (request, response) => {
    const url = new URL(request.url ?? "/", provider.issuer);
    if (!url.pathname.startsWith("/interaction/")) return handle(request, response);
    const accountId = url.searchParams.get("account");
    if (!accountId) return response.setHeader("content-type", "text/html").end(LOGIN);
    const grant = new provider.Grant({ accountId, clientId: "earmark" });
    grant.addOIDCScope("openid profile email groups");
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  });
  console.log(provider.issuer);
});
