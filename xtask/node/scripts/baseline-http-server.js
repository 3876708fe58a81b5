// The official TypeScript SDK over HTTP at its quickest: a session for each client, JSON replies,
// no framework, no token check, and one stored result for every call.
// Usage: node baseline-http-server.js RESULT.json

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [file] = process.argv.slice(2);
if (!file) throw new Error("usage: node baseline-http-server.js RESULT.json");

/** @type {import("@modelcontextprotocol/sdk/types.js").CallToolResult} */
const result = JSON.parse(readFileSync(file, "utf8"));
/** @type {Map<unknown, StreamableHTTPServerTransport>} */
const sessions = new Map();

async function openSession() {
  const id = randomUUID();
  const options = { sessionIdGenerator: () => id, enableJsonResponse: true };
  const transport = new StreamableHTTPServerTransport(options);
  const server = new Server({ name: "baseline", version: "0" }, { capabilities: { tools: {} } });
  server.setRequestHandler(CallToolRequestSchema, () => result);
  await server.connect(transport);
  sessions.set(id, transport);
  return transport;
}

const listener = createServer(async (request, response) => {
  const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await openSession());
  await transport.handleRequest(request, response, await json(request));
});
listener.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (listener.address());
  console.log(`http://127.0.0.1:${port}/mcp`);
});
