// A node's Taproot assets, on chain and in channels.

import { Fragment, h } from "preact";

import { listAll } from "../../api.js";
import { channelsOf, isRunning } from "../../picture.js";
import { CopyButton } from "../../ui/copy.js";
import { button, buttons, muted, note, section } from "../../ui/elements.js";
import { useRead } from "../../ui/hooks.js";
import { Problem } from "../../ui/problem.js";
import {
  createAssetInvoice,
  holdsAssets,
  mintAsset,
  openAssetChannel,
  payWithAsset,
  receiveAsset,
  sendAsset,
} from "../forms/assets.js";

/** @import { Picture } from "../../types.js" */
/** @import { Asset, AssetContext } from "../forms/assets.js" */
/** @import { NodeProps } from "./node.js" */

/** @typedef {Asset & {units: bigint, decimals: number}} Holding */

/**
 * Base units with their decimal point in place.
 * @param {string | bigint} units
 * @param {number} decimals
 */
export function assetAmount(units, decimals) {
  const digits = String(units).padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  const whole = BigInt(digits.slice(0, point)).toLocaleString("en");
  return decimals > 0 ? `${whole}.${digits.slice(point)}` : whole;
}

/** @param {NodeProps} props */
export function Assets({ picture, node }) {
  const { value: held, error } = useRead(() => readHoldings(picture), picture);
  if (!isRunning(node)) return h("section", {}, note(`${node.name} is not running.`));
  if (error) return h("section", {}, h(Problem, { error }));
  if (!held) return undefined;
  const onChain = held.get(node.name) ?? [];
  const inChannels = totals(
    channelsOf(picture, node.name).flatMap(({ ends, assets = [] }) =>
      assets.map((it) => ({
        ...it,
        units: BigInt(ends[0].node === node.name ? it.localBalance : it.remoteBalance),
      })),
    ),
  );
  const action = (
    /** @type {string} */ label,
    /** @type {(context: AssetContext) => void} */ open,
    /** @type {Asset[]} */ assets,
  ) =>
    button(label, () => open({ network: picture, node, assets }), {
      disabled: assets.length === 0,
    });
  return h(
    Fragment,
    {},
    section(
      "On chain",
      holdingRows(onChain),
      buttons(
        button("Mint", () => mintAsset({ network: picture, node, assets: [] })),
        action("Receive", receiveAsset, totals([...held.values()].flat())),
        action("Send", sendAsset, onChain),
      ),
    ),
    node.implementation === "litd" &&
      section(
        "In channels",
        holdingRows(inChannels),
        buttons(
          action("Asset channel", openAssetChannel, onChain),
          action("Asset invoice", createAssetInvoice, inChannels),
          action("Pay with asset", payWithAsset, inChannels),
        ),
      ),
  );
}

/**
 * What each running node holds on chain. A node can receive any asset that another has.
 * @param {Picture} picture
 */
async function readHoldings({ networkId, nodes }) {
  /** @type {Map<string, Holding[]>} */
  const held = new Map();
  for (const { name } of nodes.filter((node) => holdsAssets(node) && isRunning(node))) {
    const outputs = await listAll("list_tap_assets", "assets", { networkId, nodeName: name });
    held.set(name, totals(outputs.map((it) => ({ ...it, units: BigInt(it.amount) }))));
  }
  return held;
}

/**
 * One holding for each asset.
 * @param {Holding[]} parts
 */
function totals(parts) {
  /** @type {Map<string, Holding>} */
  const byId = new Map();
  for (const part of parts)
    byId.set(part.id, { ...part, units: part.units + (byId.get(part.id)?.units ?? 0n) });
  return [...byId.values()];
}

/** @param {Holding[]} holdings */
function holdingRows(holdings) {
  const row = (/** @type {Holding} */ { id, name, units, decimals }) =>
    h(
      "div",
      { key: id, class: "copyable" },
      h("p", { class: "grow" }, name),
      h("strong", {}, assetAmount(units, decimals)),
      h(CopyButton, { label: `the id of ${name}`, text: id }),
    );
  return h("div", { class: "holdings" }, holdings.length > 0 ? holdings.map(row) : muted("None."));
}
