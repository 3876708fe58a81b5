// The official TypeScript client completes a paper swap, then answers approvals on a fake of /v1.
// Usage: HAWSER_HOME=EMPTY_FOLDER HASHLOCK_V1_URL=FAKE node hashlock-swap.js HAWSER

import assert from "node:assert/strict";
import { createHash } from "node:crypto";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

/** @import { ElicitResult } from "@modelcontextprotocol/sdk/types.js" */

const ORDER = { side: "SELL", amount: "2", baseToken: "ETH", quoteToken: "USDC" };

const [command = ""] = process.argv.slice(2);
const { HAWSER_HOME, HASHLOCK_V1_URL } = process.env;
assert(command && HAWSER_HOME && HASHLOCK_V1_URL, "see the usage at the top of this file");
const env = { HAWSER_HOME, HASHLOCK_V1_URL, HASHLOCK_API_KEY: "hk_live_interop" };

/** @type {string[]} */
const questions = [];
/** @type {ElicitResult} */
let reply = { action: "cancel" };

/**
 * @param {string[]} flags
 * @param {(client: Client) => Promise<void>} work
 */
async function serve(flags, work) {
  const capabilities = { elicitation: { form: {} } };
  const client = new Client({ name: "interop", version: "0" }, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    questions.push(params.message);
    return reply;
  });
  const args = ["serve", "hashlock", ...flags];
  await client.connect(new StdioClientTransport({ command, args, env }));
  try {
    await client.listTools();
    await work(client);
  } finally {
    await client.close();
  }
}

/**
 * @param {Client} client
 * @param {string} name
 * @param {Record<string, unknown>} args
 * @param {string} [code] The error that the call must end in, if any.
 */
async function call(client, name, args, code) {
  const result = CallToolResultSchema.parse(await client.callTool({ name, arguments: args }));
  const [block] = result.content;
  assert(block?.type === "text", `${name} gave no text`);
  const body = JSON.parse(block.text);
  assert.deepEqual([Boolean(result.isError), body.error?.code], [Boolean(code), code], block.text);
  return body;
}

/** @param {Client} client */
async function swapOnPaper(client) {
  const { swap_handle } = await call(client, "swap_quote", ORDER);
  const agreed = await call(client, "swap_execute", { swap_handle, limit_price: "3400" });
  const id = agreed.trade_id;
  await call(client, "build_claim", { id }, "INVALID_STATE");
  for (const builder of ["build_fund", "build_claim"]) {
    const { signed } = await call(client, builder, { id });
    await call(client, "broadcast_tx", { chain: "evm", signed });
  }
  const legs = await call(client, "get_htlc", { tradeId: id });
  assert.equal(legs.length, 2);
  for (const { status, venue, hashlock, preimage } of legs) {
    const digest = createHash("sha256").update(preimage.slice(2), "hex").digest("hex");
    assert.deepEqual([status, venue, hashlock], ["WITHDRAWN", "paper", `0x${digest}`]);
  }
  assert.equal(questions.length, 0);
}

/** @param {Client} client */
async function answerApprovals(client) {
  const orders = async () => (await call(client, "list_my_rfqs", {})).rfqs.length;
  reply = { action: "decline" };
  await call(client, "create_rfq", ORDER, "APPROVAL_DENIED");
  assert.equal(await orders(), 0);

  reply = { action: "accept", content: { approve: true } };
  const named = { ...ORDER, client_request_id: "interop" };
  const opened = await call(client, "create_rfq", named);
  assert.deepEqual(await call(client, "create_rfq", named), opened);
  assert.deepEqual([await orders(), questions.length], [1, 2]);
  for (const question of questions) assert.match(question, /You give: 2 ETH on ethereum \(mainnet\)/);
}

await serve(["--paper"], swapOnPaper);
await serve([], answerApprovals);
console.log("Completed a paper swap, declined a deal, and approved one that was sent once.");
