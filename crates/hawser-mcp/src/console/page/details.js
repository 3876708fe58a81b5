// The side panel for one node or one channel.

import { closeChannel, copy } from "./actions.js";
import { call } from "./api.js";
import { acting } from "./dialog.js";
import { badge, button, facts, html } from "./dom.js";
import { abridged, brief, colourOf, grouped, sats, when } from "./format.js";
import { dot, nodeRows, paymentRows, row, section } from "./overview.js";

/** @import { Child } from "./dom.js" */
/** @import { Scene } from "./overview.js" */
/** @import { Channel, Choice, End, NetworkNode, NodeEvent, Picture } from "./types.js" */

/** @typedef {{onChain?: number, events?: (NodeEvent & {node?: string})[]}} Extras */

/**
 * What the picture does not hold. A node that cannot answer just has less to show.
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
 * @param {Scene} scene
 * @param {NetworkNode} node
 * @param {Extras} extras
 */
export function nodeDetails(scene, node, { onChain, events }) {
  const { picture } = scene;
  const { name, status, record = {} } = node;
  const act = (/** @type {string} */ tool) =>
    acting(() => call(tool, { networkId: picture.networkId, nodeName: name }));
  const channels = picture.channels.filter(({ ends }) => ends.some((end) => end.node === name));
  const inChannels = channels.reduce((sum, it) => sum + facing(it, name)[0].sats, 0);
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
      title(scene, dot(picture, name), abridged(name), badge(status || node.kind)),
      about,
      buttons,
    ),
    channels.length > 0 &&
      section(
        "Channels",
        channels.map((it) => channelRow(scene, it, name)),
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
 * @param {Scene} scene
 * @param {Channel} channel
 * @param {Extras} extras
 */
export function channelDetails(scene, channel, { events }) {
  const { picture } = scene;
  const { point, ends, state } = channel;
  const payments = picture.payments.filter(({ route }) => route.flat().includes(point));
  const share = (/** @type {End} */ end) =>
    html(
      "div",
      {},
      html("strong", {}, grouped(end.sats)),
      html("span", { class: "muted" }, abridged(end.node)),
    );
  const isOpen = state !== "closing" && state !== "force_closing";
  return [
    html(
      "section",
      { "data-channel": point },
      title(scene, abridged(`${ends[0].node} ↔ ${ends[1].node}`), badge(state)),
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
        scene,
        picture.nodes.filter(({ name }) => ends.some((end) => end.node === name)),
      ),
    ),
    payments.length > 0 && section("Latest payments", paymentRows(scene, payments)),
    eventList(events),
  ];
}

/**
 * Whatever the node's record has, whichever implementation it is.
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
 * @param {Scene} scene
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
function facing({ ends: [one, other] }, name) {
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
 * @param {Scene} scene
 * @param {Channel} channel
 * @param {string} name
 */
function channelRow(scene, channel, name) {
  const [own, peer] = facing(channel, name);
  return row(
    scene,
    { channel: channel.point },
    {},
    html("span", { class: "grow" }, abridged(peer.node)),
    channel.state !== "active" && badge(channel.state),
    html("span", { class: "muted" }, `${brief(own.sats)} out · ${brief(peer.sats)} in`),
    balanceBar(scene.picture, channel, [own, peer]),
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
      html("p", { class: "muted", title: text }, abridged(text)),
    ),
  );
  return items.length > 0 && section("Events", html("ol", { class: "events" }, items));
}
