// A column of cards in which nothing moves under the pointer, or behind a dialog.

import { h } from "preact";
import { useRef } from "preact/hooks";

import { openDialogs } from "../ui/dialog.js";
import { button } from "../ui/elements.js";
import { useSteadyList } from "../ui/hooks.js";
import { slot } from "../ui/slot.js";
import { useStore } from "../ui/store.js";

/** @import { ComponentChildren } from "preact" */

/**
 * @typedef {object} Item
 * @property {string} key
 * @property {boolean} [isHeading]
 * @property {(isGone: boolean) => ComponentChildren} draw `isGone` says that it stays only to keep
 *   the others in place.
 */

/**
 * `items` under a heading, or nothing if there are none.
 * @param {string} title
 * @param {Item[]} items
 * @returns {Item[]}
 */
export function titled(title, items) {
  return items.length > 0
    ? [{ key: title, isHeading: true, draw: () => h("h2", {}, title) }, ...items]
    : [];
}

/** @param {{items: Item[], empty?: ComponentChildren}} props */
export function Cards({ items, empty }) {
  const column = useRef(/** @type {HTMLDivElement | null} */ (null));
  const hasDialog = useStore(openDialogs).length > 0;
  const list = useSteadyList(items, (item) => item.key, hasDialog);
  const shown = new Set(list.rows.map((item) => item.key));
  const hasNew = items.some((item) => !item.isHeading && !shown.has(item.key));
  const showNew = () => {
    list.catchUp();
    column.current?.focus();
  };
  const card = (/** @type {Item} */ item) => slot(item.key, item.draw(list.isGone(item)));
  return h(
    "div",
    { class: "cards", ref: column, tabindex: -1, ...list.listeners },
    h(
      "div",
      { class: "news", role: "status" },
      hasNew && button("Show what is new", showNew, { class: "primary" }),
    ),
    list.rows.length > 0 ? list.rows.map(card) : empty,
  );
}
