// The official TypeScript client pays from alice, through bob, to carol.
// Usage: HAWSER_HOME=EMPTY_FOLDER node two-hop-payment.js HAWSER TOOL_NAME...

import assert from "node:assert/strict";
import { createHash } from "node:crypto";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema, ProgressNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { decode } from "light-bolt11-decoder";

/** @import { ProgressNotification } from "@modelcontextprotocol/sdk/types.js" */

const REVISION = "2025-11-25";
const CAPACITY = 1_000_000;
const AMOUNT = 250_000;
const FEE = 1;
const BLOCKS = 500;

/** The client tells the negotiated revision to its transport, and to nobody else. */
class Transport extends StdioClientTransport {
  revision = "";

  /** @param {string} revision */
  setProtocolVersion(revision) {
    this.revision = revision;
  }
}

const client = new Client({ name: "interop", version: "0" });

/**
 * @param {string} name
 * @param {Record<string, unknown>} args
 * @param {{ progressToken: string }} [_meta]
 */
async function attempt(name, args, _meta) {
  const answer = await client.callTool({ name, arguments: args, _meta });
  const { content, isError, structuredContent } = CallToolResultSchema.parse(answer);
  const [block] = content;
  assert(content.length === 1 && block?.type === "text", `${name} gave other than one text block`);
  return { body: JSON.parse(block.text), isError, structuredContent };
}

/**
 * @param {string} name
 * @param {Record<string, unknown>} args
 * @param {{ progressToken: string }} [_meta]
 */
async function call(name, args, _meta) {
  const { body, isError, structuredContent } = await attempt(name, args, _meta);
  assert(!isError, `${name} failed: ${JSON.stringify(body)}`);
  assert.deepEqual(structuredContent, body);
  return body;
}

/** @returns {Promise<number>} The id of a network with channels alice → bob → carol. */
async function buildNetwork() {
  const nodes = [{ implementation: "ldk", count: 3 }, { implementation: "bitcoind" }];
  const networkId = (await call("create_network", { name: "interop", nodes })).network.id;
  await call("start_network", { networkId });
  await call("open_channel", { networkId, fromNode: "alice", toNode: "bob", sats: CAPACITY });
  await call("open_channel", { networkId, fromNode: "bob", toNode: "carol", sats: CAPACITY });
  return networkId;
}

/**
 * @param {number} networkId
 * @returns {Promise<string>} The invoice that was paid.
 */
async function pay(networkId) {
  const asked = await call("create_invoice", { networkId, nodeName: "carol", amount: AMOUNT });
  const paid = await call("pay_invoice", { networkId, fromNode: "alice", invoice: asked.invoice });
  const hash = decode(asked.invoice).sections.find((section) => section.name === "payment_hash");
  assert.equal(createHash("sha256").update(paid.preimage, "hex").digest("hex"), hash?.value);
  return asked.invoice;
}

/**
 * @param {number} networkId
 * @param {string} invoice
 */
async function checkRepeatIsRefused(networkId, invoice) {
  const repeat = await attempt("pay_invoice", { networkId, fromNode: "alice", invoice });
  assert.equal(repeat.isError, true);
  assert.equal(repeat.structuredContent, undefined);
  const { code, message, is_retryable, recovery_hint, details } = repeat.body.error;
  assert.deepEqual([code, is_retryable, details.reason], ["INVALID_STATE", false, "already_paid"]);
  assert(message && recovery_hint, "the error has no message or no hint");
}

/** @param {number} networkId */
async function checkBalances(networkId) {
  const expected = {
    alice: [CAPACITY - AMOUNT - FEE],
    bob: [AMOUNT + FEE, CAPACITY - AMOUNT],
    carol: [AMOUNT],
  };
  for (const [nodeName, balances] of Object.entries(expected)) {
    /** @type {{ channels: { localBalance: string }[] }} */
    const { channels } = await call("list_channels", { networkId, nodeName });
    assert.deepEqual(channels.map((channel) => channel.localBalance), balances.map(String));
  }
}

/** @param {number} networkId */
async function checkProgress(networkId) {
  /** @type {ProgressNotification["params"][]} */
  const reports = [];
  // The SDK's `onprogress` option loses reports that it reads in one chunk with the result.
  client.setNotificationHandler(ProgressNotificationSchema, (it) => void reports.push(it.params));
  await call("mine_blocks", { networkId, blocks: BLOCKS }, { progressToken: "mining" });
  assert(reports.length > 0, "no progress was reported");
  let before = 0;
  for (const { progressToken, progress, total } of reports) {
    assert.deepEqual([progressToken, total], ["mining", BLOCKS]);
    assert(before < progress && progress <= BLOCKS, JSON.stringify(reports));
    before = progress;
  }
}

const [command, ...toolNames] = process.argv.slice(2);
const { HAWSER_HOME } = process.env;
assert(command && HAWSER_HOME, "usage: HAWSER_HOME=FOLDER node two-hop-payment.js HAWSER TOOL...");

const transport = new Transport({ command, args: ["serve", "lab"], env: { HAWSER_HOME } });
await client.connect(transport);
try {
  assert.equal(transport.revision, REVISION);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), toolNames);
  const networkId = await buildNetwork();
  await checkRepeatIsRefused(networkId, await pay(networkId));
  await checkBalances(networkId);
  await checkProgress(networkId);
  console.log(`Negotiated ${transport.revision}, listed ${tools.length} tools, paid over two hops.`);
} finally {
  await client.close();
}
