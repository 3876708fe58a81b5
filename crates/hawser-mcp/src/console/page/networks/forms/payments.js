// The forms that make and pay invoices.

import { h } from "preact";
import { useState } from "preact/hooks";

import { call } from "../../api.js";
import { sats, shortenHashes, when } from "../../format.js";
import { openDialog } from "../../ui/dialog.js";
import { badge, button, facts, note } from "../../ui/elements.js";
import { checkField, numberField, sideBySide, textField, withValue } from "../../ui/fields.js";
import { useRead } from "../../ui/hooks.js";
import { Problem, plainMessage } from "../../ui/problem.js";
import { useStore } from "../../ui/store.js";
import { NetworkForm, openNetworkForm, toolButton } from "../actions.js";
import { changes } from "../lab.js";
import { showCode } from "./coins.js";
import { lightningNodes, pairFields } from "./pickers.js";

/** @import { NetworkNode, Picture } from "../../types.js" */
/** @import { Values } from "../../ui/fields.js" */
/** @import { CallInNetwork } from "../actions.js" */
/** @import { Pair } from "./pickers.js" */

/** @typedef {{payee?: string, destination?: string, amountMsat?: number, memo?: string, expiresAt?: number}} Decoded */

/** A Lightning address or an LNURL, which only paying can read. */
const NEEDS_LOOKUP = /@|^(lightning:)?lnurl/i;

/**
 * @param {Picture} network
 * @param {Pair & {invoice?: string}} wanted
 */
export const pay = (network, wanted) => openDialog(h(Pay, { network, wanted }));

/**
 * Pays a pasted invoice, or else one that the payee makes for the occasion.
 * @param {{network: Picture, wanted: Pair & {invoice?: string}}} props
 */
function Pay({ network, wanted }) {
  const [pasted, setPasted] = useState(wanted.invoice ?? "");
  /** @type {CallInNetwork} */
  const inNetwork = (tool, args) => call(tool, { networkId: network.networkId, ...args });
  const read = async () => ({
    text: pasted,
    decoded: pasted ? await decode(pasted, inNetwork) : {},
  });
  const { value, error } = useRead(read, pasted);
  const decoded = !error && value?.text === pasted ? value.decoded : undefined;
  const { from, to } = pairFields(network, wanted);
  return h(
    NetworkForm,
    { network, title: "Pay", verb: "Pay", work: send },
    sideBySide(from, !pasted && to),
    !decoded?.amountMsat && numberField("Amount, in sats", "amount", 10_000, { required: !pasted }),
    textField("Or an invoice, offer or Lightning address", "invoice", {
      required: false,
      placeholder: "lnbcrt…",
      defaultValue: wanted.invoice,
      onInput: withValue((text) => setPasted(text.trim())),
    }),
    h(
      "div",
      { "aria-live": "polite" },
      error ? note(plainMessage(error.message)) : preview(decoded),
    ),
  );
}

/**
 * @param {string} invoice
 * @param {CallInNetwork} call
 * @returns {Promise<Decoded>}
 */
async function decode(invoice, call) {
  return NEEDS_LOOKUP.test(invoice) ? {} : call("decode_invoice", { invoice });
}

/** @param {Decoded} [decoded] */
function preview({ payee, destination, amountMsat, memo, expiresAt } = {}) {
  return facts([
    ["To", shortenHashes(payee ?? destination ?? "")],
    ["Amount", amountMsat && sats(amountMsat / 1000)],
    ["Memo", memo],
    ["Expires", expiresAt && when(new Date(expiresAt * 1000))],
  ]);
}

/**
 * @param {Values} values
 * @param {CallInNetwork} call
 */
async function send({ fromNode, toNode, amount, invoice }, call) {
  // The preview may not have come yet.
  const decoded = invoice ? await decode(invoice, call) : { payee: toNode, amountMsat: amount };
  if (decoded.payee === fromNode)
    throw new Error(`${fromNode} would be paying itself. Choose another node to pay from.`);
  const bill = invoice ?? (await call("create_invoice", { nodeName: toNode, amount })).invoice;
  const chosenAmount = decoded.amountMsat ? undefined : amount;
  return call("pay_invoice", { fromNode, invoice: bill, amount: chosenAmount });
}

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export function createInvoice(network, node) {
  const nodeName = node.name;
  openNetworkForm(
    {
      network,
      node,
      title: `An invoice from ${nodeName}`,
      verb: "Create invoice",
      async work(values, call) {
        const { invoice, paymentHash } = await call("create_invoice", { nodeName, ...values });
        const status = h(InvoiceStatus, { network, nodeName, invoice, paymentHash });
        showCode(network, `${nodeName}'s invoice`, "invoice", invoice, status);
      },
    },
    numberField("Amount, in sats", "amount", 10_000, {
      required: false,
      placeholder: "The payer chooses",
    }),
    textField("Memo", "memo", { required: false }),
    checkField("Hold its payment until I settle or cancel it", "hold"),
  );
}

/** @param {{network: Picture, nodeName: string, invoice: string, paymentHash: string}} props */
function InvoiceStatus({ network, nodeName, invoice, paymentHash }) {
  const read = () => call("list_invoices", { networkId: network.networkId, nodeName, paymentHash });
  const { value, error } = useRead(read, useStore(changes));
  if (error) return h(Problem, { error });
  const status = value ? value.invoices[0]?.status : "open";
  if (!status) return note(`${nodeName} no longer has this invoice.`);
  const payer = lightningNodes(network).find(({ name }) => name !== nodeName);
  return h(
    "div",
    { class: "invoice-status" },
    h("span", { class: "grow", role: "status" }, badge(status)),
    status === "open" &&
      payer &&
      button("Pay it from…", () => pay(network, { from: payer.name, invoice })),
    status === "held" && holdButtons(network, nodeName, paymentHash),
  );
}

/**
 * @param {Picture} network
 * @param {string} nodeName
 * @param {string} paymentHash
 */
export function holdButtons(network, nodeName, paymentHash) {
  return [
    toolButton(network, "Settle", "settle_invoice", { nodeName, paymentHash }),
    toolButton(network, "Give back", "cancel_invoice", { nodeName, paymentHash }),
  ];
}
