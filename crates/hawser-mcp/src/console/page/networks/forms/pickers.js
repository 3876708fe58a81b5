// Fields that choose among a network's nodes and channels.

import { brief, shortenHashes } from "../../format.js";
import { isClosed, isRunning } from "../../picture.js";
import { selectField, sideBySide } from "../../ui/fields.js";

/** @import { Channel, NetworkNode, Picture } from "../../types.js" */

/** @typedef {{from?: string, to?: string}} Pair The nodes that a form starts with. */

/** @param {Picture} picture */
export const lightningNodes = ({ nodes }) => nodes.filter((node) => node.kind === "lightning");

/** @param {Picture} picture */
export const openChannels = ({ channels }) => channels.filter((channel) => !isClosed(channel));

/**
 * A choice among `nodes`. It starts at `wanted`, or else at the first that runs.
 * @param {string} label
 * @param {string} name
 * @param {NetworkNode[]} nodes
 * @param {string} [wanted]
 */
export function nodeField(label, name, nodes, wanted) {
  const option = (/** @type {NetworkNode} */ node) => ({
    value: node.name,
    label: isRunning(node) ? node.name : `${node.name} (${node.status.toLowerCase()})`,
  });
  return selectField(label, name, nodes.map(option), preferred(nodes, wanted), { required: true });
}

/**
 * @param {NetworkNode[]} nodes
 * @param {string} [wanted]
 */
function preferred(nodes, wanted) {
  return (nodes.find(({ name }) => name === wanted) ?? nodes.find(isRunning) ?? nodes[0])?.name;
}

/**
 * The fields `fromNode` and `toNode`, which start at different nodes.
 * @param {Picture} picture
 * @param {Pair} wanted
 */
export function pairFields(picture, wanted) {
  const nodes = lightningNodes(picture);
  const from = preferred(nodes, wanted.from);
  const to = preferred(nodes.filter(({ name }) => name !== from).reverse(), wanted.to);
  return {
    from: nodeField("From", "fromNode", nodes, from),
    to: nodeField("To", "toNode", nodes, to),
  };
}

/**
 * @param {Picture} picture
 * @param {Pair} wanted
 */
export function pairRow(picture, wanted) {
  const { from, to } = pairFields(picture, wanted);
  return sideBySide(from, to);
}

/** @param {Channel} channel */
export const channelName = ({ ends }) => shortenHashes(`${ends[0].node} ↔ ${ends[1].node}`);

/**
 * @param {Channel[]} channels
 * @param {Channel} [wanted]
 * @param {Record<string, unknown>} [attributes]
 */
export function channelField(channels, wanted, attributes) {
  const option = (/** @type {Channel} */ channel) => ({
    value: channel.point,
    label: `${channelName(channel)}, ${brief(channel.capacity)} sats`,
  });
  return selectField("Channel", "channelPoint", channels.map(option), wanted?.point, attributes);
}

/**
 * Those of a channel's ends that are nodes of the network.
 * @param {Picture} picture
 * @param {Channel} channel
 */
export const ownEnds = (picture, { ends }) =>
  lightningNodes(picture).filter(({ name }) => ends.some((end) => end.node === name));
