// Builds the graph's elements. It draws each frame itself, and so does without Preact. Every string
// becomes a text node, so nobody's words can become markup.

import { escapeControls, plainWord } from "../format.js";

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * Sets attributes. A function becomes a listener, and a name that starts with `--` a CSS variable.
 * @param {HTMLElement | SVGElement} element
 * @param {Attributes} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/** @param {(Child | Child[])[]} children */
function nodesOf(children) {
  const present = children.flat().flatMap((child) => (child ? [child] : []));
  return present.map((it) => (typeof it === "string" ? new Text(escapeControls(it)) : it));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  set(element, attributes);
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  set(element, attributes);
  element.append(...nodesOf(children));
  return element;
}

/**
 * Replaces the children of `parent`, unless they are the same already.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const before = parent.childNodes;
  const after = nodesOf(children);
  const isSame = (/** @type {Node} */ child, /** @type {number} */ index) =>
    child.isEqualNode(before.item(index));
  if (after.length !== before.length || !after.every(isSame)) parent.replaceChildren(...after);
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => void} onclick
 * @param {Attributes} [attributes]
 */
export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * A word in the colour of what it means.
 * @param {string} word
 */
export function badge(word) {
  return html("span", { class: "badge", "data-word": plainWord(word) }, plainWord(word));
}
