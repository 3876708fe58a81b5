// The page's frame: its views, the count of what waits, and the state of the connection.

import { Fragment, h, render } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { request } from "./api.js";
import { Networks } from "./networks/networks.js";
import { Activity } from "./trading/activity.js";
import { Approvals } from "./trading/approvals.js";
import { useCounts } from "./trading/counts.js";
import { Swaps } from "./trading/swaps.js";
import { Dialogs } from "./ui/dialog.js";
import { useNow, useRead } from "./ui/hooks.js";
import { route } from "./ui/route.js";
import { useStore } from "./ui/store.js";
import { ThemeSwitch } from "./ui/theme.js";
import { Toasts } from "./ui/toast.js";

const PING_MS = 1500;
/** A console that is suspended or overloaded takes connections, and answers none. */
const PING_TIMEOUT_MS = 6000;

const VIEWS = {
  networks: { label: "Networks", View: Networks },
  swaps: { label: "Swaps", View: Swaps },
  approvals: { label: "Approvals", View: Approvals },
  activity: { label: "Activity", View: Activity },
};

function Page() {
  const { view, argument } = useStore(route);
  const name = Object.hasOwn(VIEWS, view) ? /** @type {keyof VIEWS} */ (view) : "networks";
  const isDisconnected = useIsDisconnected();
  /** @type {Record<string, number>} How many things in each view wait for the user. */
  const counts = useCounts();
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  useEffect(() => {
    document.title = total > 0 ? `(${total}) Hawser` : "Hawser";
  }, [total]);

  // Each tab leads back to where the user left it.
  const addresses = useRef(new Map()).current.set(name, argument ? `${name}/${argument}` : name);
  const tabs = Object.entries(VIEWS).map(([id, { label }]) =>
    h(
      "a",
      { href: `#${addresses.get(id) ?? id}`, "aria-current": id === name ? "page" : undefined },
      label,
      Boolean(counts[id]) && h("span", { class: "count" }, counts[id]),
    ),
  );
  return h(
    Fragment,
    {},
    h(
      "header",
      { class: "top" },
      h(
        "span",
        { class: "brand" },
        h("img", { src: "icon.svg", alt: "" }),
        h("span", {}, "Hawser"),
      ),
      h("nav", {}, tabs),
      h(ThemeSwitch, {}),
    ),
    h("p", { class: "banner", role: "alert" }, isDisconnected && h(Disconnected, {})),
    h("main", { inert: isDisconnected }, h(VIEWS[name].View, { argument })),
    h(Dialogs, {}),
    h(Toasts, {}),
  );
}

function useIsDisconnected() {
  const ping = () => request("ping", {}, { timeoutMs: PING_TIMEOUT_MS });
  return useRead(ping, useNow(PING_MS)).error !== undefined;
}

function Disconnected() {
  return [
    "Disconnected: what you see may be out of date. If the console has ended, run ",
    h("code", {}, "hawser console"),
    " and open its new address.",
  ];
}

document.body.replaceChildren();
render(h(Page, {}), document.body);
