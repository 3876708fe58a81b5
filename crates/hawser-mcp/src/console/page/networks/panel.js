// The panel beside the graph: the search, and below it the network or what is chosen in it.

import { h } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { counted } from "../format.js";
import { channelAt, nodeNamed } from "../picture.js";
import { openDialogs } from "../ui/dialog.js";
import { section, tabs } from "../ui/elements.js";
import { withValue } from "../ui/fields.js";
import { Chain } from "./panels/chain.js";
import { ChannelPanel } from "./panels/channel.js";
import { Manage } from "./panels/manage.js";
import { NodePanel } from "./panels/node.js";
import { Overview } from "./panels/overview.js";
import { nodeRows } from "./panels/rows.js";
import { Simulate } from "./panels/simulate.js";

/** @import { Choice, NetworkNode, Picture } from "../types.js" */

/** @typedef {{picture: Picture, choice: Choice, choose: (choice: Choice) => void}} PanelProps */

const PAGES = { Overview, Chain, Simulate, Manage };
/** A shorter search is not taken for the start of a key. */
const SHORTEST_KEY = 6;

/** @param {PanelProps} props */
export function Panel({ picture, choice, choose: chooseInGraph }) {
  const [page, setPage] = useState(/** @type {keyof PAGES} */ ("Overview"));
  const [search, setSearch] = useState("");
  const field = useSearchKeys(() => setSearch(""));
  const choose = (/** @type {Choice} */ next) => {
    setSearch("");
    chooseInGraph(next);
  };
  const props = { picture, choice, choose };
  const found = search.trim() ? findNodes(picture, search.trim().toLowerCase()) : undefined;
  const node = nodeNamed(picture, choice.node);
  const channel = channelAt(picture, choice.channel);
  useEffect(() => setSearch(""), [choice]);

  let content;
  if (found) content = section(`${counted(found.length, "node")} found`, nodeRows(props, found));
  else if (node) content = h(NodePanel, { key: node.name, ...props, node });
  else if (channel) content = h(ChannelPanel, { key: channel.point, ...props, channel });
  const pages = /** @type {(keyof PAGES)[]} */ (Object.keys(PAGES));
  const body = useKeptFocus(node?.name ?? channel?.point);

  const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || !found?.[0]) return;
    event.preventDefault();
    choose({ node: found[0].name });
    body.current?.focus();
  };
  return h(
    "aside",
    {},
    h("input", {
      ref: field,
      type: "search",
      placeholder: "Find a node",
      "aria-label": "Find a node",
      value: search,
      onInput: withValue(setSearch),
      onKeyDown,
    }),
    !content && tabs("About the network", pages, page, setPage),
    h("div", { class: "panel", ref: body, tabIndex: -1 }, content ?? h(PAGES[page], props)),
  );
}

/**
 * The nodes whose name, implementation or key matches, with the nearest names first.
 * @param {Picture} picture
 * @param {string} search In lower case.
 */
function findNodes({ nodes }, search) {
  const rank = (/** @type {NetworkNode} */ { name, implementation, pubkey }) =>
    [
      name.toLowerCase() === search,
      name.toLowerCase().startsWith(search),
      name.toLowerCase().includes(search),
      implementation.toLowerCase() === search,
      search.length >= SHORTEST_KEY && pubkey?.startsWith(search),
    ].indexOf(true);
  return nodes.filter((node) => rank(node) >= 0).sort((one, other) => rank(one) - rank(other));
}

/**
 * `/` starts a new search, and `Esc` ends it. It gives the reference for the search's field.
 * @param {() => void} clear
 */
function useSearchKeys(clear) {
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  useEffect(() => {
    const onKey = (/** @type {KeyboardEvent} */ event) => {
      if (!["/", "Escape"].includes(event.key) || openDialogs.value.length > 0) return;
      clear();
      if (event.key === "Escape") return;
      event.preventDefault();
      field.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return field;
}

/**
 * Starts the panel at its top when it turns to another subject, and has it take the focus from a
 * button in it that goes. It gives the reference for the panel.
 * @param {string | undefined} subject
 */
function useKeptFocus(subject) {
  const panel = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => panel.current?.scrollTo(0, 0), [subject]);
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (panel.current);
    /** @type {Element | undefined} */
    let focused;
    element.addEventListener(
      "focusin",
      ({ target }) => (focused = /** @type {Element} */ (target)),
    );
    const observer = new MutationObserver(() => {
      const hasGone = focused && (!focused.isConnected || focused.closest("[inert]"));
      const isLost = document.activeElement === document.body || document.activeElement === focused;
      if (hasGone && isLost) element.focus({ preventScroll: true });
    });
    // The whole page is observed, since the button may go while its dialog still has the focus.
    observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ["inert"] });
    return () => observer.disconnect();
  }, []);
  return panel;
}
