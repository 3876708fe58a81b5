// A stand-in for the part of `/v1` that a taker uses, with one maker. It shares no code with
// Hawser, so material that Hawser verifies here agrees with viem and bitcoinjs-lib.

import assert from "node:assert/strict";
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import * as bitcoin from "./bitcoin.js";
import { USDC } from "./evm.js";
import { MAKER, USER } from "./parties.js";
import { isBitcoin, isFunded, Swap } from "./swap.js";
import { broadcast, signAndSend } from "./wallet.js";

/** @import { AddressInfo } from "node:net" */
/** @import { Asset, Chains } from "./swap.js" */
/** @typedef {Record<string, any>} Json */

const listed = { enabled: true, verified: true };
/** @type {Asset[]} */
const ASSETS = [
  { id: randomUUID(), symbol: "BTC", chain: "bitcoin", address: null, decimals: 8, ...listed },
  { id: randomUUID(), symbol: "ETH", chain: "ethereum", address: null, decimals: 18, ...listed },
  { id: randomUUID(), symbol: "USDC", chain: "ethereum", address: USDC, decimals: 6, ...listed },
];
/** What the maker bids for one satoshi, in base units. */
const PRICES = { ETH: 280_000_000_000n, USDC: 1_000n };

/** @param {string} secret */
const hashlockOf = (secret) => createHash("sha256").update(secret, "hex").digest("hex");

/**
 * @template {{ id: string }} T
 * @param {T[]} list
 * @param {string | undefined} id
 */
function find(list, id) {
  const found = list.find((item) => item.id === id);
  assert(found, `no such id: ${id}`);
  return found;
}

export class Venue {
  /** How far the clocks are ahead of the real one, in seconds. */
  lead = 0;
  /** While true, the maker only opens swaps: it never funds second, and never claims. */
  isMakerAbsent = false;
  /** While true, every request is answered 503. */
  isDown = false;
  /** @type {Swap[]} */
  swaps = [];
  /** @type {(Json & { id: string })[]} */
  #rfqs = [];
  /** @type {(Json & { id: string })[]} */
  #threads = [];
  /** The maker's secrets, by hashlock. @type {Map<string, string>} */
  #secrets = new Map();
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {Chains} chains
   * @param {() => Promise<unknown>} mine Confirms what is in Bitcoin's mempool.
   */
  constructor(chains, mine) {
    this.chains = chains;
    this.mine = mine;
  }

  get now() {
    return Math.floor(Date.now() / 1_000) + this.lead;
  }

  /**
   * Runs `work` after all earlier work has ended.
   * @template T
   * @param {() => Promise<T>} work
   */
  #inTurn(work) {
    const outcome = this.#queue.then(work);
    this.#queue = outcome.catch(() => {});
    return outcome;
  }

  /** Listens on a free loopback port, and gives the API's address. */
  async listen() {
    const server = createServer(async (request, response) => {
      const url = new URL(request.url ?? "", "http://127.0.0.1");
      const body = JSON.parse((await text(request)) || "null") ?? Object.fromEntries(url.searchParams);
      const route = `${request.method} ${url.pathname.replace("/v1", "")}`;
      const [status, reply] = this.isDown
        ? [503, { error: "down for maintenance" }]
        : await this.#inTurn(() => this.#answer(route, body)).then(
            (reply) => [200, reply],
            (error) => [409, { error: error.message }],
          );
      response.writeHead(Number(status), { "content-type": "application/json" });
      response.end(JSON.stringify(reply));
    });
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    return `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}/v1`;
  }

  /** Mines, reads both chains, and lets the maker take its next step in each swap. */
  tick() {
    return this.#inTurn(async () => {
      if (await this.chains.bitcoin.hasUnconfirmed()) await this.mine();
      for (const swap of this.swaps.filter(({ a, b }) => !(a.seen?.spend && b.seen?.spend))) {
        await swap.read(this.chains);
        const material = this.#makersMove(swap);
        if (!material) continue;
        await signAndSend(this.chains, MAKER, material);
        if (material.family === "bitcoin") await this.mine();
        await swap.read(this.chains);
      }
    });
  }

  /** @param {Swap} swap */
  #makersMove(swap) {
    const { a: own, b: users } = swap;
    const initiates = own === swap.long;
    const isOpen = own.payout && users.refund && this.now < swap.short.timelock;
    if (isOpen && !isFunded(own) && (initiates || (isFunded(users) && !this.isMakerAbsent))) {
      return swap.material(own, "fund");
    }
    const secret = initiates ? this.#secrets.get(swap.deal.hashlock) : swap.secret;
    const canClaim = secret && isFunded(own) && isFunded(users) && !users.seen?.spend;
    return canClaim && !this.isMakerAbsent ? swap.material(users, "claim", secret) : undefined;
  }

  /**
   * @param {string} route A method and a path.
   * @param {Json} body The body, or else the query.
   * @returns {Promise<Json>}
   */
  async #answer(route, body) {
    const [method, kind, id, ...rest] = route.split(/ \/|\//);
    if (kind === "swaps" && id) return this.#onSwap(find(this.swaps, id), [method, ...rest], body);
    switch ([method, kind, ...(id && id !== "mine" ? ["ID"] : []), ...rest].join(" ")) {
      case "GET me": {
        const wallets = { evm: { login: USER.account.address, proven: [] } };
        return { userId: USER.id, scopes: ["read", "taker"], wallets };
      }
      case "GET assets":
        return { assets: ASSETS };
      case "GET swaps":
        return { swaps: this.swaps.toReversed().map((swap) => swap.view(this.now)), nextCursor: null };
      case "GET rfqs":
        return { rfqs: this.#rfqs.toReversed(), nextCursor: null };
      case "POST rfqs":
        return { rfq: this.#open(body) };
      case "GET rfqs ID":
        return { rfq: find(this.#rfqs, id) };
      case "GET rfqs ID threads":
        return { threads: this.#threads.filter(({ rfqId }) => rfqId === id) };
      case "GET threads ID":
        return this.#negotiation(find(this.#threads, id));
      case "POST threads ID accept":
        return this.#accept(find(this.#threads, id), body);
      case "POST tx ID":
        return { txid: await broadcast(this.chains, body.chain, body.signed) };
      default:
        assert.fail(`no such route: ${route}`);
    }
  }

  /**
   * Opens a request for BTC, on which the maker quotes at once.
   * @param {Json} body
   */
  #open({ direction, baseAssetId, baseAmount, quoteAssetId, ttlSeconds }) {
    const [createdAt, expiresAt] = [0, ttlSeconds].map((s) => new Date((this.now + s) * 1_000));
    const rfq = {
      ...{ id: randomUUID(), creatorId: USER.id, status: "negotiating", createdAt, expiresAt },
      ...{ direction, baseAssetId, baseAmount, quoteAssetId },
    };
    const price = find(ASSETS, quoteAssetId).symbol === "ETH" ? PRICES.ETH : PRICES.USDC;
    const secret = randomBytes(32).toString("hex");
    this.#secrets.set(hashlockOf(secret), secret);
    this.#rfqs.push(rfq);
    this.#threads.push({
      ...{ id: randomUUID(), rfqId: rfq.id, takerId: USER.id, makerId: MAKER.id, createdAt },
      ...{ status: "open", currentQuoteAmount: `${BigInt(baseAmount) * price}` },
      ...{ takerAccepted: false, makerAccepted: true },
      hashlock: direction === "buy_base" ? hashlockOf(secret) : null,
    });
    return rfq;
  }

  /** @param {Json & { id: string }} thread */
  #negotiation(thread) {
    const swap = this.swaps.find(({ deal }) => deal.threadId === thread.id)?.view(this.now);
    return { thread, rfq: find(this.#rfqs, thread.rfqId), messages: [], swap: swap ?? null };
  }

  /**
   * @param {Json & { id: string }} thread
   * @param {Json} body
   */
  #accept(thread, { quoteAmount, hashlock }) {
    assert(thread.status === "open" && quoteAmount === thread.currentQuoteAmount, "the terms have moved");
    const rfq = find(this.#rfqs, thread.rfqId);
    Object.assign(thread, { status: "agreed", takerAccepted: true, hashlock: thread.hashlock ?? hashlock });
    rfq.status = "agreed";
    /** @type {[Asset, bigint]} */
    const base = [find(ASSETS, rfq.baseAssetId), BigInt(rfq.baseAmount)];
    /** @type {[Asset, bigint]} */
    const quote = [find(ASSETS, rfq.quoteAssetId), BigInt(quoteAmount)];
    const deal = { rfqId: rfq.id, threadId: thread.id, hashlock: thread.hashlock, now: this.now };
    this.swaps.push(rfq.direction === "sell_base" ? new Swap(deal, quote, base) : new Swap(deal, base, quote));
    return this.#negotiation(thread);
  }

  /**
   * @param {Swap} swap
   * @param {(string | undefined)[]} route The method, and the path below the swap's.
   * @param {Json} body
   * @returns {Promise<Json>}
   */
  async #onSwap(swap, [method, action, name, step], body) {
    const leg = (name ?? body.leg) === "a" ? swap.a : swap.b;
    if (action === "address") {
      assert(!isFunded(leg), "the leg is funded, so its addresses are fixed");
      leg[leg.funder === USER ? "refund" : "payout"] = body.address;
      await swap.read(this.chains);
    } else if (step === "presign") {
      return this.#presign(swap, method === "POST", body);
    } else if (step === "fund" || step === "claim" || step === "refund") {
      assert(step !== "fund" || !isFunded(leg), "the leg is funded already");
      assert(step !== "claim" || (isFunded(swap.a) && isFunded(swap.b)), "both legs must be funded");
      assert(step !== "refund" || this.now >= leg.timelock, "the leg is still locked");
      return (swap.built[step] = swap.material(leg, step, body.secret));
    }
    return { swap: swap.view(this.now) };
  }

  /**
   * Offers a Bitcoin spend to sign ahead, or checks its signatures. Nothing is ever sent from
   * them, so that every spend in the run is the watcher's own.
   * @param {Swap} swap
   * @param {boolean} isSigned
   * @param {Json} body
   */
  #presign(swap, isSigned, { kind = "claim", levels }) {
    const inputs = swap.long.seen?.outpoints ?? [];
    assert(inputs.length > 0 && isBitcoin(swap.a) === (kind === "claim"), "nothing to sign");
    if (isSigned) {
      for (const level of levels) assert(bitcoin.isSignedBy(level, USER.publicKey), "a signature is wrong");
      swap.presigned.add(kind);
      return { swap: swap.view(this.now) };
    }
    const offered = [1, 4].map((times) => bitcoin.spend(swap.bitcoinTerms, inputs, kind, times * bitcoin.MINER_FEE));
    return { kind, toAddress: offered[0]?.toAddress, signerPubkeyHex: USER.publicKey, inputs, levels: offered };
  }
}
