// A network's status, and the things that are most often done to it.

import { h } from "preact";

import { grouped } from "../format.js";
import { isRunning } from "../picture.js";
import { badge, button, muted } from "../ui/elements.js";
import { toolButton } from "./actions.js";
import { mine } from "./forms/chain.js";
import { openChannel } from "./forms/channels.js";
import { addNode } from "./forms/nodes.js";
import { pay } from "./forms/payments.js";

/** @import { Choice, Picture } from "../types.js" */

/** @param {{picture: Picture, choice: Choice, isBusy: boolean}} props */
export function Toolbar({ picture, choice, isBusy }) {
  const running = picture.nodes.filter(isRunning);
  const lacksTwo = picture.nodes.filter((node) => node.kind === "lightning").length < 2;
  const isIdle = running.length === 0;
  const canPay = !isIdle && !lacksTwo;
  const canStart = picture.status !== "Started" || isIdle;
  const canStop = picture.nodes.some((node) => node.record && node.status !== "Stopped");
  const from = choice.node;
  return h(
    "div",
    { class: "toolbar" },
    h(
      "p",
      { class: "status" },
      badge(picture.status),
      muted(isBusy ? "Busy: this may be out of date" : `block ${grouped(picture.height)}`),
    ),
    button("Pay", () => pay(picture, { from }), {
      disabled: isIdle,
      class: canPay ? "primary" : "",
    }),
    button("Open channel", () => openChannel(picture, { from }), { disabled: !canPay }),
    button("Mine", () => mine(picture), { disabled: isIdle }),
    button("Add node", () => addNode(picture)),
    // A network that runs in part has both. The other is one button, which so keeps the focus.
    canStart && canStop && toolButton(picture, "Start", "start_network"),
    canStop
      ? toolButton(picture, "Stop", "stop_network")
      : toolButton(picture, "Start", "start_network", {}, { class: "primary" }),
  );
}
