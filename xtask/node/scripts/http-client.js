// The official TypeScript client searches, follows progress and answers approvals over HTTP.
// Usage: node http-client.js URL TOKEN HASHLOCK_TOKEN

import assert from "node:assert/strict";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CallToolResultSchema,
  ElicitRequestSchema,
  ProgressNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";

const ORDER = { side: "SELL", amount: "2", baseToken: "ETH", quoteToken: "USDC" };

const [url, token, credential] = process.argv.slice(2);
assert(url && token && credential, "usage: node http-client.js URL TOKEN HASHLOCK_TOKEN");

const client = new Client({ name: "interop", version: "0" }, { capabilities: { elicitation: {} } });
let [questions, reports] = [0, 0];
client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
  assert.match(params.message, /2 ETH/);
  return ++questions === 1 ? { action: "decline" } : { action: "accept", content: { approve: true } };
});
client.setNotificationHandler(ProgressNotificationSchema, () => void reports++);

/**
 * @param {string} name
 * @param {Record<string, unknown>} input
 */
async function call(name, input) {
  const params = { name, arguments: input, _meta: { progressToken: name } };
  const [block] = CallToolResultSchema.parse(await client.callTool(params)).content;
  assert(block?.type === "text");
  return JSON.parse(block.text);
}

const headers = { Authorization: `Bearer ${token}`, "X-Hashlock-Token": credential };
const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
await client.connect(transport);
try {
  assert.equal(transport.protocolVersion, "2025-11-25");
  assert.equal((await client.listTools()).tools.length, 4);
  const [found] = (await call("find_tools", { query: "create a network" })).tools;
  const { network } = await call(found.call_with, { name: found.name, arguments: { name: "http" } });
  await call("lab_start_network", { networkId: network.id });
  await call("lab_mine_blocks", { networkId: network.id, blocks: 500 });
  assert(reports > 0, "no progress was reported");

  const sell = () => call("call_destructive", { name: "hashlock_create_rfq", arguments: ORDER });
  assert.equal((await sell()).error.code, "APPROVAL_DENIED");
  assert.equal((await sell()).id, "rfq-1");
  await transport.terminateSession();
  console.log(`Negotiated ${transport.protocolVersion}, saw progress, answered ${questions} approvals.`);
} finally {
  await client.close();
}
