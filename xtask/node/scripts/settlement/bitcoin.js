// The Bitcoin side: the escrow and its transactions as bitcoinjs-lib builds them, and Esplora.

import assert from "node:assert/strict";

import { secp256k1 } from "@noble/curves/secp256k1.js";
import { address, networks, opcodes, payments, Psbt, script, Transaction } from "bitcoinjs-lib";

/** @import { Party } from "./parties.js" */

/**
 * @typedef {object} Terms What fixes an escrow. Keys and the hashlock are in hex.
 * @property {string} hashlock
 * @property {string} receiver
 * @property {string} sender
 * @property {number} timelock
 *
 * @typedef {{ txid: string, vout: number, value: number }} Outpoint
 * @typedef {{ address: string, value: bigint }} Output
 * @typedef {{ scriptpubkey_address?: string, value: number }} ChainOutput
 * @typedef {{ txid: string, vout: ChainOutput[], status: { confirmed: boolean },
 *   vin: { prevout?: ChainOutput, witness?: string[] }[] }} ChainTransaction
 */

const network = networks.regtest;
/** What every transaction here pays its miner. */
export const MINER_FEE = 1_000;
/** Signals replacement by fee, and leaves the locktime in force. */
const SEQUENCE = 0xfffffffd;
/** The program of Hashlock's signet treasury, under regtest's prefix. */
export const TREASURY = address.fromOutputScript(
  address.toOutputScript("tb1q8qykj727kz65cjzsukg0ql76u7yet6vwnwgpgh", networks.testnet),
  network,
);

/** @param {string} text */
const bytes = (text) => Buffer.from(text, "hex");
/** @param {Uint8Array} data */
const hex = (data) => Buffer.from(data).toString("hex");

/** @param {Terms} terms */
function witnessScript({ hashlock, receiver, sender, timelock }) {
  const op = opcodes;
  return script.compile([
    ...[op.OP_IF, op.OP_SIZE, script.number.encode(32), op.OP_EQUALVERIFY],
    ...[op.OP_SHA256, bytes(hashlock), op.OP_EQUALVERIFY, bytes(receiver), op.OP_CHECKSIG],
    ...[op.OP_ELSE, script.number.encode(timelock), op.OP_CHECKLOCKTIMEVERIFY, op.OP_DROP],
    ...[bytes(sender), op.OP_CHECKSIG, op.OP_ENDIF],
  ]);
}

/** @param {Terms} terms */
export function escrowAddress(terms) {
  return payments.p2wsh({ redeem: { output: witnessScript(terms) }, network }).address ?? "";
}

/** @param {string} publicKey */
export function walletAddress(publicKey) {
  return payments.p2wpkh({ pubkey: bytes(publicKey), network }).address ?? "";
}

/**
 * The outputs that a `btc-payment` asks for.
 * @param {Record<string, any>} material
 * @returns {Output[]}
 */
export function outputsOf({ payTo, amountSats, feePayTo, feeAmountSats }) {
  const escrow = { address: payTo, value: BigInt(amountSats) };
  return feePayTo ? [escrow, { address: feePayTo, value: BigInt(feeAmountSats) }] : [escrow];
}

/**
 * The sighash of each input of an escrow's spend.
 * @param {Psbt} psbt
 */
export function sighashes(psbt) {
  const transaction = Transaction.fromBuffer(psbt.data.getTransaction());
  return psbt.data.inputs.map(({ witnessScript, witnessUtxo }, index) => {
    assert(witnessScript && witnessUtxo, "an input lacks its script or its output");
    const { SIGHASH_ALL } = Transaction;
    return hex(transaction.hashForWitnessV0(index, witnessScript, witnessUtxo.value, SIGHASH_ALL));
  });
}

/**
 * The unsigned claim or refund, as the venue gives it.
 * @param {Terms} terms
 * @param {Outpoint[]} outpoints
 * @param {"claim" | "refund"} step
 */
export function spend(terms, outpoints, step, feeSats = MINER_FEE) {
  const psbt = new Psbt({ network }).setLocktime(step === "refund" ? terms.timelock : 0);
  const locking = address.toOutputScript(escrowAddress(terms), network);
  for (const { txid, vout, value } of outpoints) {
    psbt.addInput({
      hash: txid,
      index: vout,
      sequence: SEQUENCE,
      witnessUtxo: { script: locking, value: BigInt(value) },
      witnessScript: witnessScript(terms),
    });
  }
  const toAddress = walletAddress(step === "claim" ? terms.receiver : terms.sender);
  const amountSats = outpoints.reduce((sum, { value }) => sum + value, 0) - feeSats;
  psbt.addOutput({ address: toAddress, value: BigInt(amountSats) });
  return { psbtBase64: psbt.toBase64(), sighashHexes: sighashes(psbt), toAddress, amountSats, feeSats };
}

/**
 * A compact signature, in hex.
 * @param {Party} party
 * @param {string} sighash
 */
export function sign(party, sighash) {
  return hex(secp256k1.sign(bytes(sighash), party.privateKey, { prehash: false }));
}

/**
 * Whether `publicKey` has signed every input of a spend.
 * @param {{ psbtBase64: string, signaturesHex: string[] }} signed
 * @param {string} publicKey
 */
export function isSignedBy({ psbtBase64, signaturesHex }, publicKey) {
  return sighashes(Psbt.fromBase64(psbtBase64)).every((sighash, index) => {
    const signature = bytes(signaturesHex[index] ?? "");
    return secp256k1.verify(signature, bytes(sighash), bytes(publicKey), { prehash: false });
  });
}

/**
 * Adds the witnesses to a spend. Without a preimage it is a refund.
 * @param {{ psbtBase64: string, signaturesHex: string[], preimageHex?: string }} signed
 */
export function finish({ psbtBase64, signaturesHex, preimageHex }) {
  const psbt = Psbt.fromBase64(psbtBase64);
  const transaction = Transaction.fromBuffer(psbt.data.getTransaction());
  const branch = preimageHex ? [bytes(preimageHex), bytes("01")] : [bytes("")];
  psbt.data.inputs.forEach(({ witnessScript }, index) => {
    assert(witnessScript, "an input lacks its script");
    const compact = bytes(signaturesHex[index] ?? "");
    const signature = script.signature.encode(compact, Transaction.SIGHASH_ALL);
    transaction.setWitness(index, [signature, ...branch, witnessScript]);
  });
  return transaction.toHex();
}

/** A client of the lab's Esplora port. */
export class Esplora {
  /** @param {string} url */
  constructor(url) {
    this.url = url;
  }

  /**
   * @param {string} path
   * @param {string} [body] Makes it a POST.
   */
  async #request(path, body) {
    const response = await fetch(this.url + path, body ? { method: "POST", body } : {});
    const text = await response.text();
    assert(response.ok, `Esplora answered ${response.status} to ${path}: ${text}`);
    return text;
  }

  /** @param {string} raw */
  broadcast(raw) {
    return this.#request("/tx", raw);
  }

  async hasUnconfirmed() {
    return JSON.parse(await this.#request("/mempool")).count > 0;
  }

  /**
   * @param {string} owner
   * @returns {Promise<Outpoint[]>}
   */
  async unspent(owner) {
    return JSON.parse(await this.#request(`/address/${owner}/utxo`));
  }

  /** @param {string} owner */
  async balance(owner) {
    return BigInt((await this.unspent(owner)).reduce((sum, { value }) => sum + value, 0));
  }

  /**
   * Signs a payment from the party's largest coin, and sends nothing.
   * @param {Party} party
   * @param {Output[]} outputs
   */
  async signPayment(party, outputs) {
    const own = walletAddress(party.publicKey);
    const [coin] = (await this.unspent(own)).sort((a, b) => b.value - a.value);
    assert(coin, `the ${party.id} has no coin`);
    const value = BigInt(coin.value);
    const change = outputs.reduce((left, output) => left - output.value, value - BigInt(MINER_FEE));
    const witnessUtxo = { script: address.toOutputScript(own, network), value };
    return new Psbt({ network })
      .addInput({ hash: coin.txid, index: coin.vout, sequence: SEQUENCE, witnessUtxo })
      .addOutputs([...outputs, { address: own, value: change }])
      .signAllInputs({ publicKey: bytes(party.publicKey), sign: (hash) => bytes(sign(party, hex(hash))) })
      .finalizeAllInputs()
      .extractTransaction()
      .toHex();
  }

  /**
   * What the confirmed blocks show of an escrow.
   * @param {Terms} terms
   */
  async history(terms) {
    const escrow = escrowAddress(terms);
    /** @type {ChainTransaction[]} */
    const all = JSON.parse(await this.#request(`/address/${escrow}/txs/chain`));
    const outpoints = all.flatMap(({ txid, vout }) =>
      vout.flatMap(({ scriptpubkey_address, value }, index) =>
        scriptpubkey_address === escrow ? [{ txid, vout: index, value }] : [],
      ),
    );
    const spend = all.find(({ vin }) => vin[0]?.prevout?.scriptpubkey_address === escrow);
    const witness = spend?.vin[0]?.witness;
    return {
      escrow,
      outpoints,
      fundings: outpoints.map(({ txid }) => txid),
      spend: spend?.txid,
      secret: witness?.length === 4 ? witness[1] : undefined,
    };
  }
}
