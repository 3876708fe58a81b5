// `hawser swaps --watch` settles swaps unattended, on a lab network's chain and on anvil: BTC for
// ETH and for a token, both ways, to a claim and to a refund. Balances are checked on the chains.
// Usage: HAWSER_HOME=EMPTY_FOLDER node run.js HAWSER. It needs faketime, to move Hawser's clock.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { zeroAddress } from "viem";

import * as bitcoin from "./bitcoin.js";
import * as evm from "./evm.js";
import { call, home, lab, program, startNetwork } from "./hawser.js";
import { MAKER, USER } from "./parties.js";
import { isBitcoin, isFunded } from "./swap.js";
import { Venue } from "./venue.js";

/** @import { Leg, Swap } from "./swap.js" */

/** The longest that one stage may take, in milliseconds. */
const STAGE_TIMEOUT = 300_000;
const DAY_AND_TWO_HOURS = 26 * 3_600;

const signerLog = join(home, "signer.log");

const chains = { bitcoin: await startNetwork([USER, MAKER]), evm: await evm.Evm.start() };
for (const party of [USER, MAKER]) await chains.evm.endow(party);
const venue = new Venue(chains, () => lab("mine_blocks", { blocks: 3 }));
process.env.HASHLOCK_V1_URL = await venue.listen();
process.env.HASHLOCK_API_KEY = "hk_test_settlement";
const signer = fileURLToPath(new URL("signer.js", import.meta.url));
writeFileSync(
  join(home, "config.toml"),
  `[hashlock]
signer = ${JSON.stringify([process.execPath, signer, chains.evm.url, chains.bitcoin.url, signerLog])}

[hashlock.addresses]
evm = ["${USER.account.address}"]
bitcoin-signet = ["${USER.publicKey}"]

[hashlock.chains.sepolia]
rpc = "${chains.evm.url}"

[hashlock.chains.bitcoin-signet]
esplora = "${chains.bitcoin.url}"
treasury = "${bitcoin.TREASURY}"
`,
);

/** Agrees four swaps: BTC sold and bought, for ETH and for USDC. It is all that the user does. */
async function agreeSwaps() {
  for (const quoteToken of ["ETH", "USDC"]) {
    for (const side of ["SELL", "BUY"]) {
      const order = { side, amount: "0.5", baseToken: "BTC", quoteToken };
      const { swap_handle, best_bid } = await call("hashlock", "swap_quote", order);
      await call("hashlock", "swap_execute", { swap_handle, quote_id: best_bid.quote_id });
    }
  }
  return venue.swaps.slice(-4);
}

/**
 * Runs a watcher, on the venue's clock, until `isDone` holds. Then kills it, as a crash would.
 * @param {string} stage
 * @param {() => boolean} isDone
 */
async function watchUntil(stage, isDone) {
  const command = ["-f", `+${venue.lead}`, program, "swaps", "--watch", "--interval", "1", "--json"];
  const env = { ...process.env, FAKETIME_DONT_FAKE_MONOTONIC: "1" };
  // faketime runs the watcher as its child, so the two get a process group of their own.
  const watcher = spawn("faketime", command, { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  await once(watcher, "spawn");
  const closed = once(watcher, "close");
  let events = "";
  watcher.stdout.on("data", (chunk) => (events += chunk));
  const deadline = Date.now() + STAGE_TIMEOUT;
  try {
    do {
      assert(watcher.exitCode === null && Date.now() < deadline, `not ${stage}. Events:\n${events}`);
      await setTimeout(250);
      await venue.tick();
    } while (!isDone());
  } finally {
    if (watcher.pid && watcher.exitCode === null) process.kill(-watcher.pid, "SIGKILL");
    await closed;
  }
}

/** What the user holds, and what the venue has earned, by token. */
async function balances() {
  /** @type {Record<string, { user: bigint, venue: bigint }>} */
  const found = {};
  found.BTC = {
    user: await chains.bitcoin.balance(bitcoin.walletAddress(USER.publicKey)),
    venue: await chains.bitcoin.balance(bitcoin.TREASURY),
  };
  for (const [symbol, token] of /** @type {const} */ ([["ETH", zeroAddress], ["USDC", evm.USDC]])) {
    const user = await chains.evm.balance(token, USER.account.address);
    found[symbol] = { user, venue: await chains.evm.balance(token, evm.TREASURY) };
  }
  return found;
}

/** Every request that the signer has had. @returns {Record<string, any>[]} */
const signerRequests = () => readFileSync(signerLog, "utf8").trim().split("\n").map((line) => JSON.parse(line));

/**
 * Checks that the user's wallet signed one funding for a swap and only verified material, and that
 * this material is what viem and bitcoinjs-lib build.
 * @param {Swap} swap
 * @param {"claim" | "refund"} end
 */
function checkSigned(swap, end) {
  const requests = signerRequests().filter(({ swapId }) => swapId === swap.id);
  for (const { material } of requests) assert.equal(material.verified, true);
  const steps = requests.filter(({ step }) => !step.startsWith("presign"));
  assert.equal(steps.filter(({ step }) => step === "fund").length, 1, "fundings signed");
  assert(steps.some(({ step }) => step === end), `no ${end} was signed`);
  assert.equal(swap.b.seen?.fundings.length, 1, "fundings on chain");
  for (const { step, material } of steps) {
    const expected = swap.material(step === "claim" ? swap.a : swap.b, step, swap.secret);
    // Hawser chooses the fee of a Bitcoin spend that it builds, so that one's hashes differ.
    const isOwnSpend = material.sign === "btc-sighash" && !swap.built[step];
    const fields = ["sign", "chainId", "from", "txs", "payTo", "feePayTo", "feeAmountSats", "toAddress"];
    for (const field of isOwnSpend ? fields : [...fields, "amountSats", "sighashHexes"]) {
      assert.deepEqual(material[field], expected[field], `${field} of the ${step}`);
    }
  }
}

/**
 * Plays four new swaps to their end, and checks every balance to the last unit.
 * @param {"claim" | "refund"} end
 * @param {(swaps: Swap[], isOver: () => boolean) => Promise<void>} play
 */
async function round(end, play) {
  const expected = await balances();
  const swaps = await agreeSwaps();
  /** @param {Swap} swap */
  const received = (swap) => (end === "claim" ? swap.a : swap.b);
  await play(swaps, () => swaps.every((swap) => received(swap).seen?.spend && (end === "refund" || swap.b.seen?.spend)));
  /** @param {Leg} leg */
  const balanceOf = (leg) => expected[leg.asset.symbol] ?? assert.fail("an unknown token");
  for (const swap of swaps) {
    checkSigned(swap, end);
    const [given, got] = [swap.b, received(swap)];
    assert.equal(Boolean(got.seen?.secret), end === "claim");
    balanceOf(given).user -= given.amount + given.fee + BigInt(isBitcoin(given) ? bitcoin.MINER_FEE : 0);
    balanceOf(given).venue += given.fee;
    const spend = signerRequests().findLast(({ swapId, step }) => swapId === swap.id && step === end);
    balanceOf(got).user += got.amount - BigInt(spend?.material.feeSats ?? 0);
  }
  assert.deepEqual(await balances(), expected);
}

/** @param {Swap[]} swaps */
const hasUserFunded = (swaps) => () => swaps.every(({ b }) => isFunded(b));

/** @param {number} seconds */
async function passTime(seconds) {
  venue.lead += seconds;
  await lab("advance_time", { seconds });
  await lab("mine_blocks", { blocks: 12 });
  await chains.evm.client.increaseTime({ seconds });
  await chains.evm.client.mine({ blocks: 1 });
}

await round("claim", async (_, isOver) => {
  await watchUntil("claimed", isOver);
});
console.log("Four swaps were claimed.");

await round("claim", async (swaps, isOver) => {
  venue.isMakerAbsent = true;
  await watchUntil("funded", hasUserFunded(swaps));
  venue.isDown = true;
  venue.isMakerAbsent = false;
  await watchUntil("claimed with the venue down", isOver);
  venue.isDown = false;
});
console.log("Four were claimed with the venue down, two of them with a secret read on chain.");

await round("refund", async (swaps, isOver) => {
  venue.isMakerAbsent = true;
  const isSignedAhead = () => swaps.every(({ presigned }) => presigned.size > 0);
  await watchUntil("funded and signed ahead", () => hasUserFunded(swaps)() && isSignedAhead());
  await passTime(DAY_AND_TWO_HOURS);
  await watchUntil("refunded", isOver);
});
console.log("Four were refunded after the maker had left.");
process.exit();
