// The Swaps view: the open swaps and quotes of the live account and of the paper market. It only
// shows: the agent or the watcher takes each step.

import { h } from "preact";

import { request } from "../api.js";
import { badge, emptyState, note } from "../ui/elements.js";
import { Problem } from "../ui/problem.js";
import { useStore } from "../ui/store.js";
import { ActionButton } from "../ui/toast.js";
import { Cards } from "./cards.js";
import { Countdown, duration, localTime, callout, prose } from "./parts.js";
import { usePolling, venues } from "./state.js";
import { SwapCard } from "./swap.js";
import { watcherCallout } from "./watcher.js";

/** @import { ComponentChildren } from "preact" */
/** @import { Item } from "./cards.js" */
/** @import { Account, Quote, Venue } from "./types.js" */

const POLL_MS = 1500;
const NO_KEY =
  "The console has no Hashlock credential, so it cannot show live swaps. If your agent has one, start the console with the same `HASHLOCK_API_KEY`.";

export function Swaps() {
  usePolling(venues, POLL_MS);
  const { value, error } = useStore(venues);
  // A build without Hashlock does not know the action.
  if (error?.code === "NOT_FOUND") return emptyState("This build leaves out Hashlock");
  const items = value ? [...itemsOf("Live", value.live), ...itemsOf("Paper", value.paper)] : [];
  const hasNothing = value?.live.state === "no_account" && value.paper.state === "no_account";
  const tryPaper =
    "To practise without an account, ask an agent on `hawser serve --paper` for a swap.";
  return h(
    "div",
    { class: "sheet" },
    h("h1", { class: "unseen-label" }, "Swaps"),
    error && error.code !== "DISCONNECTED" && h("div", { role: "alert" }, h(Problem, { error })),
    hasNothing
      ? emptyState("No swap to show", h("p", {}, prose(NO_KEY)), h("p", {}, prose(tryPaper)))
      : h(Cards, { items }),
  );
}

/**
 * @param {"Live" | "Paper"} name
 * @param {Venue} venue
 * @returns {Item[]}
 */
function itemsOf(name, venue) {
  const isPaper = name === "Paper";
  if (isPaper && venue.state === "no_account") return [];
  const status = h("section", { class: "venue", "aria-label": name }, statusOf(name, venue));
  const items = [{ key: name, draw: () => status }];
  if (venue.state !== "open") return items;
  const { swaps = [], clock_ahead_seconds: clockAhead = 0 } = venue.swaps.value ?? {};
  /** @type {Item[]} */
  const cards = swaps.map((swap, index) => ({
    // Several that could not be read may lack an id.
    key: `${name} ${swap.stake ? swap.id : index}`,
    draw: (isGone) => h(SwapCard, { swap, clockAhead, isGone }),
  }));
  const quotes = quoteCard(name, venue.quotes, clockAhead);
  const quoteItem = {
    key: `${name} quotes`,
    draw: (/** @type {boolean} */ isGone) => !isGone && quotes,
  };
  return [...items, ...cards, ...(quotes ? [quoteItem] : [])];
}

/**
 * A venue's heading, and what holds for all its swaps.
 * @param {"Live" | "Paper"} name
 * @param {Venue} venue
 * @returns {ComponentChildren}
 */
function statusOf(name, venue) {
  const title = h("h2", { class: "grow" }, name);
  if (venue.state === "no_account") return [title, note(prose(NO_KEY))];
  if (venue.state === "misconfigured") {
    return [title, callout("bad", prose(`${venue.error.message} ${venue.error.recovery_hint}`))];
  }
  const isPaper = name === "Paper";
  const { value, read_at, error } = venue.swaps;
  const refresh = async () => {
    venues.value = { value: await request("swaps", { quotes: true, refresh: true }) };
  };
  const clockAhead = value?.clock_ahead_seconds;
  const aside = isPaper
    ? note(
        "No funds move.",
        Boolean(clockAhead) && ` Its clock is ${duration(clockAhead ?? 0)} ahead.`,
      )
    : [
        read_at && note("Read at ", localTime(read_at)),
        h(ActionButton, { label: "Read now", work: refresh }),
      ];
  return [
    h("header", {}, title, aside),
    error &&
      callout(
        "bad",
        h("strong", {}, `${isPaper ? "The paper market" : "Hashlock"} cannot be read. `),
        prose(error.message),
        value
          ? " What is shown is from the last read."
          : " There may be open swaps, with deadlines.",
      ),
    watcherCallout(venue.watcher, { isPaper, hasSwaps: value?.swaps.length !== 0 }),
    !error && !value && note("Reading…"),
    !error && value?.swaps.length === 0 && note("No swap is open."),
  ];
}

/**
 * @param {"Live" | "Paper"} name
 * @param {Account["quotes"]} reading
 * @param {number} clockAhead
 */
function quoteCard(name, reading, clockAhead) {
  const { quotes = [], has_more = false } = reading?.value ?? {};
  if (quotes.length === 0 && !reading?.error) return undefined;
  const row = (/** @type {Quote} */ { threadId, give, get, binds, until }) =>
    h(
      "li",
      { key: threadId },
      h("span", { class: "grow" }, "Give ", h("strong", {}, give), ", get ", h("strong", {}, get)),
      badge(binds ? "binds you" : "does not bind yet"),
      until && h(Countdown, { to: until, lead: "Ends in", passed: "Ended", clockAhead }),
    );
  return h(
    "article",
    { class: "card quotes", "aria-label": `${name} quotes` },
    h("header", {}, name === "Paper" && badge("paper"), h("h3", {}, "Your quotes")),
    reading?.error && note("They cannot be read now. ", prose(reading.error.message)),
    quotes.length > 0 && h("ul", {}, quotes.map(row)),
    has_more && note(prose("There may be older ones: `hawser swaps` lists them all.")),
  );
}
