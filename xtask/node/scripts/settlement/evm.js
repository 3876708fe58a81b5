// The EVM side: anvil as Sepolia, and the escrow's calls as viem encodes them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

import * as viem from "viem";
import { sepolia } from "viem/chains";

/** @import { Address, Hex } from "viem" */
/** @import { Party } from "./parties.js" */

/**
 * @typedef {object} Terms What fixes an escrow.
 * @property {string} swapId
 * @property {string} hashlock Without 0x.
 * @property {Address} recipient
 * @property {Address} token Zero for ether.
 * @property {bigint} amount
 * @property {number} timelock
 * @property {Address} funder
 * @property {bigint} fee
 *
 * @typedef {{ to: Address, data: Hex, value: Hex }} Call
 */

export const CHAIN_ID = sepolia.id;
/** The stand-ins are put at Hashlock's addresses, so that the run uses Hawser's own pins. */
const FACTORY = "0x442c8d7616836470Dace4f3eEF9Ada3B24d18Abf";
export const USDC = "0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238";
export const TREASURY = viem.getAddress(viem.pad("0x0fee", { size: 20 }));
/** More than any chain reader asks for on this chain. */
const CONFIRMATIONS = 16;
const GAS_LIMIT = 2_000_000n;

const ABI = viem.parseAbi([
  "function createSwap(bytes32, bytes32, address, address, uint256, uint256, address, uint256)",
  "function computeAddress(bytes32, bytes32, address, address, uint256, uint256, address, uint256) view returns (address)",
  "function claim(bytes32 secret)",
  "function refund()",
  "function mint(address, uint256)",
]);

const require = createRequire(import.meta.url);

/** @param {Terms} terms */
function factoryArguments({ swapId, hashlock, recipient, token, amount, timelock, funder, fee }) {
  const salt = viem.keccak256(viem.stringToBytes(swapId));
  const lock = /** @type {Hex} */ (`0x${hashlock}`);
  return /** @type {const} */ ([salt, lock, recipient, token, amount, BigInt(timelock), funder, fee]);
}

/**
 * @param {Terms} terms
 * @returns {Call[]}
 */
export function fundingCalls(terms) {
  const due = terms.amount + terms.fee;
  const args = factoryArguments(terms);
  const data = viem.encodeFunctionData({ abi: ABI, functionName: "createSwap", args });
  if (terms.token === viem.zeroAddress) return [{ to: FACTORY, data, value: viem.toHex(due) }];
  const approve = viem.encodeFunctionData({
    abi: viem.erc20Abi,
    functionName: "approve",
    args: [FACTORY, due],
  });
  return [
    { to: terms.token, data: approve, value: "0x0" },
    { to: FACTORY, data, value: "0x0" },
  ];
}

/**
 * The call that claims with `secret`, or without one refunds.
 * @param {Address} escrow
 * @param {string} [secret]
 * @returns {Call}
 */
export function spendingCall(escrow, secret) {
  const data = secret
    ? viem.encodeFunctionData({ abi: ABI, functionName: "claim", args: [`0x${secret}`] })
    : viem.encodeFunctionData({ abi: ABI, functionName: "refund" });
  return { to: escrow, data, value: "0x0" };
}

/**
 * Signs calls with consecutive nonces from `nonce`.
 * @param {Party} party
 * @param {Call[]} calls
 * @param {number} chainId
 * @param {number} nonce
 */
export function signCalls({ account }, calls, chainId, nonce) {
  const common = { chainId, gas: GAS_LIMIT, maxFeePerGas: 0n, maxPriorityFeePerGas: 0n };
  return Promise.all(
    calls.map(({ to, data, value }, index) =>
      account.signTransaction({ ...common, to, data, value: BigInt(value), nonce: nonce + index }),
    ),
  );
}

/** The runtime code of each contract in Contracts.sol, by name. */
function compile() {
  const content = readFileSync(new URL("Contracts.sol", import.meta.url), "utf8");
  const outputSelection = { "*": { "*": ["evm.deployedBytecode.object"] } };
  const settings = { viaIR: true, optimizer: { enabled: true }, outputSelection };
  const input = { language: "Solidity", sources: { main: { content } }, settings };
  const output = JSON.parse(require("solc").compile(JSON.stringify(input)));
  assert(output.contracts, JSON.stringify(output.errors));
  /** @type {(name: string) => Hex} */
  return (name) => `0x${output.contracts.main[name].evm.deployedBytecode.object}`;
}

/** A client of one anvil. */
export class Evm {
  /** @param {string} url */
  constructor(url) {
    this.url = url;
    const transport = viem.http(url);
    this.client = viem
      .createTestClient({ mode: "anvil", chain: sepolia, transport, cacheTime: 0 })
      .extend(viem.publicActions);
  }

  /**
   * Starts anvil on a free loopback port, with the contracts in place. It ends with this process.
   * Gas is free there, so that balances can be compared exactly.
   */
  static async start() {
    const options = ["--port", "0", "--chain-id", `${CHAIN_ID}`, "--base-fee", "0"];
    const anvil = spawn(
      process.execPath,
      [require.resolve("@foundry-rs/anvil/bin.mjs"), ...options, "--disable-min-priority-fee"],
      { env: { ...process.env, TARGET_TOOL: "anvil" }, stdio: ["ignore", "pipe", "inherit"] },
    );
    process.on("exit", () => anvil.kill());
    const code = compile();
    /** @type {string} */
    const address = await new Promise((resolve, reject) => {
      anvil.on("exit", () => reject(new Error("anvil ended before it listened")));
      createInterface(anvil.stdout).on("line", (line) => {
        if (line.startsWith("Listening on ")) resolve(line.slice("Listening on ".length));
      });
    });
    const evm = new Evm(`http://${address}`);
    await evm.client.setCode({ address: FACTORY, bytecode: code("Factory") });
    await evm.client.setCode({ address: USDC, bytecode: code("Token") });
    return evm;
  }

  /**
   * Gives a party 1,000 ETH and a million USDC.
   * @param {Party} party
   */
  async endow(party) {
    const { address } = party.account;
    await this.client.setBalance({ address, value: viem.parseEther("1000") });
    const args = /** @type {const} */ ([address, 10n ** 12n]);
    const data = viem.encodeFunctionData({ abi: ABI, functionName: "mint", args });
    await this.send(party, [{ to: USDC, data, value: "0x0" }]);
  }

  /**
   * Signs calls as the party's next transactions, and sends nothing.
   * @param {Party} party
   * @param {Call[]} calls
   */
  async sign(party, calls) {
    const { address } = party.account;
    const nonce = await this.client.getTransactionCount({ address, blockTag: "pending" });
    return signCalls(party, calls, CHAIN_ID, nonce);
  }

  /**
   * Sends a signed transaction, which must succeed, and confirms it.
   * @param {Hex} serializedTransaction
   */
  async broadcast(serializedTransaction) {
    const hash = await this.client.sendRawTransaction({ serializedTransaction });
    await this.client.mine({ blocks: CONFIRMATIONS });
    const { status } = await this.client.getTransactionReceipt({ hash });
    assert.equal(status, "success", `${hash} reverted`);
    return hash;
  }

  /**
   * @param {Party} party
   * @param {Call[]} calls
   */
  async send(party, calls) {
    for (const signed of await this.sign(party, calls)) await this.broadcast(signed);
  }

  /** @param {Terms} terms */
  escrowAddress(terms) {
    const args = factoryArguments(terms);
    return this.client.readContract({ address: FACTORY, abi: ABI, functionName: "computeAddress", args });
  }

  /** The height up to which `transactions` has read, and what it has found. */
  #scanned = 0n;
  /** @type {{ hash: Hex, to: Address | null, input: Hex }[]} */
  #transactions = [];

  /** Every transaction that has been mined and has succeeded. */
  async transactions() {
    const tip = await this.client.getBlockNumber();
    while (this.#scanned < tip) {
      const blockNumber = ++this.#scanned;
      const block = await this.client.getBlock({ blockNumber, includeTransactions: true });
      for (const transaction of block.transactions) {
        const { status } = await this.client.getTransactionReceipt(transaction);
        if (status === "success") this.#transactions.push(transaction);
      }
    }
    return this.#transactions;
  }

  /**
   * What the chain shows of an escrow.
   * @param {Terms} terms
   */
  async history(terms) {
    const escrow = await this.escrowAddress(terms);
    const all = await this.transactions();
    const funding = fundingCalls(terms).at(-1)?.data;
    const spend = all.find(({ to }) => to && viem.isAddressEqual(to, escrow));
    const call = spend && viem.decodeFunctionData({ abi: ABI, data: spend.input });
    return {
      escrow,
      fundings: all.filter(({ input }) => input === funding).map(({ hash }) => hash),
      spend: spend?.hash,
      secret: call?.functionName === "claim" ? call.args[0].slice(2) : undefined,
    };
  }

  /**
   * @param {Address} token Zero for ether.
   * @param {Address} address
   */
  balance(token, address) {
    if (token === viem.zeroAddress) return this.client.getBalance({ address });
    const abi = viem.erc20Abi;
    return this.client.readContract({ address: token, abi, functionName: "balanceOf", args: [address] });
  }
}
