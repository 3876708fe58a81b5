// The least that a server on the official TypeScript SDK can do for Hashlock: forward a call's
// arguments as a GraphQL request, with no check and no journal.
// Usage: HASHLOCK_ENDPOINT=URL HASHLOCK_ACCESS_TOKEN=TOKEN node forwarding-server.js

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";

/** @type {Record<string, string>} */
const DOCUMENTS = {
  get_htlc:
    "query GetHTLCs($tradeId: ID!) { htlcs(tradeId: $tradeId) { id tradeId role status " +
    "contractAddress hashlock timelock amount txHash chainType preimage } }",
  create_rfq:
    "mutation CreateRFQ($baseToken: String!, $quoteToken: String!, $side: Side!, " +
    "$amount: String!, $expiresIn: Int, $isBlind: Boolean, $baseChain: String, " +
    "$quoteChain: String) { createRFQ(baseToken: $baseToken, quoteToken: $quoteToken, " +
    "side: $side, amount: $amount, expiresIn: $expiresIn, isBlind: $isBlind, " +
    "baseChain: $baseChain, quoteChain: $quoteChain) { id userId baseToken quoteToken side " +
    "amount isBlind status expiresAt createdAt quotesCount } }",
};

const { HASHLOCK_ENDPOINT, HASHLOCK_ACCESS_TOKEN } = process.env;
if (!HASHLOCK_ENDPOINT) throw new Error("HASHLOCK_ENDPOINT is not set");
const headers = {
  accept: "application/json",
  authorization: `Bearer ${HASHLOCK_ACCESS_TOKEN}`,
  "content-type": "application/json",
};

const server = new Server({ name: "baseline", version: "0" }, { capabilities: { tools: {} } });
server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
  const body = JSON.stringify({ query: DOCUMENTS[params.name], variables: params.arguments });
  const response = await fetch(HASHLOCK_ENDPOINT, { method: "POST", headers, body });
  const [result] = Object.values(JSON.parse(await response.text()).data);
  return { content: [{ type: "text", text: JSON.stringify(result, null, 2) }] };
});
await server.connect(new StdioServerTransport());
