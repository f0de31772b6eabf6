// Goes from a bare URL to a call, with the official client. It prints the address that its user must
// open, and reads the address that they were sent back to. It then calls again for each further line.

import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [url, clientMetadataUrl] = process.argv.slice(2);
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const kept = {};
const redirectUrl = "http://127.0.0.1:9/callback";
const authProvider = {
  redirectUrl,
  clientMetadataUrl,
  clientMetadata: { client_name: "A client", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none", grant_types: ["authorization_code", "refresh_token"] },
  redirectToAuthorization: (address) => console.log(String(address)),
  invalidateCredentials: () => delete kept.Tokens,
};
for (const name of ["ClientInformation", "Tokens", "CodeVerifier", "DiscoveryState"]) {
  authProvider[`save${name}`] = (value) => void (kept[name] = value);
  authProvider[name[0].toLowerCase() + name.slice(1)] = () => kept[name];
}

const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
async function call(through) {
  const client = new Client({ name: "A client", version: "1" }, { versionNegotiation: { mode: "auto" } });
  try {
    await client.connect(through);
    console.log((await client.callTool({ name: "who_am_i" })).content[0].text);
    await client.close();
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
  }
}

const first = transport();
await call(first);
await first.finishAuth(new URL((await lines.next()).value).searchParams);
do await call(transport());
while (!(await lines.next()).done);
