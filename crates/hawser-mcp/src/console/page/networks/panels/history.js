// What has happened at a node: its events, and its log as it is written.

import { h } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { call } from "../../api.js";
import { plainWord, shortenHashes, when } from "../../format.js";
import { isBuiltIn } from "../../picture.js";
import { CopyButton } from "../../ui/copy.js";
import { button, muted, note } from "../../ui/elements.js";
import { useNow, useRead, useSteadyList } from "../../ui/hooks.js";
import { Problem } from "../../ui/problem.js";

/** @import { NetworkNode, NodeEvent, Picture } from "../../types.js" */
/** @import { NodeProps } from "./node.js" */

const LOG_POLL_MS = 1000;
/** A reader who is within this many pixels of the log's end follows it. */
const END_MARGIN = 24;

/**
 * @param {object} props
 * @param {Picture} props.picture
 * @param {NetworkNode[]} props.nodes
 * @param {string} [props.about] Shows only the events whose text has this.
 */
export function Events({ picture, nodes, about = "" }) {
  const readOne = async (/** @type {NetworkNode} */ { name }) => {
    /** @type {{events?: NodeEvent[]}} */
    const { events = [] } = await call("get_node_events", {
      networkId: picture.networkId,
      nodeName: name,
    });
    return events.filter(({ text }) => text.includes(about)).map((it) => ({ ...it, node: name }));
  };
  const read = async () =>
    (await Promise.all(nodes.filter(isBuiltIn).map(readOne)))
      .flat()
      .sort((one, other) => other.height - one.height);
  const { value, error } = useRead(read, picture);
  const keyOf = (/** @type {NodeEvent & {node: string}} */ it) => `${it.node} ${it.number}`;
  const { rows, newCount, catchUp, listeners } = useSteadyList(value ?? [], keyOf);
  const items = rows.map((event) =>
    h(
      "li",
      { key: keyOf(event) },
      h("strong", {}, nodes.length > 1 && `${event.node}: `, plainWord(event.kind)),
      h("time", { class: "muted" }, `${when(new Date(event.time * 1000))} · block ${event.height}`),
      h("p", { class: "muted", title: event.text }, shortenHashes(event.text)),
    ),
  );
  return h(
    "section",
    listeners,
    h("h3", {}, "Events"),
    newCount > 0 && button("Show newer", catchUp, { class: "quiet newer" }),
    error && h(Problem, { error }),
    value?.length === 0 && note("None."),
    h("ol", { class: "events" }, items),
  );
}

/**
 * The end of a node's log. It stands still once the reader scrolls back.
 * @param {NodeProps} props
 */
export function Log({ picture: { networkId }, node }) {
  const [isFollowing, setFollowing] = useState(true);
  /** @type {() => Promise<{log?: string[]}>} */
  const read = () => call("get_node_events", { networkId, nodeName: node.name, log: true });
  const now = useNow(LOG_POLL_MS);
  const { value, error } = useRead(read, isFollowing && now);
  const text = useRef("");
  if (isFollowing) text.current = (value?.log ?? []).toReversed().join("\n");

  const view = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (isFollowing) view.current?.scrollTo(0, view.current.scrollHeight);
  }, [isFollowing, text.current]);
  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = view.current ?? {};
    setFollowing(scrollHeight - scrollTop - clientHeight < END_MARGIN);
  };
  const attributes = {
    ref: view,
    class: "log",
    tabIndex: 0,
    role: "region",
    "aria-label": `${node.name}'s log`,
  };
  return h(
    "section",
    { class: "spaced" },
    error && h(Problem, { error }),
    h("pre", { ...attributes, onScroll }, text.current || (value && "Nothing has been logged.")),
    h(
      "div",
      { class: "copyable" },
      h("p", { class: "grow" }, muted(isFollowing ? "Following" : "Paused")),
      !isFollowing && button("Follow", () => setFollowing(true), { class: "quiet" }),
      h(CopyButton, { label: "log", text: text.current }),
    ),
  );
}
