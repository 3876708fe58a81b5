// The failures and loads that can be put on a network.

import { Fragment, h } from "preact";

import { muted, section } from "../../ui/elements.js";
import { advanceTime } from "../forms/chain.js";
import {
  breach,
  cutLink,
  reorg,
  sendTraffic,
  spikeFees,
  stallPayments,
} from "../forms/failures.js";
import { Conditions } from "./conditions.js";

/** @import { Picture } from "../../types.js" */
/** @import { PanelProps } from "../panel.js" */

/** @typedef {[title: string, effect: string, open: (picture: Picture) => void]} Simulation */

/** @type {Simulation[]} */
const FAILURES = [
  ["Cut a link", "Two nodes lose their connection", cutLink],
  ["Stall or fail payments", "A node sits on payments, or turns them back", stallPayments],
  ["Spike fees", "Cheap transactions stay unconfirmed", spikeFees],
  ["Reorganise the chain", "The last blocks are replaced", reorg],
  ["Breach a channel", "A node cheats with an old state", breach],
];
/** @type {Simulation[]} */
const LOADS = [
  ["Send random payments", "Once, or steadily in the background", sendTraffic],
  ["Move time forward", "Invoices expire and timers fire", advanceTime],
];

/** @param {PanelProps} props */
export function Simulate({ picture }) {
  const row = (/** @type {Simulation} */ [title, effect, open]) =>
    h(
      "button",
      { class: "row stacked", onClick: () => open(picture) },
      h("strong", {}, title),
      muted(effect),
    );
  return h(
    Fragment,
    {},
    section("Failures", FAILURES.map(row)),
    section("Traffic and time", LOADS.map(row)),
    h(Conditions, { picture }),
  );
}
