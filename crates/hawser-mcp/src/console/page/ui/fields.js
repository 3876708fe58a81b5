// A form's fields, and reading them. A field's name is that of the argument that it fills.

import { h } from "preact";

import { grouped, parseWhole } from "../format.js";

/** @import { ComponentChildren } from "preact" */

/** @typedef {Record<string, any>} Values Text, numbers, `true` and files. An empty field is left out. */
/** @typedef {string | {value: string, label: string, disabled?: boolean}} Option */
/** @typedef {Record<string, unknown>} Attributes */

/**
 * @param {string} label
 * @param {string} name
 * @param {Attributes} [attributes]
 */
export function textField(label, name, attributes = {}) {
  const usual = { name, required: true, autocomplete: "off", spellcheck: false };
  return labelled(label, h("input", { ...usual, ...attributes }));
}

/**
 * A whole number, which may be typed in any way that the page prints one.
 * @param {string} label
 * @param {string} name
 * @param {number} [initial] Without one, the field may stay empty.
 * @param {Attributes} [attributes]
 */
export function numberField(label, name, initial, attributes = {}) {
  const filled = initial === undefined ? { required: false } : { defaultValue: grouped(initial) };
  return textField(label, name, {
    inputMode: "numeric",
    "data-whole": true,
    ...filled,
    ...attributes,
  });
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Option[]} options
 * @param {string} [initial]
 * @param {Attributes} [attributes]
 */
export function selectField(label, name, options, initial, attributes = {}) {
  const option = (/** @type {Option} */ given) => {
    const { value, label, disabled } =
      typeof given === "string" ? { value: given, label: given, disabled: false } : given;
    return h("option", { key: value, value, disabled, defaultSelected: value === initial }, label);
  };
  return labelled(label, h("select", { name, ...attributes }, options.map(option)));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Attributes} [attributes]
 */
export function checkField(label, name, attributes = {}) {
  const box = h("input", { type: "checkbox", name, ...attributes });
  return h("label", { class: "check" }, box, h("span", {}, label));
}

/** @param {...ComponentChildren} fields */
export const sideBySide = (...fields) => h("div", { class: "pair" }, ...fields);

/**
 * A listener that hands on a field's value.
 * @param {(value: string) => void} use
 */
export const withValue = (use) => (/** @type {{currentTarget: {value: string}}} */ event) =>
  use(event.currentTarget.value);

/**
 * @param {string} label
 * @param {ComponentChildren} control
 */
function labelled(label, control) {
  return h("label", {}, h("span", {}, label), control);
}

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  /** @type {NodeListOf<HTMLInputElement>} Selects too, which have all that is read here. */
  const fields = form.querySelectorAll("label > [name]");
  const labelOf = (/** @type {Element} */ field) =>
    field.parentElement?.querySelector("span")?.textContent ?? "";
  return [...fields].map((field) => ({ field, label: labelOf(field) }));
}

/**
 * Each field's label, by its name.
 * @param {HTMLFormElement} form
 */
export function labelsOf(form) {
  return Object.fromEntries(fieldsOf(form).map(({ field, label }) => [field.name, label]));
}

/**
 * Throws if a number cannot be read, and focuses its field.
 * @param {HTMLFormElement} form
 */
export function readFields(form) {
  /** @type {Values} */
  const values = {};
  for (const { field, label } of fieldsOf(form)) {
    const text = field.value.trim();
    if (field.type === "checkbox") values[field.name] = field.checked || undefined;
    else if (field.type === "file") values[field.name] = field.files?.[0];
    else if (text && "whole" in field.dataset) values[field.name] = wholeIn(field, label);
    else if (text) values[field.name] = text;
  }
  return values;
}

/**
 * @param {HTMLInputElement} field
 * @param {string} label
 */
function wholeIn(field, label) {
  const number = parseWhole(field.value);
  if (number !== undefined) return number;
  field.focus();
  throw new Error(
    `“${label}” takes a whole number, such as 10000, 10,000 or 10k. “${field.value.trim()}” is not clearly one.`,
  );
}
