// The Approvals view: deals that wait for a yes or no, writes whose outcome nobody knows, and
// standing approvals.

import { h } from "preact";
import { useEffect } from "preact/hooks";

import { emptyState } from "../ui/elements.js";
import { Problem } from "../ui/problem.js";
import { useStore } from "../ui/store.js";
import { Cards, titled } from "./cards.js";
import { DealCard } from "./deal.js";
import { StandingCard } from "./standing.js";
import { waiting } from "./state.js";
import { UnknownCard } from "./unknown.js";

/** @import { Item } from "./cards.js" */
/** @import { Deal, Waiting } from "./types.js" */

export function Approvals() {
  const { value, error } = useStore(waiting);
  useEffect(waiting.refresh, []);
  const empty = emptyState(
    "Nothing is waiting for you",
    h(
      "p",
      {},
      "When an agent wants to commit real funds, the deal waits here until you decide. Paper and testnet deals need no approval.",
    ),
  );
  return h(
    "div",
    { class: "sheet" },
    h("h1", { class: "unseen-label" }, "Approvals"),
    error && error.code !== "DISCONNECTED" && h("div", { role: "alert" }, h(Problem, { error })),
    value && h(Cards, { items: itemsOf(value), empty }),
  );
}

/**
 * What needs an answer comes first.
 * @param {Waiting} waiting
 */
function itemsOf({ approvals, unknown_outcomes, standing_approvals }) {
  /** @type {(deal: Deal) => Item} */
  const dealItem = (deal) => ({ key: deal.id, draw: (isGone) => h(DealCard, { deal, isGone }) });
  const isWaiting = (/** @type {Deal} */ deal) => deal.decision === "waiting";
  /** @type {Item[]} */
  const writes = unknown_outcomes.map((write) => ({
    key: write.id,
    draw: (isGone) => h(UnknownCard, { write, isGone }),
  }));
  /** @type {Item[]} */
  const standings = standing_approvals.map((standing) => ({
    key: standing.id,
    draw: (isGone) => h(StandingCard, { standing, isGone }),
  }));
  return [
    ...titled("Waiting for you", approvals.filter(isWaiting).map(dealItem)),
    ...titled("Unknown outcomes", writes),
    ...titled("Decided", approvals.filter((deal) => !isWaiting(deal)).map(dealItem)),
    ...titled("Standing approvals", standings),
  ];
}
