// One node: what it holds and what can be done to it, with its other pages behind tabs.

import { Fragment, h } from "preact";
import { useState } from "preact/hooks";

import { call } from "../../api.js";
import { grouped, sats, shortenHashes } from "../../format.js";
import { channelsOf, isBuiltIn, isRunning, satsInChannels } from "../../picture.js";
import { copyable } from "../../ui/copy.js";
import { badge, button, buttons, facts, section, tabs } from "../../ui/elements.js";
import { useRead } from "../../ui/hooks.js";
import { plainMessage } from "../../ui/problem.js";
import { toolButton } from "../actions.js";
import { holdsAssets } from "../forms/assets.js";
import { openChannel } from "../forms/channels.js";
import { addressButton, deposit, sendCoins } from "../forms/coins.js";
import { stallPayments } from "../forms/failures.js";
import { TITLES } from "../forms/implementations.js";
import { changeBackend, editCommand, removeNode, renameNode } from "../forms/nodes.js";
import { createInvoice, pay } from "../forms/payments.js";
import { Assets } from "./assets.js";
import { Connect } from "./connect.js";
import { Events, Log } from "./history.js";
import { channelRows, dot, panelTitle } from "./rows.js";

/** @import { NetworkNode, Picture } from "../../types.js" */
/** @import { PanelProps } from "../panel.js" */

/** @typedef {PanelProps & {node: NetworkNode}} NodeProps */

const PAGES = {
  Info,
  Connect,
  Assets,
  Events: (/** @type {NodeProps} */ { picture, node }) => h(Events, { picture, nodes: [node] }),
  Log,
};

/** @param {NodeProps} props */
export function NodePanel(props) {
  const { picture, node } = props;
  const [page, setPage] = useState(/** @type {keyof PAGES} */ ("Info"));
  const isLdk = node.implementation === "ldk";
  const has = {
    Info: true,
    Connect: true,
    Assets: holdsAssets(node),
    Events: isLdk,
    Log: isLdk || !isBuiltIn(node),
  };
  const pages = /** @type {(keyof PAGES)[]} */ (Object.keys(PAGES)).filter((name) => has[name]);
  return h(
    Fragment,
    {},
    panelTitle(
      props,
      dot(picture, node.name),
      shortenHashes(node.name),
      badge(node.status || node.kind),
    ),
    node.record && tabs(`About ${node.name}`, pages, page, setPage),
    h(PAGES[page], props),
  );
}

/** @param {NodeProps} props */
function Info({ node, ...props }) {
  const { picture } = props;
  const { name, implementation, record, pubkey } = node;
  const onChain = useRead(() => readBalance(picture, node), picture);
  const hasChannels = channelsOf(picture, name).length > 0;
  const version = isBuiltIn(node) ? "built in" : record?.version;
  return h(
    Fragment,
    {},
    h(
      "section",
      { class: "spaced" },
      facts([
        ["Runs", record && `${TITLES[implementation] ?? implementation}, ${version}`],
        ["Backend", record?.backendName ?? record?.lndName],
        [
          "On chain",
          isRunning(node) && node.kind !== "tap" && ((!onChain.error && onChain.value) || "…"),
        ],
        ["In channels", hasChannels && sats(satsInChannels(picture, name))],
        ["Error", record?.errorMsg && plainMessage(record.errorMsg)],
      ]),
      pubkey && copyable("public key", pubkey),
      isRunning(node) && walletButtons(picture, node),
    ),
    hasChannels && section("Channels", channelRows(props, name)),
    record && section("The node", nodeButtons({ node, ...props })),
  );
}

/**
 * What a node's wallet holds, in words.
 * @param {Picture} picture
 * @param {NetworkNode} node
 */
async function readBalance({ networkId }, node) {
  const args = { networkId, nodeName: node.name };
  if (!isRunning(node) || node.kind === "tap") return undefined;
  if (node.kind === "bitcoin") {
    const { walletInfo } = await call("get_bitcoin_wallet_info", args);
    return `${walletInfo.balance.toLocaleString("en", { maximumFractionDigits: 8 })} BTC`;
  }
  const { confirmed, unconfirmed } = (await call("get_wallet_balance", args)).balance;
  const coming = Number(unconfirmed) > 0 ? `, and ${grouped(Number(unconfirmed))} unconfirmed` : "";
  return sats(Number(confirmed)) + coming;
}

/**
 * @param {Picture} picture
 * @param {NetworkNode} node
 */
function walletButtons(picture, node) {
  const from = node.name;
  return buttons(
    node.kind === "lightning" && [
      button("Deposit", () => deposit(picture, node)),
      button("Invoice", () => createInvoice(picture, node)),
      button("Pay from here", () => pay(picture, { from })),
      button("New channel", () => openChannel(picture, { from })),
    ],
    node.kind !== "tap" && [
      addressButton(picture, node),
      button("Send coins", () => sendCoins(picture, node)),
    ],
  );
}

/** @param {NodeProps} props */
function nodeButtons({ picture, node, choose }) {
  const nodeName = node.name;
  const mayRun = !["Stopped", "Error"].includes(node.status);
  return buttons(
    mayRun
      ? toolButton(picture, "Stop node", "stop_node", { nodeName })
      : toolButton(picture, "Start node", "start_node", { nodeName }),
    toolButton(picture, "Restart", "restart_node", { nodeName }, { disabled: !mayRun }),
    button("Rename", () => renameNode(picture, node, (name) => choose({ node: name }))),
    node.kind !== "bitcoin" && button("Backend", () => changeBackend(picture, node)),
    !isBuiltIn(node) && button("Command", () => editCommand(picture, node)),
    node.implementation === "ldk" &&
      button("Stall or fail", () => stallPayments(picture, nodeName)),
    button("Remove", () => removeNode(picture, node), { class: "wary" }),
  );
}
