// One write of the journal, in a line and in full.

import { h } from "preact";

import { truncateEnd } from "../format.js";
import { facts } from "../ui/elements.js";
import { localTime, prose } from "./parts.js";

/** @import { Write } from "./types.js" */

const MAX_LINE_CHARACTERS = 200;
/** The outcomes of a call that was never sent. */
const REFUSALS = ["denied", "expired", "over_limit"];

/** @param {Write} write */
export const isOnPaper = (write) => write.place === "paper";

/** @param {Write} write */
export const wasRefused = (write) => REFUSALS.includes(write.outcome);

/** @param {Write} write */
export function argumentLine(write) {
  const pairs = Object.entries(write.arguments).map(
    ([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return truncateEnd(pairs.join("  "), MAX_LINE_CHARACTERS);
}

/**
 * It may scroll, so the keyboard can reach it.
 * @param {string} text
 */
const block = (text) => h("pre", { tabindex: 0 }, text);

/** @param {Write} write */
export function writeFacts(write) {
  const { result, settled_at, summary } = write;
  const json = (/** @type {unknown} */ value) => JSON.stringify(value, null, 2);
  // Earlier releases kept the error of a write that was then settled.
  const error = settled_at ? undefined : write.error?.message;
  const finding = write.outcome === "done" ? "it happened" : "it did not happen";
  return facts([
    [wasRefused(write) ? "Not sent" : "Error", error && prose(error)],
    ["Settled", settled_at && [`A person said at `, localTime(settled_at), ` that ${finding}.`]],
    ["Deal", summary && prose(summary)],
    ["Arguments", block(json(write.arguments))],
    ["Result", result && block(typeof result.text === "string" ? result.text : json(result))],
    [wasRefused(write) ? "Meant for" : "Sent to", write.place],
    ["Caller", write.caller],
    ["Request id", write.request_id],
    ["Approval", write.approval_id],
    ["Id", write.id],
  ]);
}
