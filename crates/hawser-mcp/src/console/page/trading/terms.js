// The terms of a deal or of a standing approval: every line that the terminal would show.

import { h } from "preact";

import { muted } from "../ui/elements.js";
import { meter, callout, prose } from "./parts.js";

/** @import { ComponentChildren } from "preact" */
/** @import { Deal, LimitUse } from "./types.js" */

const LABELLED_LINE = /^([\w ]{1,12}): (.*)$/;

/**
 * @param {string} label
 * @param {...ComponentChildren} content
 */
export const term = (label, ...content) =>
  h("p", { class: "term" }, muted(label), h("span", {}, ...content));

/**
 * A summary with its warnings first, and its two sides set apart.
 * @param {string} summary
 * @param {...ComponentChildren} more Further lines.
 */
export function terms(summary, ...more) {
  const [action = "", ...rest] = summary.split("\n");
  const lines = rest.map((line) => {
    const [, label = "", text = line] = LABELLED_LINE.exec(line) ?? [];
    return { label, text };
  });
  const warnings = lines.filter(({ label }) => label === "Warning");
  const line = (/** @type {{label: string, text: string}} */ { label, text }) =>
    label.startsWith("You ")
      ? h("p", { class: "side" }, muted(label), h("strong", {}, text.replace(/\.$/, "")))
      : term(label, prose(text));
  return h(
    "div",
    { class: "terms" },
    h("p", { class: "action" }, prose(action)),
    warnings.map(({ text }) => callout("bad", h("strong", {}, "Warning: "), prose(text))),
    lines.filter((it) => !warnings.includes(it)).map(line),
    ...more,
  );
}

/**
 * A deal's summary, and how it stands against the limits.
 * @param {Deal} deal
 */
export function dealTerms(deal) {
  const changed = deal.by_config_file;
  return terms(
    deal.summary,
    limitLines("Limit", deal),
    changed && [
      callout(
        "wary",
        "The limits in config.toml have changed since the agent asked. A running server takes them up when it restarts.",
      ),
      limitLines("New limit", changed),
    ],
  );
}

/**
 * @param {string} label
 * @param {LimitUse} use
 */
function limitLines(label, { limit_use, limit_shares }) {
  if (limit_use.length === 0) return term(label, "No daily limit counts this call.");
  return limit_use.map((text, index) => {
    const share = limit_shares[index];
    const isOver = share?.is_over ?? true;
    const words = h("span", { class: isOver ? "over" : undefined }, text);
    return term(label, words, share && meter(share.used, share.limit));
  });
}
