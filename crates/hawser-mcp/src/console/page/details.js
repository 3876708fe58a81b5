// The side panel for one node or one channel.

import { closeChannel, copy } from "./actions.js";
import { call } from "./api.js";
import { buttonAction } from "./dialog.js";
import { badge, button, facts, html } from "./dom.js";
import { brief, colourOf, grouped, sats, shortenHashes, when } from "./format.js";
import { dot, nodeRows, paymentRows, row, section } from "./overview.js";

/** @import { Child } from "./dom.js" */
/** @import { PanelContext } from "./overview.js" */
/** @import { Channel, Choice, End, NetworkNode, NodeEvent, Picture } from "./types.js" */

/** @typedef {{onChain?: number, events?: (NodeEvent & {node?: string})[]}} Extras */

/**
 * Fetches the balance and events that the picture lacks. What a node cannot give is left out.
 * @param {Picture} picture
 * @param {Choice} choice
 * @returns {Promise<Extras>}
 */
export async function fetchExtras({ networkId, nodes, channels }, choice) {
  const read = (/** @type {string} */ tool, /** @type {string} */ nodeName) =>
    call(tool, { networkId, nodeName }).catch(() => ({}));
  const channel = channels.find(({ point }) => point === choice.channel);
  if (channel) {
    const ofEnd = async (/** @type {End} */ { node }) => {
      /** @type {{events?: NodeEvent[]}} */
      const { events = [] } = await read("get_node_events", node);
      return events.filter((it) => it.text.includes(channel.point)).map((it) => ({ ...it, node }));
    };
    const events = (await Promise.all(channel.ends.map(ofEnd))).flat();
    return { events: events.sort((one, other) => other.height - one.height) };
  }
  const node = nodes.find(({ name }) => name === choice.node);
  if (node?.kind !== "lightning") return {};
  const [{ balance }, { events }] = await Promise.all([
    read("get_wallet_balance", node.name),
    read("get_node_events", node.name),
  ]);
  return { onChain: balance && Number(balance.total), events };
}

/**
 * @param {PanelContext} context
 * @param {NetworkNode} node
 * @param {Extras} extras
 */
export function nodeDetails(context, node, { onChain, events }) {
  const { picture } = context;
  const { name, status, record = {} } = node;
  const act = (/** @type {string} */ tool) =>
    buttonAction(() => call(tool, { networkId: picture.networkId, nodeName: name }));
  const channels = picture.channels.filter(({ ends }) => ends.some((end) => end.node === name));
  const inChannels = channels.reduce((sum, it) => sum + endsFrom(it, name)[0].sats, 0);
  const hasPorts = Object.keys(record.ports ?? {}).length > 0;
  const about = facts([
    ["Runs", [node.implementation, record.version].filter(Boolean).join(", ")],
    ["Backend", record.backendName ?? record.lndName],
    ["On chain", onChain !== undefined && sats(onChain)],
    ["In channels", channels.length > 0 && sats(inChannels)],
    ["Error", record.errorMsg],
  ]);
  const buttons =
    node.kind !== "outside" &&
    html(
      "div",
      { class: "buttons" },
      status === "Started"
        ? button("Stop node", act("stop_node"), { "data-key": "power" })
        : button("Start node", act("start_node"), { "data-key": "power" }),
      !hasPorts && button("Open ports", act("open_ports")),
    );
  return [
    html(
      "section",
      {},
      title(context, dot(picture, name), shortenHashes(name), badge(status || node.kind)),
      about,
      buttons,
    ),
    channels.length > 0 &&
      section(
        "Channels",
        channels.map((it) => channelRow(context, it, name)),
      ),
    section(
      "Connect",
      settings(node).map(([label, value]) => copyable(label, value)),
      !hasPorts &&
        node.kind !== "outside" &&
        html("p", { class: "muted" }, "Open its ports to connect outside software."),
    ),
    eventList(events),
  ];
}

/**
 * @param {PanelContext} context
 * @param {Channel} channel
 * @param {Extras} extras
 */
export function channelDetails(context, channel, { events }) {
  const { picture } = context;
  const { point, ends, state } = channel;
  const payments = picture.payments.filter(({ route }) => route.flat().includes(point));
  const share = (/** @type {End} */ end) =>
    html(
      "div",
      {},
      html("strong", {}, grouped(end.sats)),
      html("span", { class: "muted" }, shortenHashes(end.node)),
    );
  const isOpen = state !== "closing" && state !== "force_closing";
  return [
    html(
      "section",
      { "data-channel": point },
      title(context, shortenHashes(`${ends[0].node} ↔ ${ends[1].node}`), badge(state)),
      html("div", { class: "shares" }, ends.map(share)),
      balanceBar(picture, channel, ends),
      facts([
        ["Capacity", sats(channel.capacity)],
        ["Pending", channel.pending > 0 && sats(channel.pending)],
        ["Gossip", channel.isPrivate ? "private" : "public"],
      ]),
      copyable("channel point", point),
      isOpen &&
        html(
          "div",
          { class: "buttons" },
          button("Close channel", () => closeChannel(picture, channel), { class: "wary" }),
        ),
    ),
    section(
      "Ends",
      nodeRows(
        context,
        picture.nodes.filter(({ name }) => ends.some((end) => end.node === name)),
      ),
    ),
    payments.length > 0 && section("Latest payments", paymentRows(context, payments)),
    eventList(events),
  ];
}

/**
 * The connection settings in a node's record, for any implementation.
 * @param {NetworkNode} node
 * @returns {[string, string][]}
 */
function settings({ pubkey, record = {} }) {
  const { ports = {}, paths = {}, credentials = {} } = record;
  /** @type {Record<string, string | undefined>} */
  const all = {
    pubkey,
    "peer URI": pubkey && ports.p2p ? `${pubkey}@127.0.0.1:${ports.p2p}` : undefined,
  };
  for (const [name, port] of Object.entries(ports)) all[name] = `127.0.0.1:${port}`;
  return Object.entries({ ...all, ...credentials, ...paths }).flatMap(([name, value]) =>
    value ? [[name, String(value)]] : [],
  );
}

/**
 * @param {PanelContext} context
 * @param {...Child} content
 */
function title({ choose }, ...content) {
  const close = button("×", () => choose({}), {
    class: "quiet",
    "aria-label": "Back to the network",
  });
  return html("div", { class: "title" }, html("h2", {}, content), close);
}

/**
 * @param {string} label
 * @param {string} value
 */
function copyable(label, value) {
  const attributes = { class: "quiet", "aria-label": `Copy ${label}`, "data-key": `copy ${label}` };
  const text = html("code", { title: value }, value);
  return html(
    "div",
    { class: "copyable" },
    html("span", { class: "muted" }, label),
    text,
    button("Copy", () => copy(value), attributes),
  );
}

/**
 * The channel's ends, with that of `name` first.
 * @param {Channel} channel
 * @param {string} name
 * @returns {[End, End]}
 */
function endsFrom({ ends: [one, other] }, name) {
  return one.node === name ? [one, other] : [other, one];
}

/**
 * @param {Picture} picture
 * @param {Channel} channel
 * @param {End[]} ends
 */
function balanceBar(picture, { capacity }, ends) {
  const part = (/** @type {End} */ end) =>
    html("i", { "--colour": colourOf(picture, end.node), "--share": end.sats / capacity });
  return html("span", { class: "bar" }, ends.map(part));
}

/**
 * @param {PanelContext} context
 * @param {Channel} channel
 * @param {string} name
 */
function channelRow(context, channel, name) {
  const [own, peer] = endsFrom(channel, name);
  return row(
    context,
    { channel: channel.point },
    {},
    html("span", { class: "grow" }, shortenHashes(peer.node)),
    channel.state !== "active" && badge(channel.state),
    html("span", { class: "muted" }, `${brief(own.sats)} out · ${brief(peer.sats)} in`),
    balanceBar(context.picture, channel, [own, peer]),
  );
}

/** @param {Extras["events"]} events */
function eventList(events = []) {
  const items = events.map(({ node, kind, time, height, text }) =>
    html(
      "li",
      {},
      html("strong", {}, node && `${node}: `, kind.replaceAll("_", " ")),
      html("time", { class: "muted" }, `${when(new Date(time * 1000))} · block ${height}`),
      html("p", { class: "muted", title: text }, shortenHashes(text)),
    ),
  );
  return items.length > 0 && section("Events", html("ol", { class: "events" }, items));
}
