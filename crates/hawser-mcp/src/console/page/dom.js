// Builds elements. Every string becomes a text node, so nobody's words can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/** Control and bidirectional characters, which could reorder or hide part of a line. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Writes each control character as its `\uXXXX` escape.
 * @param {string} text
 */
export function escapeControls(text) {
  return text.replace(
    CONTROL_CHARACTERS,
    (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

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
 * Saves where the focus is, and gives a function that restores it if it has been lost: to the
 * element with the same `data-key`, or failing that, to an ancestor that has a key.
 * @param {ParentNode} scope Where to look for that element.
 */
export function saveFocus(scope) {
  /** @type {Element[]} */
  const keyed = [];
  for (let at = document.activeElement; at; at = at.parentElement)
    if (at.hasAttribute("data-key")) keyed.push(at);
  const successorOf = (/** @type {Element} */ old) =>
    old.isConnected
      ? old
      : scope.querySelector(`[data-key="${CSS.escape(old.getAttribute("data-key") ?? "")}"]`);
  return () => {
    if (document.activeElement !== document.body) return;
    const successor = keyed.map(successorOf).find(Boolean);
    if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  };
}

/**
 * Replaces only those children that differ, so that a selection or a click is not lost. A child
 * that stays keeps its old listeners, so whatever they act on must show in its markup.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const restoreFocus = saveFocus(parent);
  const before = [...parent.childNodes];
  const after = nodesOf(children);
  after.forEach((child, index) => {
    const old = before[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  before.slice(after.length).forEach((old) => old.remove());
  restoreFocus();
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => void} onclick
 * @param {Attributes} [attributes]
 */
export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", "data-key": label, onclick, ...attributes }, label);
}

/**
 * What a view shows when it has nothing to show.
 * @param {string} title
 * @param {...(Child | Child[])} advice
 */
export function emptyState(title, ...advice) {
  return html("div", { class: "empty" }, html("h2", {}, title), ...advice);
}

/**
 * A word in the colour of what it means.
 * @param {string} word
 */
export function badge(word) {
  const plain = word.toLowerCase().replaceAll("_", " ");
  return html("span", { class: "badge", "data-word": plain }, plain);
}

/**
 * Labels and their values. A row without a value is left out.
 * @param {[string, Child][]} rows
 */
export function facts(rows) {
  const row = (/** @type {[string, Child]} */ [label, value]) =>
    value ? [html("dt", {}, label), html("dd", {}, value)] : [];
  return html("dl", { class: "facts" }, rows.flatMap(row));
}
