// The npm package `lightning` on the network of lightning-client.yaml, under `hawser lab run`.
// The library checks the form of every answer itself. The tests run in order, and build on each other.
//
// Usage: node lightning-client.js HAWSER

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { on } from "node:events";
import { test as untimedTest } from "node:test";
import { setTimeout } from "node:timers/promises";

import * as ln from "lightning";

const KEYSEND_RECORD = "5482373484";
const UNIMPLEMENTED = 12;

/** @type {(name: string, body: (t: import("node:test").TestContext) => Promise<void>) => void} */
const test = (name, body) => void untimedTest(name, { timeout: 60_000 }, body);
/** @type {(node: string, setting: string) => string} */
const variable = (node, setting) => process.env[`HAWSER_${node}_${setting}`] ?? assert.fail(`no ${setting}`);
/** @type {(hex: string) => string} */
const sha256 = (hex) => createHash("sha256").update(hex, "hex").digest("hex");

/**
 * @param {string} name
 * @param {string} [macaroon]
 */
function dial(name, macaroon = variable(name, "ADMIN_MACAROON_BASE64")) {
  const cert = variable(name, "TLS_CERT_BASE64");
  return ln.authenticatedLndGrpc({ socket: variable(name, "GRPC_ADDRESS"), cert, macaroon });
}

/** @param {number} blocks */
function mine(blocks) {
  const call = ["call", "lab", "mine_blocks", `networkId=${process.env.HAWSER_NETWORK_ID}`, `blocks=${blocks}`];
  execFileSync(process.argv[2] ?? "hawser", call);
}

/**
 * Listens from now until the test ends. The function that it gives waits for the next event that fits.
 * @param {import("node:test").TestContext} t
 * @param {import("node:events").EventEmitter} subscription
 * @param {string} name
 * @returns {(fits?: (event: any) => unknown) => Promise<any>}
 */
function listen(t, subscription, name) {
  const events = on(subscription, name);
  t.after(() => subscription.removeAllListeners());
  return async (fits = () => true) => {
    for (;;) {
      const [event] = (await events.next()).value;
      if (fits(event)) return event;
    }
  };
}

/**
 * The first result of `look` that is not empty, for what LND does just after it has answered.
 * @template T
 * @param {() => Promise<T>} look
 * @returns {Promise<NonNullable<T>>}
 */
async function eventually(look) {
  for (let tries = 0; tries < 300; tries++) {
    const found = await look();
    if (found) return found;
    await setTimeout(100);
  }
  assert.fail(`never happened: ${look}`);
}

/**
 * The library's error, which is a list of a status, a name and a cause.
 * @param {Promise<unknown>} call
 * @returns {Promise<[number, string, any]>}
 */
const failure = (call) => call.then(() => assert.fail("it succeeded"), (error) => error);

const [alice, bob, carol, dave] = [dial("ALICE"), dial("BOB"), dial("CAROL"), dial("DAVE")];
/** @type {(node: typeof alice) => Promise<string>} */
const keyOf = async (node) => (await ln.getWalletInfo(node)).public_key;
const keys = { alice: await keyOf(alice), bob: await keyOf(bob), carol: await keyOf(carol), dave: await keyOf(dave) };

test("info, version and state", async () => {
  const info = await ln.getWalletInfo(bob);
  assert.deepEqual([info.alias, info.active_channels_count, info.is_synced_to_chain], ["bob", 2, true]);
  assert.match(info.version, /^0\.20\.\d+-beta/);
  assert.equal((await ln.getWalletVersion(bob)).is_invoicesrpc_enabled, true);
  assert.equal((await ln.getHeight(bob)).current_block_height, info.current_block_height);
  const locked = ln.unauthenticatedLndGrpc({ socket: variable("BOB", "GRPC_ADDRESS"), cert: variable("BOB", "TLS_CERT_HEX") });
  assert.equal((await ln.getWalletStatus(locked)).is_ready, true);
});

test("each macaroon allows only its own calls, on its own node", async () => {
  const reader = dial("CAROL", variable("CAROL", "READONLY_MACAROON_HEX"));
  const cashier = dial("CAROL", variable("CAROL", "INVOICE_MACAROON_HEX"));
  const stranger = dial("CAROL", variable("BOB", "ADMIN_MACAROON_HEX"));
  assert.equal((await ln.getChannels(reader)).channels.length, 1);
  assert.equal((await ln.createInvoice({ ...cashier, tokens: 1 })).tokens, 1);
  assert.match((await failure(ln.createInvoice({ ...reader, tokens: 1 })))[2].err.details, /permission denied/);
  assert.match((await failure(ln.getChannels(cashier)))[2].err.details, /permission denied/);
  assert.match((await failure(ln.getChannels(stranger)))[2].err.details, /verification failed/);
});

test("an invoice is decoded, paid over two hops, reported and listed", async (t) => {
  const updates = listen(t, ln.subscribeToInvoices(carol), "invoice_updated");
  const secret = randomBytes(32).toString("hex");
  const { id, request } = await ln.createInvoice({ ...carol, mtokens: "10000500", description: "tea ☕", secret });
  const decoded = await ln.decodePaymentRequest({ ...alice, request });
  assert.deepEqual(
    [decoded.id, decoded.destination, decoded.mtokens, decoded.description],
    [sha256(secret), keys.carol, "10000500", "tea ☕"],
  );
  const paid = await ln.payViaPaymentRequest({ ...alice, request });
  assert.deepEqual([paid.secret, paid.fee_mtokens], [secret, "11000"]);
  assert.deepEqual(paid.hops.map((hop) => hop.public_key), [keys.bob, keys.carol]);
  assert.equal((await updates((it) => it.id === id && it.is_confirmed)).received_mtokens, "10000500");
  assert.equal((await ln.getInvoice({ ...carol, id })).payments[0]?.is_confirmed, true);
  assert.equal((await ln.getPayment({ ...alice, id })).payment?.secret, secret);
  assert.deepEqual((await ln.getPayments(alice)).payments.map((it) => [it.id, it.request]), [[id, request]]);
  await eventually(async () => (await ln.getChannelBalance(carol)).channel_balance_mtokens === "10000500");
  assert.match(JSON.stringify(await failure(ln.payViaPaymentRequest({ ...alice, request }))), /already paid/);
});

test("the forwarder has the forward and its fee", async () => {
  const forward = await eventually(async () => (await ln.getForwards(bob)).forwards[0]);
  assert.deepEqual([forward.fee_mtokens, forward.mtokens], ["11000", "10000500"]);
  assert.equal(forward.outgoing_channel, (await ln.getChannels(carol)).channels[0]?.id);
});

test("invoices come in pages, and a subscription resumes by index", async (t) => {
  const ids = [];
  for (const tokens of [1, 2, 3]) ids.push((await ln.createInvoice({ ...bob, tokens })).id);
  const first = await ln.getInvoices({ ...bob, limit: 2 });
  const second = await ln.getInvoices({ ...bob, token: first.next });
  assert.deepEqual([first.invoices.length, second.invoices.map((it) => it.id)], [2, [ids[0]]]);
  const updates = listen(t, ln.subscribeToInvoices({ ...bob, added_after: 1 }), "invoice_updated");
  assert.deepEqual([(await updates()).id, (await updates()).id], ids.slice(1));
});

test("a hold invoice is settled, and another is cancelled", async (t) => {
  for (const isSettled of [true, false]) {
    const secret = randomBytes(32).toString("hex");
    const { id, request } = await ln.createHodlInvoice({ ...carol, id: sha256(secret), tokens: 2000 });
    const updates = listen(t, ln.subscribeToInvoice({ ...carol, id }), "invoice_updated");
    const paying = ln.payViaPaymentRequest({ ...alice, request }).then((paid) => paid.secret, (error) => error[1]);
    await updates((it) => it.is_held);
    assert.equal((await ln.getPayment({ ...alice, id })).is_pending, true);
    await (isSettled ? ln.settleHodlInvoice({ ...carol, secret }) : ln.cancelHodlInvoice({ ...carol, id }));
    await updates((it) => (isSettled ? it.is_confirmed : it.is_canceled));
    assert.equal(await paying, isSettled ? secret : "PaymentRejectedByDestination");
  }
});

test("a keysend carries custom records", async () => {
  const secret = randomBytes(32).toString("hex");
  const note = { type: "70001", value: "c0ffee" };
  const messages = [note, { type: KEYSEND_RECORD, value: secret }];
  await ln.payViaPaymentDetails({ ...alice, destination: keys.carol, id: sha256(secret), tokens: 500, messages });
  const invoice = await ln.getInvoice({ ...carol, id: sha256(secret) });
  assert.deepEqual([invoice.is_push, invoice.received], [true, 500]);
  assert.deepEqual(invoice.payments[0]?.messages.find((it) => it.type === note.type), note);
});

test("a fee limit holds, and failures have their names", async () => {
  const { id, request } = await ln.createInvoice({ ...carol, tokens: 10_000 });
  const [, name] = await failure(ln.payViaPaymentRequest({ ...alice, request, max_fee: 10 }));
  assert.equal(name, "PaymentPathfindingFailedToFindPossibleRoute");
  assert.equal((await ln.getPayment({ ...alice, id })).failed?.is_route_not_found, true);
  assert.equal((await ln.payViaPaymentRequest({ ...alice, request, max_fee: 11 })).fee, 11);
  const large = await ln.createInvoice({ ...carol, tokens: 5_000_000 });
  const tooMuch = await failure(ln.payViaPaymentRequest({ ...alice, request: large.request }));
  assert.equal(tooMuch[1], "InsufficientBalanceToAttemptPayment");
  assert.equal((await failure(ln.getPayment({ ...alice, id: sha256(id) })))[1], "SentPaymentNotFound");
});

test("a route is found, and a payment is sent along it", async () => {
  const { id, payment, mtokens, secret } = await ln.createInvoice({ ...carol, tokens: 3000 });
  const wanted = { destination: keys.carol, mtokens, payment, total_mtokens: mtokens, cltv_delta: 144 };
  const { route } = await ln.getRouteToDestination({ ...alice, ...wanted });
  assert.equal(route?.fee_mtokens, "4000");
  assert.equal((await ln.payViaRoutes({ ...alice, id, routes: [route] })).secret, secret);
  assert.equal((await ln.getRouteToDestination({ ...carol, destination: keys.dave, tokens: 1 })).route, undefined);
});

test("a new policy is in the fee report and the graph", async () => {
  const { id, transaction_id, transaction_vout } = (await ln.getChannels(carol)).channels[0] ?? assert.fail();
  const policy = { base_fee_mtokens: "2500", fee_rate: 42, cltv_delta: 60 };
  assert.deepEqual((await ln.updateRoutingFees({ ...bob, ...policy, transaction_id, transaction_vout })).failures, []);
  const reported = (await ln.getFeeRates(bob)).channels.find((it) => it.id === id);
  assert.deepEqual([reported?.base_fee_mtokens, reported?.fee_rate], ["2500", 42]);
  await eventually(async () => {
    const { policies } = await ln.getChannel({ ...alice, id });
    return policies.some((it) => it.public_key === keys.bob && it.fee_rate === 42 && it.cltv_delta === 60);
  });
  assert.equal((await ln.getNetworkGraph(alice)).channels.length, 2);
  const node = await ln.getNode({ ...alice, public_key: keys.bob });
  assert.deepEqual([node.alias, node.channel_count, node.capacity], ["bob", 2, 2_000_000]);
});

test("a signature names its signer", async () => {
  const { signature } = await ln.signMessage({ ...bob, message: "hello" });
  assert.equal((await ln.verifyMessage({ ...alice, message: "hello", signature })).signed_by, keys.bob);
  assert.notEqual((await ln.verifyMessage({ ...alice, message: "hullo", signature })).signed_by, keys.bob);
});

test("coins are sent on chain, and confirm", async () => {
  const { address } = await ln.createChainAddress({ ...dave, format: "p2wpkh" });
  const { id } = await ln.sendToChainAddress({ ...alice, address, tokens: 300_000, fee_tokens_per_vbyte: 5 });
  await eventually(async () => (await ln.getPendingChainBalance(dave)).pending_chain_balance === 300_000);
  mine(1);
  assert.equal((await ln.getChainBalance(dave)).chain_balance, 300_000);
  assert.deepEqual((await ln.getUtxos(dave)).utxos.map((it) => [it.transaction_id, it.address]), [[id, address]]);
  const sent = (await ln.getChainTransactions(alice)).transactions.find((it) => it.id === id);
  assert.deepEqual([sent?.is_outgoing, sent?.confirmation_count], [true, 1]);
  assert.equal(sent?.tokens, 300_000 + (sent?.fee ?? 0));
});

test("a peer is added, a channel with it is opened and closed, and the peer is removed", async (t) => {
  const hasPeer = async () => (await ln.getPeers(alice)).peers.some((it) => it.public_key === keys.dave);
  assert.equal(await hasPeer(), false);
  await ln.addPeer({ ...alice, public_key: keys.dave, socket: `127.0.0.1:${variable("DAVE", "P2P_PORT")}` });
  assert.equal(await hasPeer(), true);

  const subscription = ln.subscribeToChannels(alice);
  const [opened, closed] = [listen(t, subscription, "channel_opened"), listen(t, subscription, "channel_closed")];
  const terms = { partner_public_key: keys.dave, local_tokens: 200_000, give_tokens: 50_000, is_private: true };
  const { transaction_id, transaction_vout } = await ln.openChannel({ ...alice, ...terms });
  const [pending] = (await ln.getPendingChannels(alice)).pending_channels;
  assert.deepEqual([pending?.transaction_id, pending?.is_opening], [transaction_id, true]);
  mine(6);
  const channel = await opened();
  assert.deepEqual([channel.transaction_id, channel.remote_balance, channel.is_private], [transaction_id, 50_000, true]);
  await eventually(async () => (await ln.getChannels({ ...dave, is_active: true })).channels[0]);

  const closing = await ln.closeChannel({ ...alice, transaction_id, transaction_vout });
  mine(6);
  assert.equal((await closed()).close_transaction_id, closing.transaction_id);
  const listed = await eventually(async () => (await ln.getClosedChannels(dave)).channels[0]);
  assert.deepEqual([listed.is_cooperative_close, listed.final_local_balance], [true, 50_000]);

  await ln.removePeer({ ...alice, public_key: keys.dave });
  await eventually(async () => !(await hasPeer()));
});

test("a call that is not served says so", async () => {
  const { err } = (await failure(ln.getBackups(alice)))[2];
  assert.deepEqual([err.code, /real LND/.test(err.details)], [UNIMPLEMENTED, true]);
});
