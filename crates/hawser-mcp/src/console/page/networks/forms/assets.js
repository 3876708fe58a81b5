// The forms for Taproot assets, and for litd's sessions. Amounts are in an asset's base units.

import { note } from "../../ui/elements.js";
import { numberField, selectField, sideBySide, textField } from "../../ui/fields.js";
import { openNetworkForm } from "../actions.js";
import { showCode } from "./coins.js";
import { nodeField } from "./pickers.js";

/** @import { NetworkNode, Picture } from "../../types.js" */

/** @typedef {{id: string, name: string}} Asset */
/** @typedef {{network: Picture, node: NetworkNode, assets: Asset[]}} AssetContext */

/** @param {NetworkNode} node */
export const holdsAssets = ({ implementation }) => ["tapd", "litd"].includes(implementation);

/** @param {Asset[]} assets */
function assetField(assets) {
  const options = assets.map(({ id, name }) => ({
    value: id,
    label: `${name} (${id.slice(0, 8)}…)`,
  }));
  return selectField("Asset", "assetId", options, undefined, { required: true });
}

const unitsField = () => numberField("Amount, in base units", "amount", 100);

/** @param {AssetContext} context */
export function mintAsset({ network, node }) {
  openNetworkForm(
    { network, node, title: `Mint an asset on ${node.name}`, verb: "Mint", work: "mint_tap_asset" },
    sideBySide(
      textField("Name", "name"),
      selectField("Type", "assetType", ["normal", "collectible"]),
    ),
    sideBySide(
      numberField("Amount, in base units", "amount", 1000),
      numberField("Decimal places", "decimals", undefined, { placeholder: "0" }),
    ),
  );
}

/** @param {AssetContext} context */
export function receiveAsset({ network, node, assets }) {
  const nodeName = node.name;
  const others = network.nodes.filter((it) => holdsAssets(it) && it.name !== nodeName);
  openNetworkForm(
    {
      network,
      node,
      title: `Receive an asset at ${nodeName}`,
      verb: "Create address",
      async work({ assetId, amount }, call) {
        // An address can be made only for an asset that the node has heard of.
        for (const other of others.filter((it) => it.status === "Started"))
          await call("sync_tap_universe", { nodeName, universeNodeName: other.name });
        const { encoded } = await call("get_tap_address", {
          nodeName,
          assetId,
          amount: String(amount),
        });
        showCode(network, `An asset address of ${nodeName}`, "address", encoded);
      },
    },
    assetField(assets),
    unitsField(),
  );
}

/** @param {AssetContext} context */
export function sendAsset({ network, node }) {
  openNetworkForm(
    {
      network,
      node,
      title: `Send an asset from ${node.name}`,
      verb: "Send",
      work: (values, call) => call("send_tap_asset", { fromNode: node.name, ...values }),
    },
    textField("To the address", "address", { placeholder: "taprt1…" }),
    note("The address names the asset and the amount."),
  );
}

/** @param {AssetContext} context */
export function openAssetChannel({ network, node, assets }) {
  const peers = network.nodes.filter((it) => it.implementation === "litd" && it.name !== node.name);
  openNetworkForm(
    {
      network,
      node,
      title: `Open an asset channel from ${node.name}`,
      verb: "Open",
      ended: peers.length === 0 ? "It needs another Lightning Terminal node." : undefined,
      work: (values, call) => call("fund_tap_channel", { fromNode: node.name, ...values }),
    },
    nodeField("To", "toNode", peers),
    sideBySide(assetField(assets), unitsField()),
  );
}

/** @param {AssetContext} context */
export function createAssetInvoice({ network, node, assets }) {
  openNetworkForm(
    {
      network,
      node,
      title: `An asset invoice from ${node.name}`,
      verb: "Create invoice",
      async work(values, call) {
        const { invoice } = await call("create_asset_invoice", { nodeName: node.name, ...values });
        showCode(network, `${node.name}'s invoice`, "invoice", invoice);
      },
    },
    sideBySide(assetField(assets), unitsField()),
  );
}

/** @param {AssetContext} context */
export function payWithAsset({ network, node, assets }) {
  openNetworkForm(
    {
      network,
      node,
      title: `Pay with an asset from ${node.name}`,
      verb: "Pay",
      work: (values, call) => call("pay_asset_invoice", { fromNode: node.name, ...values }),
    },
    assetField(assets),
    textField("Invoice", "invoice", { placeholder: "lnbcrt…" }),
  );
}

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export function addSession(network, node) {
  const types = [
    { value: "admin", label: "Anything" },
    { value: "read_only", label: "Only read" },
  ];
  openNetworkForm(
    {
      network,
      node,
      title: `A session on ${node.name}`,
      verb: "Add session",
      work: "add_litd_session",
    },
    sideBySide(textField("Label", "label"), selectField("It may do", "type", types)),
    textField("Mailbox server", "mailboxServerAddr", { required: false, placeholder: "host:port" }),
    note(
      "Left empty, the mailbox is Lightning Labs', on the internet. Whoever has the phrase can use the node.",
    ),
  );
}
