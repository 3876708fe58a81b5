// The least that a server on the official TypeScript SDK can do: list a catalogue, on stdio.
// Usage: node baseline-server.js TOOLS.json

import { readFileSync } from "node:fs";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [file] = process.argv.slice(2);
if (!file) throw new Error("usage: node baseline-server.js TOOLS.json");

/** @type {import("@modelcontextprotocol/sdk/types.js").Tool[]} */
const tools = JSON.parse(readFileSync(file, "utf8"));
const server = new Server({ name: "baseline", version: "0" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
await server.connect(new StdioServerTransport());
