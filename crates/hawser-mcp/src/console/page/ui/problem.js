// Errors and results in the page's words. The tools write for agents, and so name tools and
// arguments that a person does not see here.

import { h } from "preact";

import { ApiError } from "../api.js";
import { readable } from "../format.js";
import { buttons } from "./elements.js";

/** @import { ComponentChildren } from "preact" */

/**
 * What a view knows of an error: better words for it, and buttons that remedy it.
 * @typedef {{message?: string, advice?: string, remedies?: ComponentChildren[]}} Explanation
 * @typedef {(error: ApiError) => Explanation} Explain
 */

/** A tool's name. It starts with a verb, which tells it from most names of nodes. */
export const TOOL_NAME =
  /\b(?:add|advance|cancel|close|connect|create|delete|deposit|export|fund|get|list|mine|open|pay|query|release|remove|rename|restore|send|set|settle|simulate|start|stop|sync|update)_[a-z_]*[a-z]\b/g;
/** Advice that is about a call and its arguments. */
const ABOUT_A_CALL = /\b[Cc]all\b|\barguments?\b|\b[a-z]+[A-Z][a-z]+\b|`\w+`|against what exists/;

/** @param {string} text */
const sentencesOf = (text) => text.split(/(?<=[.?]) +/).filter(Boolean);

/**
 * A tool's message, without the later sentences that send its reader to another tool.
 * @param {string} message
 */
export function plainMessage(message) {
  const isKept = (/** @type {string} */ sentence, /** @type {number} */ index) =>
    index === 0 || !sentence.match(TOOL_NAME);
  return readable(sentencesOf(message).filter(isKept).join(" "));
}

/** @param {string} hint */
function plainAdvice(hint) {
  const isForPeople = (/** @type {string} */ sentence) =>
    !sentence.match(TOOL_NAME) && !ABOUT_A_CALL.test(sentence);
  return sentencesOf(hint).filter(isForPeople).join(" ");
}

/**
 * @param {ApiError} error
 * @param {Record<string, string>} labels
 */
function messageOf({ message, details }, labels) {
  /** @type {{argument: string, problem: string}[]} */
  const faults = details.faults ?? [];
  if (faults.length === 0) return plainMessage(message);
  return faults.map((it) => `“${labels[it.argument] ?? it.argument}” ${it.problem}.`).join(" ");
}

/**
 * @param {object} props
 * @param {unknown} props.error
 * @param {Explain} [props.explain]
 * @param {Record<string, string>} [props.labels] The form's label for each argument.
 */
export function Problem({ error, explain, labels = {} }) {
  if (!(error instanceof ApiError)) {
    const message = error instanceof Error ? error.message : String(error);
    return h("div", { class: "problem" }, h("p", {}, message));
  }
  const {
    message = messageOf(error, labels),
    advice = plainAdvice(error.hint),
    remedies = [],
  } = explain?.(error) ?? {};
  return h(
    "div",
    { class: "problem" },
    error.doneBefore && h("p", {}, error.doneBefore),
    h("p", {}, message),
    advice && h("p", { class: "muted" }, advice),
    remedies.length > 0 && buttons(...remedies),
  );
}
