// One channel: its balances, what can be done to it, and its history.

import { Fragment, h } from "preact";

import { counted, grouped, sats, shortenHashes } from "../../format.js";
import { isClosed, isCut, latestPayments, nodeNamed } from "../../picture.js";
import { copyable } from "../../ui/copy.js";
import { badge, button, buttons, facts, muted, section } from "../../ui/elements.js";
import { plainMessage } from "../../ui/problem.js";
import { slot } from "../../ui/slot.js";
import { toolButton } from "../actions.js";
import { closeChannel, setFees } from "../forms/channels.js";
import { breach } from "../forms/failures.js";
import { channelName, ownEnds } from "../forms/pickers.js";
import { assetAmount } from "./assets.js";
import { mineOutButton } from "./conditions.js";
import { Events } from "./history.js";
import { LatestPayments, balanceBar, nodeRows, panelTitle } from "./rows.js";

/** @import { Channel, End, Picture } from "../../types.js" */
/** @import { PanelProps } from "../panel.js" */

/** @param {PanelProps & {channel: Channel}} props */
export function ChannelPanel({ channel, ...props }) {
  const { picture } = props;
  const { point, ends, state, blocksLeft, waitingFor, assets = [] } = channel;
  const payments = latestPayments(picture).filter(({ route }) => route.flat().includes(point));
  const share = (/** @type {End} */ end) =>
    h("div", {}, h("strong", {}, grouped(end.sats)), muted(shortenHashes(end.node)));
  /** @type {[string, string][]} */
  const assetFacts = assets.map(({ name, localBalance, remoteBalance, decimals }) => [
    name,
    [localBalance, remoteBalance].map((units) => assetAmount(units, decimals)).join(" ↔ "),
  ]);
  return h(
    Fragment,
    {},
    panelTitle(props, channelName(channel), badge(state)),
    h(
      "section",
      { class: "spaced" },
      h("div", { class: "shares" }, ends.map(share)),
      balanceBar(picture, channel, ends),
      facts([
        ["Capacity", sats(channel.capacity)],
        ["Pending", channel.pending > 0 && sats(channel.pending)],
        ["Locked for", blocksLeft && counted(blocksLeft, "more block")],
        ["Waits for", waitingFor && plainMessage(waitingFor)],
        ["Gossip", channel.isPrivate ? "private" : "public"],
        ...assetFacts,
      ]),
      copyable("channel point", point),
      isClosed(channel)
        ? buttons(mineOutButton(picture, channel))
        : channelButtons(picture, channel),
    ),
    section(
      "Ends",
      nodeRows(
        props,
        ends.flatMap((end) => nodeNamed(picture, end.node) ?? []),
      ),
    ),
    slot("payments", payments.length > 0 && h(LatestPayments, { ...props, payments })),
    slot("events", h(Events, { picture, nodes: ownEnds(picture, channel), about: point })),
  );
}

/**
 * @param {Picture} picture
 * @param {Channel} channel
 */
function channelButtons(picture, channel) {
  const [nodeName, peerName] = channel.ends.map((end) => end.node);
  const online = isCut(picture, channel);
  return buttons(
    button("Set fees", () => setFees(picture, channel)),
    toolButton(picture, online ? "Mend link" : "Cut link", "set_link", {
      nodeName,
      peerName,
      online,
    }),
    button("Breach", () => breach(picture, channel)),
    button("Close channel", () => closeChannel(picture, channel), { class: "wary" }),
  );
}
