// The forms that open, close and price channels.

import { checkField, numberField, sideBySide } from "../../ui/fields.js";
import { note } from "../../ui/elements.js";
import { openNetworkForm } from "../actions.js";
import { channelName, lightningNodes, nodeField, ownEnds, pairRow } from "./pickers.js";

/** @import { Channel, Picture } from "../../types.js" */
/** @import { Pair } from "./pickers.js" */

/**
 * @param {Picture} network
 * @param {Pair & {capacity?: number}} wanted
 */
export function openChannel(network, { capacity = 250_000, ...pair }) {
  const ended =
    lightningNodes(network).length < 2
      ? "A channel needs two nodes. Add another first."
      : undefined;
  openNetworkForm(
    { network, title: "Open a channel", verb: "Open", ended, work: "open_channel" },
    pairRow(network, pair),
    sideBySide(
      numberField("Capacity, in sats", "sats", capacity),
      numberField("Of that, the peer starts with", "pushSats", undefined, { placeholder: "0" }),
    ),
    checkField("Private: keep it out of gossip", "isPrivate"),
    note("The opener is funded if need be, and six blocks are mined."),
  );
}

/**
 * @param {Picture} network
 * @param {Channel} channel
 */
export function closeChannel(network, channel) {
  const tool = channel.assets?.length ? "close_tap_channel" : "close_channel";
  openNetworkForm(
    {
      network,
      title: `Close the channel ${channelName(channel)}?`,
      verb: "Close channel",
      isDangerous: true,
      work: (values, call) => call(tool, { channelPoint: channel.point, ...values }),
    },
    nodeField("Closed by", "nodeName", ownEnds(network, channel)),
    tool === "close_channel" &&
      checkField("By force, without the peer. The closer's coins stay locked for a while", "force"),
  );
}

/**
 * @param {Picture} network
 * @param {Channel} channel
 */
export function setFees(network, channel) {
  const unchanged = { placeholder: "unchanged" };
  openNetworkForm(
    {
      network,
      title: `Routing fees of ${channelName(channel)}`,
      verb: "Set fees",
      work: (values, call) =>
        call("set_channel_policy", { channelPoint: channel.point, ...values }),
    },
    nodeField("Charged by", "nodeName", ownEnds(network, channel)),
    sideBySide(
      numberField("Base fee, in millisats", "baseFeeMsat", undefined, unchanged),
      numberField("Rate, in millionths", "feeRatePpm", undefined, unchanged),
    ),
  );
}
