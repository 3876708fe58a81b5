// Turns the tools that an error's hint names into buttons.

import { grouped, sats, shortenHashes } from "../format.js";
import { isRunning, nodeNamed } from "../picture.js";
import { button } from "../ui/elements.js";
import { TOOL_NAME } from "../ui/problem.js";
import { toolButton } from "./actions.js";
import { mine } from "./forms/chain.js";
import { openChannel } from "./forms/channels.js";
import { deposit } from "./forms/coins.js";
import { addNode } from "./forms/nodes.js";
import { shownPicture } from "./lab.js";

/** @import { ComponentChildren } from "preact" */
/** @import { ApiError } from "../api.js" */
/** @import { Explain, Explanation } from "../ui/problem.js" */
/** @import { NetworkNode, Picture } from "../types.js" */
/** @import { Pair } from "./forms/pickers.js" */

/** @typedef {{fromNode: string, toNode: string, spendable: number}} Shortfall */

const MAX_REMEDIES = 4;

/**
 * @param {number} networkId
 * @param {Pair} [pair] The payer and the payee that the user chose.
 * @returns {Explain}
 */
export const explainIn = (networkId, pair) => (error) => {
  const picture = shownPicture.value;
  if (picture?.networkId !== networkId) return {};
  /** @type {Shortfall[]} */
  const [shortfall] = error.details.channels ?? [];
  if (shortfall) return explainShortfall(picture, shortfall, error.details.needed);

  const words = new Set([error.details.node, ...error.message.split(/[^\w-]+/)]);
  const named = [...words].flatMap((word) => nodeNamed(picture, word) ?? []);
  const tools = new Set(error.hint.match(TOOL_NAME));
  const isAboutState = error.code === "INVALID_STATE";
  if (isAboutState && picture.nodes.every((node) => !isRunning(node))) {
    const start = toolButton(picture, "Start the network", "start_network");
    return { advice: "No node of this network is running.", remedies: [start] };
  }
  const obstacles = isAboutState ? obstacleRemedies(picture, named, tools) : [];
  const remedies = [...obstacles, ...hintedRemedies(picture, named, tools, pair)];
  return { remedies: remedies.filter(Boolean).slice(0, MAX_REMEDIES) };
};

/**
 * @param {Picture} picture
 * @param {Shortfall} shortfall
 * @param {number} needed
 * @returns {Explanation}
 */
function explainShortfall(picture, { fromNode: from, toNode: to, spendable }, needed) {
  // Room for the reserve and the cost of closing, rounded up to a figure that reads well.
  const capacity = Math.ceil((needed * 1.02 + 5000) / 10_000) * 10_000;
  const message = `${from} can send only ${grouped(spendable)} of the ${sats(needed)} to ${to}.`;
  const open = () => openChannel(picture, { from, to, capacity });
  return {
    message: shortenHashes(message),
    advice: "Pay less, or open a channel that can carry it.",
    remedies: [button(shortenHashes(`Open a channel from ${from} to ${to}`), open)],
  };
}

/**
 * Starts the stopped nodes that an error names, and mends the cut links between those that it names.
 * @param {Picture} picture
 * @param {NetworkNode[]} named
 * @param {Set<string>} tools
 */
function obstacleRemedies(picture, named, tools) {
  const backends = named.flatMap((it) => nodeNamed(picture, it.record?.backendName) ?? []);
  const needed = new Set([...named, ...(tools.has("start_node") ? backends : [])]);
  const stopped = [...needed].filter((node) => node.record && !isRunning(node));
  const cut = (picture.cutLinks ?? []).filter((link) =>
    link.every((name) => named.some((node) => node.name === name)),
  );
  return [
    ...stopped.map(({ name }) =>
      toolButton(picture, `Start ${name}`, "start_node", { nodeName: name }),
    ),
    ...cut.map(([nodeName, peerName]) =>
      toolButton(picture, "Mend the link", "set_link", { nodeName, peerName, online: true }),
    ),
  ];
}

/**
 * @param {Picture} picture
 * @param {NetworkNode[]} named
 * @param {Set<string>} tools
 * @param {Pair} [pair]
 * @returns {ComponentChildren[]}
 */
function hintedRemedies(picture, named, tools, pair = {}) {
  const lightning = named.filter((node) => node.kind === "lightning");
  const [first] = lightning;
  // A message may name the payee first, but a new channel's funds must be on the payer's side.
  const from = pair.from ?? first?.name;
  const to = pair.to ?? lightning.find(({ name }) => name !== from)?.name;
  const open = () => openChannel(picture, { from, to });
  const isStopped = picture.status !== "Started";
  return [
    tools.has("start_network") &&
      isStopped &&
      toolButton(picture, "Start the network", "start_network"),
    tools.has("stop_network") && toolButton(picture, "Stop the network", "stop_network"),
    tools.has("set_feerate") &&
      toolButton(picture, "End the fee spike", "set_feerate", { satsPerVbyte: 1 }),
    tools.has("deposit_funds") &&
      first &&
      button(`Deposit to ${first.name}`, () => deposit(picture, first)),
    tools.has("open_channel") && button("Open a channel", open),
    tools.has("mine_blocks") && button("Mine blocks", () => mine(picture)),
    tools.has("add_node") && button("Add a node", () => addNode(picture)),
  ];
}
