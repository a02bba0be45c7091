// A real OpenID provider, for practice in lesson 13. It accepts any name and password, so never deploy it.
//
//     npm install oidc-provider@9.16.1
//     node oidc_provider.mjs [STEP]
//
// It prints its URL, which is its issuer. It starts with the library's default settings, which are not
// enough for an MCP server. Each time that you press Enter, it makes the next change to its settings.

import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import Provider from "oidc-provider";

const SCOPES = ["tickets:read", "tickets:write"];
const STEPS = [
  "the default settings",
  "dynamic registration is on",
  "the provider knows the server's scopes",
  "resource indicators are on, and tokens are opaque",
  "access tokens are JWTs",
];
const MY_APP = {
  client_id: "my-app", // a pre-registered client
  application_type: "native", // so its redirect URI may use any port
  token_endpoint_auth_method: "none",
  grant_types: ["authorization_code", "refresh_token"],
  redirect_uris: ["http://127.0.0.1/callback"],
};

function settingsFor(step) {
  const settings = { clients: [MY_APP], features: {} };
  const ticketServer = { scope: SCOPES.join(" "), accessTokenTTL: 600 };
  if (step >= 2) {
    settings.features.registration = { enabled: true };
  }
  if (step >= 3) {
    settings.scopes = ["openid", "offline_access", ...SCOPES];
  }
  if (step >= 4) {
    // A provider at work would look up the resource, and refuse a server that it does not know.
    settings.features.resourceIndicators = { getResourceServerInfo: () => ticketServer };
    settings.features.clientCredentials = { enabled: true };
    settings.features.introspection = { enabled: true };
  }
  if (step >= 5) {
    ticketServer.accessTokenFormat = "jwt";
  }
  return settings;
}

let step = Number(process.argv[2] ?? 1);
if (STEPS[step - 1] === undefined) {
  console.error(`STEP must be a number from 1 to ${STEPS.length}.`);
  process.exit(1);
}

let handleRequest;
const server = createServer((request, response) => handleRequest(request, response));
server.listen(0, "127.0.0.1"); // port 0 asks the system for a free port
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

function startStep() {
  handleRequest = new Provider(issuer, settingsFor(step)).callback();
  console.log(`\n${issuer}\nStep ${step} of ${STEPS.length}: ${STEPS[step - 1]}.`);
  if (step < STEPS.length) {
    console.log("Press Enter for the next step, or Ctrl-C to stop.");
  }
}

startStep();
createInterface({ input: process.stdin, terminal: false }).on("line", () => {
  if (step < STEPS.length) {
    step += 1;
  }
  startStep();
});
