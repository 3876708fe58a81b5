// One swap at the venue. All that it knows of the legs' progress is read from the two chains.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

import { getAddress, zeroAddress } from "viem";

import * as bitcoin from "./bitcoin.js";
import * as evm from "./evm.js";
import { MAKER, USER } from "./parties.js";

/** @import { Address } from "viem" */
/** @import { Party } from "./parties.js" */

/**
 * @typedef {{ id: string, symbol: string, chain: string, address: Address | null,
 *   decimals: number, enabled: boolean, verified: boolean }} Asset
 * @typedef {{ bitcoin: bitcoin.Esplora, evm: evm.Evm }} Chains
 *
 * @typedef {object} Leg
 * @property {"a" | "b"} name
 * @property {Party} funder
 * @property {Asset} asset
 * @property {bigint} amount
 * @property {bigint} fee
 * @property {number} timelock
 * @property {string} [payout]
 * @property {string} [refund]
 * @property {{ escrow: string, fundings: string[], outpoints?: bitcoin.Outpoint[], spend?: string,
 *   secret?: string }} [seen] What its chain shows, once both addresses are set.
 */

const HOUR = 3_600;
const FEE_BPS = 8n;

/** @param {Leg} leg */
export const isBitcoin = (leg) => leg.asset.chain === "bitcoin";
/** @param {Leg} leg */
export const isFunded = (leg) => Boolean(leg.seen?.fundings.length);

/**
 * @param {Party} party
 * @param {Asset} asset
 */
const addressOn = (party, asset) => (asset.chain === "bitcoin" ? party.publicKey : party.account.address);

export class Swap {
  id = randomUUID();
  /** The material that the venue has built, by step. @type {Record<string, any>} */
  built = {};
  /** The steps for which the user has stored valid signatures. @type {Set<string>} */
  presigned = new Set();

  /**
   * @param {{ rfqId: string, threadId: string, hashlock: string, now: number }} deal
   * @param {[Asset, bigint]} fromMaker
   * @param {[Asset, bigint]} fromUser
   */
  constructor(deal, [makersAsset, makersAmount], [usersAsset, usersAmount]) {
    this.deal = deal;
    /** @param {Asset} asset */
    const timelock = (asset) => deal.now + (asset.chain === "bitcoin" ? 24 : 4) * HOUR;
    /** @type {Leg} */
    this.a = {
      ...{ name: "a", funder: MAKER, asset: makersAsset, amount: makersAmount, fee: 0n },
      ...{ timelock: timelock(makersAsset), refund: addressOn(MAKER, makersAsset) },
    };
    const fee = (usersAmount * FEE_BPS) / 10_000n;
    /** @type {Leg} */
    this.b = {
      ...{ name: "b", funder: USER, asset: usersAsset, amount: usersAmount, fee },
      ...{ timelock: timelock(usersAsset), payout: addressOn(MAKER, usersAsset) },
    };
    /** The initiator's leg, which is always the one on Bitcoin. */
    this.long = isBitcoin(this.a) ? this.a : this.b;
    this.short = isBitcoin(this.a) ? this.b : this.a;
  }

  get secret() {
    return this.short.seen?.secret;
  }

  /** @returns {bitcoin.Terms} */
  get bitcoinTerms() {
    const { payout: receiver, refund: sender, timelock } = this.long;
    assert(receiver && sender, "an address is missing");
    return { hashlock: this.deal.hashlock, receiver, sender, timelock };
  }

  /** @returns {evm.Terms} */
  get evmTerms() {
    const { payout, refund, asset, amount, timelock, fee } = this.short;
    assert(payout && refund, "an address is missing");
    const [recipient, funder] = [getAddress(payout), getAddress(refund)];
    const token = asset.address ?? zeroAddress;
    return { swapId: this.id, hashlock: this.deal.hashlock, recipient, token, amount, timelock, funder, fee };
  }

  /** @param {Chains} chains */
  async read(chains) {
    const { long, short } = this;
    if (long.payout && long.refund) long.seen = await chains.bitcoin.history(this.bitcoinTerms);
    if (short.payout && short.refund) short.seen = await chains.evm.history(this.evmTerms);
  }

  /**
   * The signing material for a step on a leg.
   * @param {Leg} leg
   * @param {"fund" | "claim" | "refund"} step
   * @param {string} [secret]
   * @returns {Record<string, any>}
   */
  material(leg, step, secret) {
    if (!isBitcoin(leg)) {
      const common = { chain: "ethereum", family: "evm", sign: "evm-tx", chainId: evm.CHAIN_ID };
      if (step === "fund") return { ...common, from: leg.refund, txs: evm.fundingCalls(this.evmTerms) };
      return { ...common, txs: [evm.spendingCall(getAddress(leg.seen?.escrow ?? ""), secret)] };
    }
    const common = { chain: "bitcoin", family: "bitcoin" };
    if (step === "fund") {
      const fee = leg.fee ? { feePayTo: bitcoin.TREASURY, feeAmountSats: `${leg.fee}` } : {};
      const payTo = bitcoin.escrowAddress(this.bitcoinTerms);
      return { ...common, sign: "btc-payment", payTo, amountSats: `${leg.amount}`, ...fee };
    }
    const spend = bitcoin.spend(this.bitcoinTerms, leg.seen?.outpoints ?? [], step);
    const branch = step === "claim" ? { preimageHex: secret } : { timelockUnix: leg.timelock };
    return { ...common, sign: "btc-sighash", ...spend, ...branch };
  }

  /** @param {number} now */
  #status(now) {
    const { long, short } = this;
    if (long.seen?.spend) return long.seen.secret ? "counterparty_claimed" : "refunded";
    if (this.secret) return "initiator_claimed";
    if (now >= short.timelock) return isFunded(long) ? "refunding" : "expired";
    if (isFunded(short)) return "counterparty_funded";
    return isFunded(long) ? "initiator_funded" : "agreed";
  }

  /**
   * The swap as `/v1` shows it.
   * @param {number} now
   */
  view(now) {
    /** @param {number} seconds */
    const iso = (seconds) => new Date(seconds * 1_000).toISOString();
    const legFields = [this.a, this.b].flatMap((leg) => {
      const { escrow, fundings, outpoints, spend, secret } = leg.seen ?? {};
      const fields = {
        AssetId: leg.asset.id,
        Chain: leg.asset.chain,
        Amount: `${leg.amount}`,
        Timelock: iso(leg.timelock),
        PayoutAddress: leg.payout,
        RefundAddress: leg.refund,
        HtlcAddress: isBitcoin(leg) || isFunded(leg) ? escrow : null,
        FundTx: fundings?.[0],
        FundOutpoints: outpoints?.length ? outpoints : null,
        ClaimTx: secret ? spend : null,
        RefundTx: secret ? null : spend,
      };
      return Object.entries(fields).map(([key, value]) => [leg.name + key, value ?? null]);
    });
    const { rfqId, threadId, hashlock } = this.deal;
    return {
      ...{ id: this.id, rfqId, threadId, hashlock, status: this.#status(now) },
      ...{ makerId: MAKER.id, takerId: USER.id, initiatorUserId: this.long.funder.id },
      ...{ feeBps: Number(FEE_BPS), feeAmount: `${this.b.fee}`, feeAssetId: this.b.asset.id },
      ...{ secretCiphertext: this.secret ?? null, createdAt: iso(this.deal.now) },
      ...Object.fromEntries(legFields),
    };
  }
}
