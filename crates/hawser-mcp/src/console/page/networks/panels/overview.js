// The network at a glance: its size, what is in effect, its latest payments and its nodes.

import { Fragment, h } from "preact";

import { brief, grouped } from "../../format.js";
import { latestPayments } from "../../picture.js";
import { muted, note, section } from "../../ui/elements.js";
import { slot } from "../../ui/slot.js";
import { descriptionOf } from "../forms/manage.js";
import { Conditions } from "./conditions.js";
import { LatestPayments, nodeRows } from "./rows.js";

/** @import { PanelProps } from "../panel.js" */

/** @param {PanelProps} props */
export function Overview(props) {
  const { picture } = props;
  const capacity = picture.channels.reduce((sum, channel) => sum + channel.capacity, 0);
  const description = descriptionOf(picture);
  const figure = (/** @type {string} */ label, /** @type {string} */ value) =>
    h("div", {}, h("strong", {}, value), muted(label));
  return h(
    Fragment,
    {},
    h(
      "section",
      { class: "spaced" },
      description && note(description),
      h(
        "div",
        { class: "figures" },
        figure("nodes", grouped(picture.nodes.length)),
        figure("channels", grouped(picture.channels.length)),
        figure("sats in them", brief(capacity)),
      ),
    ),
    slot("conditions", h(Conditions, { picture })),
    slot("payments", h(LatestPayments, { ...props, payments: latestPayments(picture) })),
    slot("nodes", section("Nodes", nodeRows(props, picture.nodes))),
  );
}
