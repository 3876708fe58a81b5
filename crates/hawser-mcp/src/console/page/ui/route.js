// The page's address after its `#`: a view, and optionally `/` and that view's argument.

import { Store } from "./store.js";

function readRoute() {
  const [view = "", ...rest] = location.hash.slice(1).split("/");
  return { view, argument: rest.join("/") };
}

export const route = new Store(readRoute());
addEventListener("hashchange", () => (route.value = readRoute()));

/**
 * Goes to an address at once. The browser's own event comes later, and a click could come first.
 * @param {string} address Such as `networks/3`.
 * @param {{replace?: boolean}} [options] With `replace`, Back does not return to the present one.
 */
export function navigate(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", `#${address}`);
  route.value = readRoute();
}
