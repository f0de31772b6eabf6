// Lists and calls the shop's tools with the official TypeScript client, and prints what it saw.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, token, version] = process.argv.slice(2);
const options =
  version === "2026-07-28"
    ? { versionNegotiation: { mode: "auto" } }
    : { supportedProtocolVersions: [version] };
const client = new Client({ name: "tests", version: "1" }, options);
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
const { tools } = await client.listTools();
console.log(
  JSON.stringify({
    version: client.getNegotiatedProtocolVersion(),
    tools: tools.map((tool) => tool.name),
    found: await client.callTool({ name: "list_products", arguments: { search: "mug" } }),
    missing: await client.callTool({ name: "get_product", arguments: { id: 99 } }),
  }),
);
await client.close();
