// The lines of the panels' lists. Each chooses what it shows.

import { h } from "preact";

import { brief, counted, grouped, sats, shortenHashes, when } from "../../format.js";
import {
  channelsOf,
  colourOf,
  endsFrom,
  paymentKey,
  paymentRemark,
  routeText,
  satsInChannels,
} from "../../picture.js";
import { badge, button, muted, note } from "../../ui/elements.js";
import { useSteadyList } from "../../ui/hooks.js";

/** @import { ComponentChildren } from "preact" */
/** @import { Channel, Choice, End, NetworkNode, Payment, Picture } from "../../types.js" */
/** @import { PanelProps } from "../panel.js" */

const MAX_PAYMENTS = 6;
const MAX_ROWS = 200;

/**
 * @param {Picture} picture
 * @param {string} name
 */
export const dot = (picture, name) =>
  h("i", { class: "dot", style: { "--colour": colourOf(picture, name) } });

/**
 * The heading of a node's or a channel's panel.
 * @param {PanelProps} props
 * @param {...ComponentChildren} content
 */
export function panelTitle({ choose }, ...content) {
  const back = button("×", () => choose({}), {
    class: "quiet",
    "aria-label": "Back to the network",
  });
  return h("div", { class: "title" }, h("h2", {}, ...content), back);
}

/**
 * @param {PanelProps} props
 * @param {Choice} choice
 * @param {{key: string} & Record<string, unknown>} attributes
 * @param {...ComponentChildren} content
 */
function row({ choose }, choice, attributes, ...content) {
  return h("button", { class: "row", onClick: () => choose(choice), ...attributes }, ...content);
}

/**
 * The first rows of a long list, and how many more there are.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => ComponentChildren} toRow
 */
function firstRows(items, toRow) {
  const rest = items.length - MAX_ROWS;
  return [items.slice(0, MAX_ROWS).map(toRow), rest > 0 && note(`And ${grouped(rest)} more.`)];
}

/**
 * @param {PanelProps} props
 * @param {NetworkNode[]} nodes
 */
export function nodeRows(props, nodes) {
  const { picture } = props;
  return firstRows(nodes, ({ name, kind, implementation, status }) => {
    const count = channelsOf(picture, name).length;
    const balance = satsInChannels(picture, name);
    const title = `${sats(balance)} in ${counted(count, "channel")}`;
    return row(
      props,
      { node: name },
      { key: name },
      dot(picture, name),
      h(
        "span",
        { class: "grow" },
        shortenHashes(name),
        " ",
        h("span", { class: "muted kind" }, implementation || kind),
      ),
      status && status !== "Started" && badge(status),
      count > 0 && h("span", { class: "muted", title }, brief(balance)),
    );
  });
}

/**
 * @param {PanelProps} props
 * @param {string} name
 */
export function channelRows(props, name) {
  return firstRows(channelsOf(props.picture, name), (channel) => {
    const [own, peer] = endsFrom(channel, name);
    return row(
      props,
      { channel: channel.point },
      { key: channel.point },
      h("span", { class: "grow" }, shortenHashes(peer.node)),
      channel.state !== "active" && badge(channel.state),
      muted(`${brief(own.sats)} out · ${brief(peer.sats)} in`),
      balanceBar(props.picture, channel, [own, peer]),
    );
  });
}

/**
 * @param {Picture} picture
 * @param {Channel} channel
 * @param {End[]} ends
 */
export function balanceBar(picture, { capacity }, ends) {
  const part = (/** @type {End} */ end) =>
    h("i", { style: { "--colour": colourOf(picture, end.node), "--share": end.sats / capacity } });
  return h("span", { class: "bar" }, ends.map(part));
}

/** @param {PanelProps & {payments: Payment[]}} props */
export function LatestPayments({ payments, ...props }) {
  const { rows, newCount, catchUp, listeners } = useSteadyList(
    payments.slice(0, MAX_PAYMENTS),
    paymentKey,
  );
  const paymentRow = (/** @type {Payment} */ payment) => {
    const key = paymentKey(payment);
    const isChosen = props.choice.payment !== undefined && paymentKey(props.choice.payment) === key;
    const fee =
      payment.feeMsat > 0 && !payment.failure ? ` · fee ${sats(payment.feeMsat / 1000)}` : "";
    const remark = paymentRemark(payment);
    return row(
      props,
      isChosen ? {} : { payment },
      { key, "aria-pressed": isChosen },
      h("span", { class: "grow route" }, routeText(payment)),
      h("strong", {}, grouped(payment.amountMsat / 1000)),
      h(
        "small",
        {},
        when(new Date(payment.sentAt * 1000)) + fee,
        payment.status !== "succeeded" && badge(payment.status),
      ),
      remark && h("small", { class: "route" }, remark),
    );
  };
  return h(
    "section",
    { "aria-label": "Latest payments", ...listeners },
    h("h3", {}, "Latest payments"),
    newCount > 0 && button("Show newer", catchUp, { class: "quiet newer" }),
    rows.length > 0
      ? rows.map(paymentRow)
      : note("None yet. Each one lights up its route as it is made."),
  );
}
