// The side panel while no node or channel is chosen: latest payments, and every node by name.

import { addNode, deleteNetwork, downloadPicture, restoreSnapshot } from "./actions.js";
import { buttonAction } from "./dialog.js";
import { badge, button, html } from "./dom.js";
import {
  brief,
  colourOf,
  counted,
  grouped,
  routeText,
  sats,
  shortenHashes,
  when,
} from "./format.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Choice, NetworkNode, Payment, Picture } from "./types.js" */

/**
 * What a panel is drawn from.
 * @typedef {{picture: Picture, choice: Choice, choose: (choice: Choice) => void}} PanelContext
 */

const PAYMENTS_SHOWN = 6;
/** The description with which a scenario marks its network. It is of no use to a reader. */
const SCENARIO_DESCRIPTION = /^Scenario run [0-9a-f]{8}$/;

/**
 * @param {string} title
 * @param {...(Child | Child[])} content
 */
export const section = (title, ...content) =>
  html("section", {}, html("h3", {}, title), ...content);

/**
 * @param {Picture} picture
 * @param {string} name
 */
export const dot = (picture, name) =>
  html("i", { class: "dot", "--colour": colourOf(picture, name) });

/**
 * A line of a list, which chooses something.
 * @param {PanelContext} context
 * @param {Choice} choice
 * @param {Attributes} attributes
 * @param {...Child} content
 */
export function row({ choose }, choice, attributes, ...content) {
  const key = JSON.stringify(choice);
  const onclick = () => choose(choice);
  return html("button", { class: "row", "data-key": key, onclick, ...attributes }, content);
}

/**
 * @param {PanelContext} context
 * @param {Payment[]} payments
 */
export function paymentRows(context, payments) {
  return payments.slice(0, PAYMENTS_SHOWN).map((payment) => {
    const isChosen = context.choice.payment === payment.number;
    const fee = payment.feeMsat > 0 ? ` · fee ${sats(payment.feeMsat / 1000)}` : "";
    return row(
      context,
      isChosen ? {} : { payment: payment.number },
      { "aria-pressed": String(isChosen), "data-key": `payment ${payment.number}` },
      html("span", { class: "grow" }, routeText(context.picture, payment)),
      html("strong", {}, grouped(payment.amountMsat / 1000)),
      html(
        "small",
        {},
        when(new Date(payment.sentAt * 1000)) + fee,
        payment.status !== "succeeded" && badge(payment.status),
      ),
    );
  });
}

/**
 * @param {PanelContext} context
 * @param {NetworkNode[]} nodes
 */
export function nodeRows(context, nodes) {
  const { picture } = context;
  return nodes.map(({ name, kind, implementation, status }) => {
    const ends = picture.channels
      .flatMap((channel) => channel.ends)
      .filter((end) => end.node === name);
    const balance = ends.reduce((sum, end) => sum + end.sats, 0);
    return row(
      context,
      { node: name },
      {},
      dot(picture, name),
      html(
        "span",
        { class: "grow" },
        shortenHashes(name),
        " ",
        html("span", { class: "muted kind" }, implementation || kind),
      ),
      status && status !== "Started" && badge(status),
      ends.length > 0 &&
        html(
          "span",
          { class: "muted", title: `${sats(balance)} in ${counted(ends.length, "channel")}` },
          brief(balance),
        ),
    );
  });
}

/**
 * @param {PanelContext} context
 * @param {string} search
 */
export function overview(context, search) {
  const { picture } = context;
  if (search) {
    const matches = (/** @type {NetworkNode} */ node) =>
      `${node.name} ${node.implementation} ${node.status}`.toLowerCase().includes(search) ||
      (search.length > 5 && node.pubkey?.startsWith(search));
    const found = picture.nodes.filter(matches);
    return [section(`${counted(found.length, "node")} found`, nodeRows(context, found))];
  }
  const capacity = picture.channels.reduce((sum, channel) => sum + channel.capacity, 0);
  const figure = (/** @type {string} */ label, /** @type {string} */ value) =>
    html("div", {}, html("strong", {}, value), html("span", { class: "muted" }, label));
  const figures = html(
    "div",
    { class: "figures" },
    figure("nodes", grouped(picture.nodes.length)),
    figure("channels", grouped(picture.channels.length)),
    figure("sats in them", brief(capacity)),
  );
  const none = html(
    "p",
    { class: "muted" },
    "None yet. Each one lights up its route as it is made.",
  );
  const description = picture.description.replace(SCENARIO_DESCRIPTION, "");
  const about = description && html("p", { class: "muted" }, description);
  const buttons = html(
    "div",
    { class: "buttons", "aria-label": picture.name, role: "group" },
    button(
      "Add node",
      buttonAction(() => addNode(picture)),
    ),
    button(
      "Restore",
      buttonAction(() => restoreSnapshot(picture)),
    ),
    button(
      "Save SVG",
      buttonAction(() => downloadPicture(picture)),
    ),
    button("Delete", () => deleteNetwork(picture), { class: "wary" }),
  );
  return [
    html("section", { "data-network": picture.networkId }, about, figures, buttons),
    section(
      "Latest payments",
      picture.payments.length ? paymentRows(context, picture.payments) : none,
    ),
    section("Nodes", nodeRows(context, picture.nodes)),
  ];
}
