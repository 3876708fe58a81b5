// The Swaps view.

import { h } from "preact";

import { emptyState } from "../ui/elements.js";

export function Swaps() {
  return emptyState("Swaps are listed in the terminal", h("code", {}, "hawser swaps"));
}
