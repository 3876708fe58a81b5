// Questions about a network's picture, which the graph and the panels share.

import { readable, shortenHashes } from "./format.js";

/** @import { Channel, End, NetworkNode, Payment, Picture } from "./types.js" */

/** The most names that a route is written with. */
const MAX_ROUTE_NAMES = 6;

/** @type {WeakMap<Picture, Map<string, {node: NetworkNode, channels: Channel[]}>>} */
const indexes = new WeakMap();

/** @param {Picture} picture */
function indexOf(picture) {
  let index = indexes.get(picture);
  if (index) return index;
  index = new Map(picture.nodes.map((node) => [node.name, { node, channels: [] }]));
  for (const channel of picture.channels)
    for (const end of channel.ends) index.get(end.node)?.channels.push(channel);
  indexes.set(picture, index);
  return index;
}

/**
 * @param {Picture} picture
 * @param {string} [name]
 */
export const nodeNamed = (picture, name = "") => indexOf(picture).get(name)?.node;

/**
 * @param {Picture} picture
 * @param {string} name
 */
export const channelsOf = (picture, name) => indexOf(picture).get(name)?.channels ?? [];

/**
 * @param {Picture} picture
 * @param {string} [point]
 */
export const channelAt = (picture, point) => picture.channels.find((it) => it.point === point);

/** @param {NetworkNode | undefined} node */
export const isRunning = (node) => node?.status === "Started";

/** @param {NetworkNode | undefined} node */
export const isBuiltIn = (node) => node?.record?.version === "embedded";

/** @param {Channel} channel */
export const isClosed = ({ state }) => state === "closing" || state === "force_closing";

/**
 * @param {Picture} picture
 * @param {Channel} channel
 */
export const isCut = ({ cutLinks = [] }, { ends }) =>
  cutLinks.some((names) => ends.every((end) => names.includes(end.node)));

/**
 * The channel's ends, with that of `name` first.
 * @param {Channel} channel
 * @param {string} name
 * @returns {[End, End]}
 */
export const endsFrom = ({ ends: [one, other] }, name) =>
  one.node === name ? [one, other] : [other, one];

/**
 * What a node holds in its channels.
 * @param {Picture} picture
 * @param {string} name
 */
export const satsInChannels = (picture, name) =>
  channelsOf(picture, name).reduce((sum, channel) => sum + endsFrom(channel, name)[0].sats, 0);

/**
 * A node's colour, which its share of each channel has too.
 * @param {Picture} picture
 * @param {string} name
 */
export function colourOf(picture, name) {
  const node = nodeNamed(picture, name);
  return !node || node.kind === "bitcoin" ? "var(--neutral)" : `var(--node-${node.colour})`;
}

/**
 * The payments that were sent and those that were refused, newest first.
 * @param {Picture} picture
 */
export function latestPayments({ payments, refusedPayments = [] }) {
  const place = (/** @type {Payment} */ { after, number }) =>
    after === undefined ? number : after - 0.5;
  return [...payments, ...refusedPayments].sort((one, other) => place(other) - place(one));
}

/**
 * Tells payments apart. A number alone would not, since a restore gives numbers out again.
 * @param {Payment} payment
 */
export const paymentKey = ({ after, number, sentAt, amountMsat }) =>
  `${after === undefined ? "sent" : "refused"} ${number} ${sentAt} ${amountMsat}`;

/**
 * `alice → bob → carol`. A long route loses its middle, and never its payee.
 * @param {Payment} payment
 */
export function routeText({ from, to, stops = [] }) {
  const [first = [], ...others] = stops;
  const between = others.length === 0 && first.at(-1) === to ? first.slice(0, -1) : [];
  const names = [from, ...between, to];
  if (names.length > MAX_ROUTE_NAMES) {
    const skipped = names.length - MAX_ROUTE_NAMES + 1;
    names.splice(2, skipped, `${skipped} more`);
  }
  const parts = others.length > 0 ? `, in ${stops.length} parts` : "";
  return shortenHashes(names.join(" → ")) + parts;
}

/**
 * Why a payment has failed, or where it waits.
 * @param {Payment} payment
 */
export function paymentRemark({ failure, waitsAt }) {
  return readable(failure?.message ?? (waitsAt ? `It waits at ${waitsAt}.` : ""));
}
