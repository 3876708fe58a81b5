// One open swap: its next step, its two legs, and what has been verified.

import { h } from "preact";

import { badge, muted } from "../ui/elements.js";
import { Countdown, callout, localTime, prose } from "./parts.js";

/** @import { Check, Leg, Swap } from "./types.js" */

const URGENT_SECONDS = 3600;
/** A tool's name, in a sentence that was written for the agent. */
const TOOL_NAME = /\b[a-z]+(?:_[a-z]+)+\b/g;

const DUE = { lead: "Due in", passed: "The deadline has passed" };
const WAIT = { lead: "Be back within", passed: "The time to be back has passed" };
const REFUND = { lead: "Refundable in", passed: "Refundable now" };
const INSPECT = { title: "Look at this swap yourself", ...DUE };

/** @type {Record<string, {title: string, lead: string, passed: string}>} By `next_action`. */
const STEPS = {
  set_address: { title: "Set your addresses", ...DUE },
  fund: { title: "Fund your leg", ...DUE },
  claim: { title: "Claim the other leg", ...DUE },
  refund: { title: "Take your funds back", ...REFUND },
  wait_for_funding: { title: "Wait for the funding", ...WAIT },
  wait_for_secret: { title: "Wait for the other side to claim", ...WAIT },
  wait_for_refund: { title: "Wait for your refund", ...REFUND },
  inspect: INSPECT,
};

/** @type {Record<Check["verdict"], string>} */
const VERDICTS = { failed: "Wrong", verified: "Verified", not_verified: "Not verified" };

/** @param {{swap: Swap, clockAhead: number, isGone: boolean}} props */
export function SwapCard({ swap, clockAhead, isGone }) {
  const { id, stake, legs, deadline, deal_url } = swap;
  if (!stake) return !isGone && unreadable(swap);
  const hasFailed = swap.checks.some(({ verdict }) => verdict === "failed");
  const isUnsafe = hasFailed && ["set_address", "fund"].includes(swap.next_action);
  const { title, ...words } = STEPS[swap.next_action] ?? INSPECT;
  const countdown =
    deadline && h(Countdown, { to: deadline, ...words, clockAhead, urgentUnder: URGENT_SECONDS });
  // The venue names this address, so anything but a web page is left out.
  const link = deal_url?.startsWith("https://") && {
    href: deal_url,
    target: "_blank",
    rel: "noreferrer",
  };
  const advice = isUnsafe
    ? "It differs from what Hawser knows, as listed under Wrong."
    : prose(swap.next.replace(/`(\w+)`/g, "$1").replace(TOOL_NAME, "`$&`"));
  return h(
    "article",
    { class: "card swap", "aria-label": `Swap ${id}` },
    h(
      "header",
      {},
      badge(stake),
      h("span", { class: "muted grow" }, id),
      link && h("a", link, `Open on ${URL.parse(link.href)?.host}`),
    ),
    h(
      "div",
      { class: "next", "data-due": swap.needs_the_user && !isGone, "data-unsafe": isUnsafe },
      h("h3", {}, isGone ? "It is no longer open" : isUnsafe ? "Do not fund this swap" : title),
      !isGone && !isUnsafe && countdown,
      h("p", { class: "muted", style: isGone ? { visibility: "hidden" } : {} }, advice),
    ),
    h(
      "div",
      { class: "terms" },
      side("You give", swap.give, legs?.[0]),
      side("You get", swap.get, legs?.[1]),
    ),
    swap.checks.length > 0 &&
      h(
        "div",
        { class: "checks" },
        Object.entries(VERDICTS).map(([verdict, heading]) =>
          checkList(heading, verdict, swap.checks),
        ),
      ),
  );
}

/**
 * What stands for a swap that could not be read, or for the rest of a list that broke off.
 * @param {Swap} swap
 */
function unreadable({ id, next, deadline }) {
  const subject = id === "unknown" ? "Not every swap can be read. " : `Swap ${id} cannot be read. `;
  const timelock = deadline && [" Its first timelock is at ", localTime(deadline), "."];
  return callout("bad", h("strong", {}, subject), prose(next), timelock);
}

/**
 * @param {"You give" | "You get"} label
 * @param {string} funds
 * @param {Leg} [leg]
 */
function side(label, funds, leg) {
  const funder = label === "You give" ? "You fund" : "They fund";
  const refund = leg?.timelock && [", and can refund from ", localTime(leg.timelock)];
  return h(
    "div",
    { class: "side", role: "group", "aria-label": label },
    h("p", { class: "state" }, muted(label), leg && badge(leg.state)),
    h("strong", {}, funds),
    leg && h("p", { class: "muted" }, `${funder} ${leg.is_first ? "first" : "second"}`, refund),
    leg?.escrow && h("p", { class: "muted" }, "Escrow ", h("code", {}, leg.escrow)),
  );
}

/**
 * The checks with one verdict. That nothing is verified is said too.
 * @param {string} heading
 * @param {string} verdict
 * @param {Check[]} checks
 */
function checkList(heading, verdict, checks) {
  const items = checks
    .filter((it) => it.verdict === verdict)
    .map(({ text }) => h("li", {}, prose(text)));
  if (items.length === 0 && verdict !== "verified") return undefined;
  return h(
    "div",
    { key: verdict, "data-verdict": verdict, role: "group", "aria-label": heading },
    h("h4", {}, heading),
    items.length > 0 ? h("ul", {}, items) : h("p", {}, "Nothing."),
  );
}
