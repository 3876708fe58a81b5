// The binary under test, whose path is the script's argument, and its lab.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { Esplora, walletAddress } from "./bitcoin.js";

/** @import { Party } from "./parties.js" */

export const program = process.argv[2] ?? "";
export const home = process.env.HAWSER_HOME ?? "";
assert(program && home, "see the usage at the top of the script");

/**
 * Runs `hawser call`, and gives the tool's result.
 * @param {string} service With any flags, as in "--paper hashlock".
 * @param {string} tool
 * @param {Record<string, string | number>} args
 */
export async function call(service, tool, args) {
  const words = Object.entries(args).map(([name, value]) => `${name}=${value}`);
  const line = ["call", "--json", ...service.split(" "), tool, ...words];
  return JSON.parse((await promisify(execFile)(program, line)).stdout);
}

/**
 * Runs a tool on the one lab network.
 * @param {string} tool
 * @param {Record<string, string | number>} args
 */
export const lab = (tool, args) => call("lab", tool, { networkId: 1, ...args });

/**
 * Starts the network `swaps`, and gives each party 10 BTC.
 * @param {Party[]} parties
 */
export async function startNetwork(parties) {
  await call("lab", "create_network", { name: "swaps", nodes: '[{"implementation":"bitcoind"}]' });
  await lab("start_network", {});
  const { node } = await lab("open_ports", { nodeName: "backend1" });
  for (const party of parties) {
    const toAddress = walletAddress(party.publicKey);
    await lab("send_bitcoin", { fromNode: "backend1", toAddress, amount: 10, autoMine: "true" });
  }
  return new Esplora(`http://127.0.0.1:${node.ports.esplora}`);
}
