// Signs and sends the venue's material with a party's key.

import assert from "node:assert/strict";

import { Psbt } from "bitcoinjs-lib";

import * as bitcoin from "./bitcoin.js";

/** @import { Party } from "./parties.js" */
/** @import { Chains } from "./swap.js" */

/**
 * Signs, and gives what Hawser expects of a signer.
 * @param {Chains} chains
 * @param {Party} party
 * @param {Record<string, any>} material
 * @returns {Promise<{ signed?: string[], signaturesHex?: string[] }>}
 */
export async function sign(chains, party, material) {
  if (material.sign === "evm-tx") return { signed: await chains.evm.sign(party, material.txs) };
  if (material.sign === "btc-payment") {
    return { signed: [await chains.bitcoin.signPayment(party, bitcoin.outputsOf(material))] };
  }
  const sighashes = bitcoin.sighashes(Psbt.fromBase64(material.psbtBase64));
  assert.deepEqual(material.sighashHexes, sighashes, "bitcoinjs-lib computes other sighashes");
  return { signaturesHex: sighashes.map((sighash) => bitcoin.sign(party, sighash)) };
}

/**
 * Sends what `/tx/broadcast` takes as `signed`, and gives the transaction's id.
 * @param {Chains} chains
 * @param {string} family
 * @param {any} signed
 */
export function broadcast(chains, family, signed) {
  if (family === "evm") return chains.evm.broadcast(signed);
  return chains.bitcoin.broadcast(typeof signed === "string" ? signed : bitcoin.finish(signed));
}

/**
 * @param {Chains} chains
 * @param {Party} party
 * @param {Record<string, any>} material
 */
export async function signAndSend(chains, party, material) {
  const { signed, signaturesHex } = await sign(chains, party, material);
  for (const transaction of signed ?? [{ ...material, signaturesHex }]) {
    await broadcast(chains, material.family, transaction);
  }
}
