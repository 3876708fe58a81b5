// The Activity view: the journal of writes, newest first, a page at a time. Its filters and its
// page are in the address.

import { h } from "preact";
import { useRef } from "preact/hooks";

import { request } from "../api.js";
import { plainWord } from "../format.js";
import { button, buttons, emptyState } from "../ui/elements.js";
import { withValue } from "../ui/fields.js";
import { useNow, useRead } from "../ui/hooks.js";
import { Problem } from "../ui/problem.js";
import { navigate } from "../ui/route.js";
import { serviceName } from "./parts.js";
import { Writes } from "./writes.js";

/** @import { LogPage } from "./types.js" */

/** @typedef {Partial<Record<(typeof FILTERS)[number], string>>} Filters */

const FILTERS = /** @type {const} */ (["search", "service", "tool", "outcome", "paper", "until"]);
const SERVICES = ["hashlock", "huly", "polar"];
const OUTCOMES = ["done", "failed", "unknown", "sending", "denied", "expired", "over_limit"];
const PAGE_ROWS = 100;
const MAX_SEARCH_CHARACTERS = 200;
const POLL_MS = 1500;

/**
 * @param {string} argument
 * @returns {Filters}
 */
function filtersIn(argument) {
  const given = new URLSearchParams(argument);
  return Object.fromEntries(FILTERS.flatMap((it) => (given.get(it) ? [[it, given.get(it)]] : [])));
}

/** @param {Filters} filters */
function addressOf(filters) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value));
  return query.size > 0 ? `activity/${query}` : "activity";
}

/**
 * @param {Filters} filters
 * @returns {Promise<LogPage & {filters: Filters}>}
 */
async function readPage(filters) {
  const paper = filters.paper && filters.paper === "only";
  return { ...(await request("log", { ...filters, paper, limit: PAGE_ROWS })), filters };
}

/** @param {{argument: string}} props */
export function Activity({ argument }) {
  const filters = filtersIn(argument);
  const heading = useRef(/** @type {HTMLHeadingElement | null} */ (null));
  const { value: page, error } = useRead(() => readPage(filters), `${argument} ${useNow(POLL_MS)}`);
  const turnTo = (/** @type {string} */ until) => {
    navigate(addressOf({ ...filters, until }));
    heading.current?.focus();
  };
  const older = page?.older;
  const hasFailed = error && error.code !== "DISCONNECTED";
  return h(
    "div",
    { class: "sheet wide" },
    h(
      "div",
      { class: "filters", role: "search" },
      h("h1", { ref: heading, tabindex: -1 }, "Activity"),
      h(FilterFields, { filters, seenTools: page?.writes.map((write) => write.tool) ?? [] }),
    ),
    hasFailed &&
      emptyState("The journal cannot be read", h(Problem, { error }), clearButton(filters)),
    !hasFailed &&
      page && [
        page.writes.length > 0
          ? h(Writes, { key: addressOf(page.filters), writes: page.writes })
          : nothingIn(page),
        buttons(
          filters.until && button("Newest", () => turnTo("")),
          older && button("Older", () => turnTo(older)),
        ),
      ],
  );
}

/** @param {Filters} filters */
const clearButton = (filters) =>
  Object.keys(filters).length > 0 && button("Clear the filters", () => navigate("activity"));

/** @param {LogPage & {filters: Filters}} page */
function nothingIn({ filters, older }) {
  if (older)
    return emptyState("No match so far", h("p", {}, "There are older writes to look through."));
  if (Object.keys(filters).length > 0) return emptyState("No write matches", clearButton(filters));
  return emptyState(
    "Nothing has been written yet",
    h(
      "p",
      {},
      "Every change that an agent makes in Hashlock, Huly or the Polar app is recorded here. The lab's history is with each node, under Networks.",
    ),
  );
}

/** @param {{filters: Filters, seenTools: string[]}} props */
function FilterFields({ filters, seenTools }) {
  /** @type {Set<string>} A tool stays in the list once it is there. */
  const tools = useRef(new Set()).current;
  const listed = useRead(() => request("tools")).value?.tools ?? [];
  for (const tool of [...listed, ...seenTools, filters.tool]) if (tool) tools.add(tool);
  const set = (/** @type {keyof Filters} */ name) =>
    withValue((value) =>
      navigate(addressOf({ ...filters, until: "", [name]: value }), { replace: true }),
    );
  /** @type {(name: keyof Filters, label: string, options: string[][]) => import("preact").VNode<any>} */
  const select = (name, label, options) =>
    h(
      "select",
      { "aria-label": label, value: filters[name] ?? "", onChange: set(name) },
      options.map(([value, words]) => h("option", { key: value, value }, words)),
    );
  return [
    h("input", {
      type: "search",
      "aria-label": "Search",
      placeholder: "Search",
      maxLength: MAX_SEARCH_CHARACTERS,
      value: filters.search ?? "",
      onInput: set("search"),
    }),
    select("service", "Service", [
      ["", "All services"],
      ...SERVICES.map((it) => [it, serviceName(it)]),
    ]),
    select("tool", "Tool", [["", "All tools"], ...[...tools].sort().map((it) => [it, it])]),
    select("outcome", "Outcome", [
      ["", "All outcomes"],
      ...OUTCOMES.map((it) => [it, plainWord(it)]),
    ]),
    select("paper", "Paper", [
      ["", "Paper and real"],
      ["only", "Paper only"],
      ["none", "No paper"],
    ]),
  ];
}
