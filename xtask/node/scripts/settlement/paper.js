// A bitcoinjs-lib wallet rehearses on paper with its own key and coins, on a lab network's chain.
// Usage: HAWSER_HOME=EMPTY_FOLDER node paper.js HAWSER

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import * as bitcoin from "./bitcoin.js";
import { signCalls } from "./evm.js";
import { call, home, startNetwork } from "./hawser.js";
import { USER } from "./parties.js";

const AMOUNT = 10_000_000;
const VENUE_FEE = 8_000;

/**
 * @param {string} tool
 * @param {Record<string, string | number>} args
 */
const paper = (tool, args) => call("--paper hashlock", tool, args);

/**
 * Agrees to buy or sell 0.1 BTC for USDC, and names the wallet's addresses.
 * @param {"BUY" | "SELL"} side
 * @returns {Promise<string>}
 */
async function agree(side) {
  const order = { side, amount: "0.1", baseToken: "BTC", quoteToken: "USDC" };
  const { swap_handle, best_bid } = await paper("swap_quote", order);
  const { trade_id: id } = await paper("swap_execute", { swap_handle, quote_id: best_bid.quote_id });
  await paper("set_swap_address", { id, chain: "bitcoin", address: USER.publicKey });
  await paper("set_swap_address", { id, chain: "ethereum", address: USER.account.address });
  return id;
}

/**
 * Signs a Bitcoin claim or refund, has Hawser relay it, and gives the miner's fee.
 * @param {"build_claim" | "build_refund"} builder
 * @param {string} id
 * @returns {Promise<number>}
 */
async function spend(builder, id) {
  const built = await paper(builder, { id });
  assert.deepEqual([built.verified, built.signed], [true, undefined]);
  const { psbtBase64, preimageHex } = built;
  /** @type {string[]} */
  const sighashes = built.sighashHexes;
  const signaturesHex = sighashes.map((sighash) => bitcoin.sign(USER, sighash));
  const signed = JSON.stringify({ psbtBase64, signaturesHex, preimageHex });
  await paper("broadcast_tx", { chain: "bitcoin", signed });
  return built.feeSats;
}

const esplora = await startNetwork([USER]);
const balance = async () => Number(await esplora.balance(bitcoin.walletAddress(USER.publicKey)));
writeFileSync(join(home, "config.toml"), '[hashlock.paper]\nlab = "swaps"\nown_wallet = true\n');
let expected = await balance();

const purchase = await agree("BUY");
const { chainId, txs } = await paper("build_fund", { id: purchase });
for (const signed of await signCalls(USER, txs, chainId, 0)) {
  await paper("broadcast_tx", { chain: "evm", signed });
}
expected += AMOUNT - (await spend("build_claim", purchase));
assert.equal(await balance(), expected);

const sale = await agree("SELL");
await paper("advance_clock", { seconds: 0, silent: "true" });
const payment = await paper("build_fund", { id: sale });
// The wallet sends this one itself, and paper finds it on chain.
const txHash = await esplora.broadcast(await esplora.signPayment(USER, bitcoin.outputsOf(payment)));
assert.equal((await paper("build_fund", { id: sale, txHash })).status, "ACTIVE");
await paper("advance_clock", { seconds: 25 * 3_600 });
expected -= VENUE_FEE + bitcoin.MINER_FEE + (await spend("build_refund", sale));
assert.equal(await balance(), expected);
console.log("An outside wallet claimed one paper swap and refunded another, on the lab's chain.");
