// Alby's SDK drives the wallets of alice and carol, who are two hops apart.
// Usage: hawser lab run SCENARIO -- node --experimental-websocket nwc-wallet.js

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";

import { Invoice } from "@getalby/lightning-tools/bolt11";
import { NWCClient } from "@getalby/sdk/nwc";
import { NostrWebLNProvider } from "@getalby/sdk/webln";

const {
  HAWSER_ALICE_NWC_URL: aliceUrl,
  HAWSER_CAROL_NWC_URL: carolUrl,
  HAWSER_CAROL_LIGHTNING_ADDRESS: carolAddress,
} = process.env;
assert(aliceUrl && carolUrl && carolAddress, "run this through `hawser lab run`");

/** @param {Buffer | string} data */
const sha256 = (data) => createHash("sha256").update(data).digest("hex");
/** @param {string} preimage */
const hashOf = (preimage) => sha256(Buffer.from(preimage, "hex"));

/**
 * Subscribes to a wallet's notifications.
 * @param {NWCClient} client
 */
async function listen(client) {
  const emitter = new EventEmitter();
  const stop = await client.subscribeNotifications(({ notification_type, notification }) => {
    emitter.emit(`${notification_type} ${notification.payment_hash}`, notification);
  });
  // The SDK subscribes in the background. Two round trips later the relay has that request.
  await client.getInfo();
  await client.getInfo();
  /** @type {(type: string, hash: string) => Promise<import("@getalby/sdk/nwc").Nip47Transaction>} */
  const next = async (type, hash) => {
    return (await once(emitter, `${type} ${hash}`, { signal: AbortSignal.timeout(60_000) }))[0];
  };
  return { next, stop };
}

/**
 * Asserts that the wallet refuses a request. The SDK logs each refusal, which is left out here.
 * @param {Promise<unknown>} request
 * @param {string} code
 */
async function refused(request, code) {
  const log = console.error;
  console.error = () => {};
  await assert.rejects(request, { code }).finally(() => (console.error = log));
}

const alice = new NWCClient({ nostrWalletConnectUrl: aliceUrl });
const carol = new NWCClient({ nostrWalletConnectUrl: carolUrl });
const [aliceNews, carolNews] = [await listen(alice), await listen(carol)];

const info = await carol.getInfo();
assert.deepEqual([info.alias, info.network, info.lud16], ["carol", "regtest", carolAddress]);
assert.deepEqual([carol.encryptionType, carol.lud16], ["nip44_v2", carolAddress]);
assert.deepEqual((await carol.getWalletServiceInfo()).notifications, info.notifications);
assert.deepEqual(await alice.getBudget(), {});

// An invoice.
const { balance } = await alice.getBalance();
const made = await carol.makeInvoice({ amount: 1_500, description: "tea", expiry: 600 });
assert.deepEqual([made.state, made.expires_at - made.created_at], ["pending", 600]);
const [received, sent, paid] = await Promise.all([
  carolNews.next("payment_received", made.payment_hash),
  aliceNews.next("payment_sent", made.payment_hash),
  alice.payInvoice({ invoice: made.invoice }),
]);
assert.equal(hashOf(paid.preimage), made.payment_hash);
assert.deepEqual([received.amount, received.description], [1_500, "tea"]);
assert.deepEqual(await alice.lookupInvoice({ payment_hash: made.payment_hash }), sent);
assert.deepEqual(await carol.lookupInvoice({ invoice: made.invoice }), received);
assert.equal((await alice.getBalance()).balance, balance - 1_500 - paid.fees_paid);

// A keysend.
const preimage = randomBytes(32).toString("hex");
const tlv_records = [{ type: 7_629_169, value: Buffer.from("boost").toString("hex") }];
const [boost] = await Promise.all([
  carolNews.next("payment_received", hashOf(preimage)),
  alice.payKeysend({ pubkey: info.pubkey, amount: 2_000, preimage, tlv_records }),
]);
assert.deepEqual([boost.preimage, boost.metadata], [preimage, { tlv_records }]);

// Batches, and many requests at once.
const amounts = Array.from({ length: 30 }, (_, place) => 3_000 + place);
const invoices = await Promise.all(amounts.map((amount) => carol.makeInvoice({ amount })));
const batch = await alice.multiPayInvoice({ invoices: invoices.map(({ invoice }) => ({ invoice })) });
assert.equal(new Set(batch.invoices.map(({ dTag }) => dTag)).size, amounts.length);
batch.invoices.forEach((result) => assert.equal(hashOf(result.preimage), result.dTag));
const keysends = ["a", "b"].map((id) => ({ id, pubkey: info.pubkey, amount: 4_000 }));
const results = (await alice.multiPayKeysend({ keysends })).keysends;
assert.deepEqual(results.map(({ dTag }) => dTag).sort(), ["a", "b"]);
const listed = await carol.listTransactions({ type: "incoming", limit: 2 });
assert.deepEqual(listed.transactions.map(({ amount }) => amount), [4_000, 4_000]);
assert.equal(listed.total_count, amounts.length + 4);

// Hold invoices.
for (const isSettled of [true, false]) {
  const secret = randomBytes(32).toString("hex");
  const payment_hash = hashOf(secret);
  const { invoice } = await carol.makeHoldInvoice({ amount: 5_000, payment_hash });
  const accepted = carolNews.next("hold_invoice_accepted", payment_hash);
  const paying = alice.payInvoice({ invoice });
  const checked = isSettled
    ? paying.then((result) => assert.equal(result.preimage, secret))
    : refused(paying, "PAYMENT_FAILED");
  assert(((await accepted).settle_deadline ?? 0) > info.block_height);
  await (isSettled
    ? carol.settleHoldInvoice({ preimage: secret })
    : carol.cancelHoldInvoice({ payment_hash }));
  await checked;
}

assert.match((await alice.signMessage({ message: "thé" })).signature, /^[a-z0-9]{104}$/);

// Refusals.
const { invoice: tooLarge } = await carol.makeInvoice({ amount: balance * 2 });
await refused(alice.payInvoice({ invoice: tooLarge }), "INSUFFICIENT_BALANCE");
await refused(alice.lookupInvoice({ payment_hash: sha256("unknown") }), "NOT_FOUND");
const stranger = new NWCClient({ nostrWalletConnectUrl: aliceUrl, secret: sha256("stranger") });
await refused(stranger.getBalance(), "UNAUTHORIZED");

// The Lightning address, paid through WebLN. Alby's own look-up takes only HTTPS and no port.
const [name, host] = carolAddress.split("@");
/** @type {(url: string) => Promise<any>} */
const get = async (url) => (await fetch(url)).json();
const terms = await get(`http://${host}/.well-known/lnurlp/${name}`);
const fromAddress = new Invoice(await get(`${terms.callback}?amount=6000`));
assert.deepEqual([fromAddress.satoshi, await fromAddress.isPaid()], [6, false]);
const webln = new NostrWebLNProvider({ nostrWalletConnectUrl: aliceUrl });
await webln.enable();
const proof = await webln.sendPayment(fromAddress.paymentRequest);
assert.deepEqual([await fromAddress.isPaid(), fromAddress.preimage], [true, proof.preimage]);

[aliceNews, carolNews].forEach(({ stop }) => stop());
[alice, carol, stranger, webln].forEach((client) => client.close());
console.log("@getalby/sdk paid, was paid and was notified through the lab's relays");
