// A part of a column that stays where it is while the pointer is in it.

import { h } from "preact";

/** @import { ComponentChildren } from "preact" */

/**
 * While the pointer is in it, the slots above it keep their heights, whatever happens in them.
 * @param {string} key
 * @param {ComponentChildren} content
 */
export function slot(key, content) {
  const listeners = { onPointerEnter: fixHeightsAbove, onPointerLeave: freeHeightsAbove };
  return h("div", { key, class: "slot", ...listeners }, content);
}

/** @param {PointerEvent} event */
function slotsAbove({ currentTarget }) {
  const own = /** @type {HTMLElement} */ (currentTarget);
  const all = /** @type {HTMLElement[]} */ ([...(own.parentElement?.children ?? [])]);
  return all.slice(0, all.indexOf(own)).filter((it) => it.matches(".slot"));
}

/** @param {PointerEvent} event */
function fixHeightsAbove(event) {
  const sizes = slotsAbove(event).map((it) => ({ it, box: it.getBoundingClientRect() }));
  for (const { it, box } of sizes) it.style.height = `${box.height}px`;
}

/** @param {PointerEvent} event */
function freeHeightsAbove({ currentTarget }) {
  const all = /** @type {HTMLElement} */ (currentTarget).parentElement?.children ?? [];
  for (const it of /** @type {Iterable<HTMLElement>} */ (all)) it.style.height = "";
}
