// The small parts that every view is made of.

import { Fragment, h, options } from "preact";

import { escapeControls, plainWord } from "../format.js";

/** @import { ComponentChildren } from "preact" */

/** @typedef {{children?: ComponentChildren}} Children */

/**
 * @param {unknown} child
 * @returns {any}
 */
function escapeChild(child) {
  if (Array.isArray(child)) return child.map(escapeChild);
  return typeof child === "string" ? escapeControls(child) : child;
}

// Preact makes every string a text node, so nobody's words become markup. This also keeps them
// from reordering or hiding the words around them.
options.vnode = ({ props }) => {
  if (props?.children) props.children = escapeChild(props.children);
};

/** @param {...ComponentChildren} content */
export const muted = (...content) => h("span", { class: "muted" }, ...content);

/** @param {...ComponentChildren} content */
export const note = (...content) => h("p", { class: "muted" }, ...content);

/**
 * A word in the colour of what it means.
 * @param {string} word
 */
export const badge = (word) =>
  h("span", { class: "badge", "data-word": plainWord(word) }, plainWord(word));

/**
 * @param {ComponentChildren} label
 * @param {(event: MouseEvent) => void} onClick
 * @param {Record<string, unknown>} [attributes]
 */
export const button = (label, onClick, attributes = {}) =>
  h("button", { type: "button", onClick, ...attributes }, label);

/** @param {...ComponentChildren} content */
export const buttons = (...content) => h("div", { class: "buttons" }, ...content);

/**
 * @param {ComponentChildren} title
 * @param {...ComponentChildren} content
 */
export const section = (title, ...content) => h("section", {}, h("h3", {}, title), ...content);

/**
 * What a view shows when it has nothing to show.
 * @param {string} title
 * @param {...ComponentChildren} advice
 */
export const emptyState = (title, ...advice) =>
  h("div", { class: "empty" }, h("h2", {}, title), ...advice);

/**
 * Labels and their values. A row without a value is left out.
 * @param {[string, ComponentChildren][]} rows
 */
export function facts(rows) {
  const row = (/** @type {[string, ComponentChildren]} */ [label, value]) =>
    h(Fragment, { key: label }, h("dt", {}, label), h("dd", {}, value));
  return h("dl", { class: "facts" }, rows.filter(([, value]) => value).map(row));
}

/**
 * Buttons of which one is chosen.
 * @template {string} Option
 * @param {string} label
 * @param {Option[]} choices
 * @param {Option} chosen
 * @param {(option: Option) => void} choose
 */
export function tabs(label, choices, chosen, choose) {
  const tab = (/** @type {Option} */ choice) =>
    button(choice, () => choose(choice), { key: choice, "aria-pressed": choice === chosen });
  return h("div", { class: "tabs", role: "group", "aria-label": label }, choices.map(tab));
}
