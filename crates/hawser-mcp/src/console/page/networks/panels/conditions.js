// What is unusual in a network for as long as it lasts, each with the button that ends it.

import { h } from "preact";

import { counted, grouped, sats } from "../../format.js";
import { latestPayments, nodeNamed } from "../../picture.js";
import { buttons, note } from "../../ui/elements.js";
import { useSteadyList } from "../../ui/hooks.js";
import { plainMessage } from "../../ui/problem.js";
import { toolButton } from "../actions.js";
import { holdButtons } from "../forms/payments.js";
import { channelName } from "../forms/pickers.js";

/** @import { ComponentChildren } from "preact" */
/** @import { Channel, NetworkNode, Picture } from "../../types.js" */

/** @typedef {{key: string, text: string, remedy?: ComponentChildren}} Condition */

const MAX_CONDITIONS = 12;

/** @param {{picture: Picture}} props */
export function Conditions({ picture }) {
  const all = [
    ...ofNetwork(picture),
    ...picture.nodes.flatMap((node) => ofNode(picture, node)),
    ...ofHeldPayments(picture),
    ...picture.channels.flatMap((channel) => ofChannel(picture, channel)),
  ];
  const { rows, isGone, listeners } = useSteadyList(all.slice(0, MAX_CONDITIONS), (it) => it.key);
  const line = (/** @type {Condition} */ condition) =>
    h(
      "li",
      { key: condition.key, inert: isGone(condition) },
      h("span", { class: "grow" }, condition.text),
      buttons(condition.remedy),
    );
  return (
    rows.length > 0 &&
    h(
      "section",
      { "aria-label": "In effect", ...listeners },
      h("h3", {}, "In effect"),
      h("ul", { class: "conditions" }, rows.map(line)),
      all.length > MAX_CONDITIONS && note(`And ${grouped(all.length - MAX_CONDITIONS)} more.`),
    )
  );
}

/**
 * The node's ports that another program has taken.
 * @param {Picture} picture
 * @param {NetworkNode} node
 */
export const blockedPortsOf = ({ blockedPorts = [] }, { record }) =>
  Object.values(record?.ports ?? {}).filter((port) => blockedPorts.includes(port));

/**
 * @param {Picture} picture
 * @returns {Condition[]}
 */
function ofNetwork(picture) {
  const { satsPerVbyte = 1, trafficPerMinute = 0, autoMineMode = 0, cutLinks = [] } = picture;
  const conditions = [
    satsPerVbyte > 1 && {
      key: "fees",
      text: `Fees are at ${sats(satsPerVbyte)} a vbyte.`,
      remedy: toolButton(picture, "End spike", "set_feerate", { satsPerVbyte: 1 }),
    },
    trafficPerMinute > 0 && {
      key: "traffic",
      text: `${counted(trafficPerMinute, "random payment")} a minute.`,
      remedy: toolButton(picture, "Stop traffic", "simulate_traffic", { perMinute: 0 }),
    },
    autoMineMode > 0 && {
      key: "mining",
      text: `A block every ${counted(autoMineMode, "second")}.`,
      remedy: toolButton(picture, "Stop mining", "set_auto_mine_mode", { mode: 0 }),
    },
    ...cutLinks.map(([nodeName, peerName]) => ({
      key: `link ${nodeName} ${peerName}`,
      text: `The link between ${nodeName} and ${peerName} is cut.`,
      remedy: toolButton(picture, "Mend", "set_link", { nodeName, peerName, online: true }),
    })),
  ];
  return conditions.filter((it) => it !== false);
}

/**
 * @param {Picture} picture
 * @param {NetworkNode} node
 * @returns {Condition[]}
 */
function ofNode(picture, node) {
  const { name: nodeName, fault, stalled = 0, record } = node;
  const blocked = blockedPortsOf(picture, node);
  const conditions = [
    record?.errorMsg !== undefined && {
      key: `error ${nodeName}`,
      text: `${nodeName}: ${plainMessage(record.errorMsg)}`,
      remedy: toolButton(picture, "Start again", "start_node", { nodeName }),
    },
    blocked.length > 0 && {
      key: `ports ${nodeName}`,
      text: `Another program has taken ${nodeName}'s port ${blocked.join(", ")}.`,
      remedy: toolButton(picture, "Use free ports", "open_ports", { nodeName }),
    },
    fault !== undefined && {
      key: `fault ${nodeName}`,
      text: `${nodeName} will ${fault.kind} the next ${counted(fault.count, "payment")}.`,
      remedy: toolButton(picture, "Clear", "set_payment_fault", {
        nodeName,
        fault: fault.kind,
        count: 0,
      }),
    },
    stalled > 0 && {
      key: `stalled ${nodeName}`,
      text: `${counted(stalled, "payment")} stalled at ${nodeName}.`,
      remedy: [
        toolButton(picture, "Release", "release_payments", { nodeName }),
        toolButton(picture, "Fail", "release_payments", { nodeName, fail: true }),
      ],
    },
  ];
  return conditions.filter((it) => it !== false);
}

/**
 * @param {Picture} picture
 * @returns {Condition[]}
 */
function ofHeldPayments(picture) {
  return latestPayments(picture).flatMap(({ from, to, waitsAt, paymentHash, amountMsat }) => {
    if (waitsAt !== to || !paymentHash || nodeNamed(picture, to)?.stalled) return [];
    const text = `${to} holds ${sats(amountMsat / 1000)} from ${from}.`;
    return { key: `held ${paymentHash}`, text, remedy: holdButtons(picture, to, paymentHash) };
  });
}

/**
 * @param {Picture} picture
 * @param {Channel} channel
 * @returns {Condition[]}
 */
function ofChannel(picture, channel) {
  const { point, blocksLeft, waitingFor } = channel;
  if (!blocksLeft && !waitingFor) return [];
  const wait = blocksLeft
    ? `its coins are locked for ${counted(blocksLeft, "more block")}.`
    : plainMessage(waitingFor ?? "");
  const text = `${channelName(channel)} is closed: ${wait}`;
  return [{ key: `closed ${point}`, text, remedy: mineOutButton(picture, channel) }];
}

/**
 * Mines the blocks that a closed channel's coins wait for.
 * @param {Picture} picture
 * @param {Channel} channel
 */
export function mineOutButton(picture, { blocksLeft }) {
  const blocks = blocksLeft || 1;
  return toolButton(picture, `Mine ${counted(blocks, "block")}`, "mine_blocks", { blocks });
}
