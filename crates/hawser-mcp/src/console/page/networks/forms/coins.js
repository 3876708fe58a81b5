// The forms that move coins on chain.

import { h } from "preact";

import { QrCode, copyable } from "../../ui/copy.js";
import { Dialog, openDialog } from "../../ui/dialog.js";
import { note } from "../../ui/elements.js";
import { checkField, numberField, textField } from "../../ui/fields.js";
import { ActionButton } from "../../ui/toast.js";
import { networkTitle, openNetworkForm } from "../actions.js";
import { explainIn } from "../remedies.js";

/** @import { ComponentChildren } from "preact" */
/** @import { NetworkNode, Picture } from "../../types.js" */

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export function deposit(network, node) {
  openNetworkForm(
    { network, node, title: `Deposit to ${node.name}`, verb: "Deposit", work: "deposit_funds" },
    numberField("Amount, in sats", "sats", 1_000_000),
    note("The coins go to its on-chain wallet, and blocks are mined to confirm them."),
  );
}

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export function sendCoins(network, node) {
  openNetworkForm(
    {
      network,
      node,
      title: `Send coins from ${node.name}`,
      verb: "Send",
      work: ({ amount, ...values }, call) =>
        call("send_bitcoin", { fromNode: node.name, amount: inBitcoin(amount), ...values }),
    },
    textField("To the address", "toAddress", { placeholder: "bcrt1…" }),
    numberField("Amount, in sats", "amount", 100_000),
    checkField("Confirm it with six blocks", "autoMine", { defaultChecked: true }),
  );
}

/**
 * Satoshis as BTC in decimal text, with no float between.
 * @param {number} amount
 */
function inBitcoin(amount) {
  const digits = String(amount).padStart(9, "0");
  return `${digits.slice(0, -8)}.${digits.slice(-8)}`;
}

/**
 * A button that shows a fresh address of a node's wallet.
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export function addressButton(network, { name }) {
  const { networkId } = network;
  return h(ActionButton, {
    label: "New address",
    subject: networkTitle(network),
    explain: explainIn(networkId),
    async work(task) {
      const { address } = await task.call("get_new_bitcoin_address", { networkId, nodeName: name });
      showCode(network, `An address of ${name}`, "address", address);
    },
  });
}

/**
 * Shows text that a wallet is to scan or paste.
 * @param {Picture} network
 * @param {string} title
 * @param {string} label
 * @param {string} text
 * @param {ComponentChildren} [more]
 */
export function showCode(network, title, label, text, more) {
  const heading = { title, subject: networkTitle(network) };
  openDialog(h(Dialog, heading, h(QrCode, { label, text }), copyable(label, text), more));
}
