// The app of `cargo xtask bench apps`: a plain gRPC client of LND's API, which takes its orders as
// JSON-RPC on its standard streams.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const PAYMENT_SATS = 1000;

const definition = loadSync(["lightning.proto", "router.proto"], {
  includeDirs: ["node_modules/lightning/grpc/protos"],
  keepCase: true,
  longs: Number,
  enums: String,
});
const { lnrpc, routerrpc } = /** @type {any} */ (grpc.loadPackageDefinition(definition));

/** @typedef {{address: string, certificate: string, macaroon: string}} Endpoint */
/** @typedef {{lightning: any, router: any, metadata: grpc.Metadata}} Node */

/** @type {Node[]} */
let nodes = [];

/**
 * @param {Endpoint} endpoint
 * @returns {Node}
 */
function dial({ address, certificate, macaroon }) {
  const lightning = new lnrpc.Lightning(address, grpc.credentials.createSsl(readFileSync(certificate)), {
    "grpc.ssl_target_name_override": "localhost",
    "grpc.enable_http_proxy": 0,
  });
  const router = new routerrpc.Router(address, grpc.credentials.createInsecure(), {
    channelOverride: lightning.getChannel(),
  });
  const metadata = new grpc.Metadata();
  metadata.set("macaroon", readFileSync(macaroon, "hex"));
  return { lightning, router, metadata };
}

/**
 * @param {Node} node
 * @param {string} method
 * @param {object} [request]
 * @returns {Promise<any>}
 */
const call = ({ lightning, metadata }, method, request = {}) =>
  promisify(lightning[method]).call(lightning, request, metadata);

/**
 * Has `payee` make an invoice and `payer` pay it, and gives the milliseconds until `updates` reports
 * it settled. It returns only when the payer knows too, so that payments do not overlap.
 * @param {Node} payer
 * @param {Node} payee
 * @param {AsyncIterator<any>} updates
 * @returns {Promise<number>}
 */
async function timePayment(payer, payee, updates) {
  const start = performance.now();
  const { payment_request, r_hash } = await call(payee, "addInvoice", { value: PAYMENT_SATS });
  const request = { payment_request, fee_limit_sat: 100, timeout_seconds: 60, no_inflight_updates: true };
  const paid = once(payer.router.sendPaymentV2(request, payer.metadata), "data").then(([payment]) =>
    assert.equal(payment.status, "SUCCEEDED", payment.failure_reason),
  );
  async function reported() {
    let invoice;
    do invoice = (await updates.next()).value;
    while (invoice.state !== "SETTLED" || !invoice.r_hash.equals(r_hash));
    assert.equal(invoice.amt_paid_sat, PAYMENT_SATS);
    return performance.now() - start;
  }
  return (await Promise.all([reported(), paid]))[0];
}

/** @type {Record<string, (params: any) => Promise<object>>} */
const methods = {
  initialize: async () => ({}),

  async connect(/** @type {{nodes: Endpoint[]}} */ params) {
    nodes = params.nodes.map(dial);
    const answers = await Promise.all(nodes.map((node) => call(node, "getInfo")));
    assert.equal(new Set(answers.map((info) => info.identity_pubkey)).size, 3);
    return {};
  },

  async pay(/** @type {{count: number}} */ { count }) {
    const [payer, , payee] = nodes;
    assert.ok(payer && payee);
    const subscription = payee.lightning.subscribeInvoices({}, payee.metadata).on("error", () => {});
    const updates = subscription[Symbol.asyncIterator]();
    const times = [];
    while (times.length < count) times.push(await timePayment(payer, payee, updates));
    subscription.cancel();
    return times;
  },

  async disconnect() {
    for (const node of nodes.splice(0)) node.lightning.close();
    return {};
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method]?.(params) }));
}
