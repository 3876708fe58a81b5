// One network: its toolbar, its graph, and the panel for what is chosen in that.

import { Fragment, h } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { call } from "../api.js";
import { Graph } from "../graph/graph.js";
import { openDialogs } from "../ui/dialog.js";
import { button, emptyState } from "../ui/elements.js";
import { useRead } from "../ui/hooks.js";
import { Problem } from "../ui/problem.js";
import { useStore } from "../ui/store.js";
import { reportFailure } from "../ui/toast.js";
import { openChannel } from "./forms/channels.js";
import { deleteNetwork } from "./forms/manage.js";
import { changes, readNetworks, shownPicture } from "./lab.js";
import { Panel } from "./panel.js";
import { Toolbar } from "./toolbar.js";

/** @import { Choice, ListedNetwork, Picture, Point } from "../types.js" */

/** Up to this many nodes, the first move fixes every node's place, so that none shifts later. */
const MAX_NODES_PLACED_TOGETHER = 300;
/** A network that takes this long to read is busy with someone's call. */
const BUSY_AFTER_MS = 2000;

/** @param {{listed: ListedNetwork}} props */
export function Network({ listed }) {
  const { id: networkId, name, errorMsg } = listed;
  const [isBusy, setBusy] = useState(false);
  /** @type {() => Promise<Picture>} */
  const read = () => {
    const timer = setTimeout(() => setBusy(true), BUSY_AFTER_MS);
    return call("show_network", { networkId, format: "data" }).finally(() => {
      clearTimeout(timer);
      setBusy(false);
    });
  };
  const { value: picture, error, refresh } = useRead(read, useStore(changes));
  useLayoutEffect(() => {
    shownPicture.value = picture;
    return () => void (shownPicture.value = undefined);
  }, [picture]);

  // A deleted network, a stopped lab and a lost connection are reported elsewhere.
  const isBroken =
    error && !error.details.isStopped && !["NOT_FOUND", "DISCONNECTED"].includes(error.code);
  if (errorMsg || isBroken) {
    return emptyState(
      `Network ${networkId} cannot be shown`,
      h(Problem, { error: errorMsg ?? error }),
      h(
        "div",
        { class: "buttons" },
        button("Try again", () => readNetworks().then(refresh)),
        button("Delete network", () => deleteNetwork({ networkId, name }), { class: "wary" }),
      ),
    );
  }
  if (!picture) {
    const reason = "A network that is busy with a long call is shown when that ends.";
    return h(
      "div",
      { class: "loading" },
      emptyState(`Reading network ${networkId}…`, h("p", {}, reason)),
    );
  }
  return h(Stage, { picture, isBusy });
}

/** @param {{picture: Picture, isBusy: boolean}} props */
function Stage({ picture, isBusy }) {
  const [choice, setChoice] = useState(/** @type {Choice} */ ({}));
  const latest = useRef(picture);
  latest.current = picture;
  const graph = useMemo(() => {
    const editor = {
      move: (/** @type {string} */ name, /** @type {Point} */ place) =>
        savePlace(latest.current, name, place),
      link: (/** @type {string} */ from, /** @type {string} */ to) =>
        openChannel(latest.current, { from, to }),
    };
    return new Graph(setChoice, { ownsWheel: true, editor });
  }, []);
  const canvas = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => canvas.current?.append(graph.element), []);
  useLayoutEffect(() => graph.show(picture), [picture]);
  useLayoutEffect(() => graph.choose(choice), [choice]);

  /** A choice from a list, which may be out of view in the graph. */
  const choose = (/** @type {Choice} */ next) => {
    setChoice(next);
    graph.choose(next);
    graph.revealChoice();
  };
  useEffect(() => {
    const onKey = (/** @type {KeyboardEvent} */ { key }) => {
      if (key !== "Escape" || openDialogs.value.length > 0) return;
      setChoice({});
      graph.fit();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  return h(
    Fragment,
    {},
    h(Toolbar, { picture, choice, isBusy }),
    h(
      "div",
      { class: "stage", "data-network": picture.networkId },
      h("div", { class: "canvas", ref: canvas }),
      h(Panel, { picture, choice, choose }),
    ),
  );
}

/**
 * @param {Picture} picture
 * @param {string} name
 * @param {Point} place
 */
function savePlace({ networkId, nodes }, name, place) {
  const others = nodes.filter((node) => node.name !== name && node.record && !node.isPlaced);
  const placed = [{ name, ...place }, ...(nodes.length > MAX_NODES_PLACED_TOGETHER ? [] : others)];
  const places = placed.map(({ name, x, y }) => ({ nodeName: name, x, y }));
  call("place_nodes", { networkId, places }).catch(reportFailure);
}
