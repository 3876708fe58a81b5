// The Activity view: the journal of writes, newest first.

import { h } from "preact";

import { request } from "../api.js";
import { when } from "../format.js";
import { badge, emptyState } from "../ui/elements.js";
import { useNow, useRead } from "../ui/hooks.js";

/** @import { Write } from "./types.js" */

export function Activity() {
  /** @type {Write[]} */
  const writes = useRead(() => request("log", { limit: 100 }), useNow(1500)).value?.writes ?? [];
  if (writes.length === 0) return emptyState("Nothing has been written yet");
  const row = (/** @type {Write} */ { id, at, outcome, tool, ...rest }) =>
    h(
      "details",
      { key: id },
      h("summary", {}, h("time", {}, when(new Date(at))), badge(outcome), h("strong", {}, tool)),
      h("pre", {}, JSON.stringify(rest, null, 2)),
    );
  return h("div", { class: "sheet wide" }, h("div", { class: "writes" }, writes.map(row)));
}
