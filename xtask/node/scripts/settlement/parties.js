// The keys of the two sides. They are public, and hold funds only on this run's own chains.

import { secp256k1 } from "@noble/curves/secp256k1.js";
import { bytesToHex, sha256, stringToBytes } from "viem";
import { privateKeyToAccount } from "viem/accounts";

/**
 * @typedef {object} Party
 * @property {string} id
 * @property {Uint8Array} privateKey
 * @property {string} publicKey Compressed, in hex: what the venue takes as a Bitcoin address.
 * @property {import("viem/accounts").PrivateKeyAccount} account
 */

/**
 * @param {string} id
 * @returns {Party}
 */
function party(id) {
  const privateKey = sha256(stringToBytes(`key of the ${id}`), "bytes");
  const publicKey = Buffer.from(secp256k1.getPublicKey(privateKey)).toString("hex");
  return { id, privateKey, publicKey, account: privateKeyToAccount(bytesToHex(privateKey)) };
}

/** Hawser's user, who is the taker. */
export const USER = party("user");
export const MAKER = party("maker");
