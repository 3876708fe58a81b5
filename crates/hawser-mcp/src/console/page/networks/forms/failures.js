// The forms that stage failures, and the one that sends random payments.

import { h } from "preact";
import { useState } from "preact/hooks";

import { channelAt, isBuiltIn } from "../../picture.js";
import { openDialog } from "../../ui/dialog.js";
import { note } from "../../ui/elements.js";
import { checkField, numberField, selectField, sideBySide, withValue } from "../../ui/fields.js";
import { NetworkForm, ensureUnchanged, openNetworkForm } from "../actions.js";
import { channelField, lightningNodes, nodeField, openChannels, ownEnds } from "./pickers.js";

/** @import { Channel, Picture } from "../../types.js" */

const NO_CHANNEL = "This network has no open channel.";
const FAULTS = [
  { value: "stall", label: "Stall until I release them" },
  { value: "fail", label: "Fail" },
];
const PACES = [
  { value: "perMinute", label: "Each minute, in the background" },
  { value: "payments", label: "Once, now" },
];

/** @param {Picture} network */
export function cutLink(network) {
  const channels = openChannels(network);
  openNetworkForm(
    {
      network,
      title: "Cut a link",
      verb: "Cut link",
      ended: channels.length === 0 ? NO_CHANNEL : undefined,
      async work({ channelPoint }, call) {
        const [nodeName, peerName] =
          channelAt(network, channelPoint)?.ends.map((end) => end.node) ?? [];
        await ensureUnchanged(
          network.nodes.filter(({ name }) => name === nodeName || name === peerName),
          call,
        );
        return call("set_link", { nodeName, peerName, online: false });
      },
    },
    channelField(channels),
    note("Every channel between the two nodes is inactive until you mend the link."),
  );
}

/** @param {Picture} network */
export function spikeFees(network) {
  openNetworkForm(
    { network, title: "Spike fees", verb: "Set feerate", work: "set_feerate" },
    numberField("Feerate, in sats a vbyte", "satsPerVbyte", 100),
    note("Transactions that pay less stay in the mempool."),
  );
}

/** @param {Picture} network */
export function reorg(network) {
  openNetworkForm(
    {
      network,
      title: "Reorganise the chain?",
      verb: "Reorganise",
      isDangerous: true,
      work: "reorg_chain",
    },
    numberField("Blocks to replace", "depth", 1),
    note("A channel that was funded in one of them is closed by force."),
  );
}

/**
 * @param {Picture} network
 * @param {Channel} [wanted]
 */
export const breach = (network, wanted) => openDialog(h(Breach, { network, wanted }));

/** @param {{network: Picture, wanted?: Channel}} props */
function Breach({ network, wanted }) {
  const channels = openChannels(network);
  const [channel, setChannel] = useState(wanted ?? channels[0]);
  const onChange = withValue((point) => setChannel(channelAt(network, point)));
  return h(
    NetworkForm,
    {
      network,
      title: "Breach a channel?",
      verb: "Breach",
      isDangerous: true,
      ended: channel ? undefined : NO_CHANNEL,
      work: "broadcast_revoked_state",
    },
    channelField(channels, wanted, { onChange }),
    channel && nodeField("The cheat", "nodeName", ownEnds(network, channel)),
    note(
      "It broadcasts the old state in which it held most, so it must have paid through the channel. A running peer then takes all.",
    ),
  );
}

/**
 * @param {Picture} network
 * @param {string} [at]
 */
export function stallPayments(network, at) {
  const nodes = lightningNodes(network).filter(isBuiltIn);
  openNetworkForm(
    { network, title: "Stall or fail payments", verb: "Set fault", work: "set_payment_fault" },
    sideBySide(nodeField("At", "nodeName", nodes, at), numberField("How many", "count", 1)),
    selectField("The next that it receives or forwards", "fault", FAULTS),
  );
}

/** @param {Picture} network */
export function sendTraffic(network) {
  openNetworkForm(
    {
      network,
      title: "Send random payments",
      verb: "Send",
      work: ({ count, pace, byGossip, ...amounts }, call) =>
        call("simulate_traffic", { [pace]: count, routing: byGossip && "gossip", ...amounts }),
    },
    sideBySide(numberField("Payments", "count", 30), selectField("When", "pace", PACES)),
    sideBySide(
      numberField("Smallest, in sats", "minAmount", 100),
      numberField("Largest, in sats", "maxAmount", 10_000),
    ),
    checkField("Payers know only gossip, and retry, as real ones do", "byGossip"),
  );
}
