// The Networks view. It decides which network is shown, and says so when there is none.

import { Fragment, h } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { openDialogs } from "../ui/dialog.js";
import { button, buttons, emptyState } from "../ui/elements.js";
import { withValue } from "../ui/fields.js";
import { Problem } from "../ui/problem.js";
import { navigate } from "../ui/route.js";
import { useStore } from "../ui/store.js";
import { ActionButton, toast } from "../ui/toast.js";
import { createNetwork, importNetwork } from "./forms/new-network.js";
import { deletedHere, follow, lab, startLab } from "./lab.js";
import { Network } from "./network.js";

/** @import { ListedNetwork } from "../types.js" */

/** @param {{argument: string}} props The argument is the id of the network to show. */
export function Networks({ argument }) {
  useEffect(follow, []);
  const { networks, error, isStopped } = useStore(lab);
  const shown = useShownNetwork(networks, Number(argument) || undefined);
  const title = h("h1", { class: "unseen-label" }, "Networks");
  if (!shown || !networks) return h(Fragment, {}, title, noNetwork(networks, isStopped, error));

  const option = (/** @type {ListedNetwork} */ { id, name }) =>
    h("option", { key: id, value: id }, `${id} · ${name || "unreadable"}`);
  const onChange = withValue((id) => navigate(`networks/${id}`));
  const chooser = h(
    "div",
    { class: "chooser" },
    h("select", { "aria-label": "Network", value: shown.id, onChange }, networks.map(option)),
    button("New", createNetwork),
    button("Import", importNetwork),
  );
  // Whoever works in a network means that one, whatever an agent starts next.
  const pin = () => argument || navigate(`networks/${shown.id}`, { replace: true });
  return h(
    "div",
    { class: "networks", onPointerDown: pin, onFocusIn: pin },
    title,
    chooser,
    h(Network, { key: shown.id, listed: shown }),
  );
}

/**
 * The network that the address names, or else the newest that runs. It says when one has gone, so
 * that the next is not taken for it.
 * @param {ListedNetwork[] | undefined} networks
 * @param {number | undefined} pinned
 */
function useShownNetwork(networks, pinned) {
  const last = useRef(/** @type {ListedNetwork | undefined} */ (undefined));
  const hasDialog = useStore(openDialogs).length > 0;
  const before = last.current;
  const wanted = pinned ?? before?.id;
  const isGone = Boolean(networks && wanted && !networks.some(({ id }) => id === wanted));
  useEffect(() => {
    if (!isGone || hasDialog || !wanted) return;
    const name = before?.id === wanted ? before.name : undefined;
    const news = name
      ? `Network ${wanted}, ${name}, was deleted.`
      : `There is no network ${wanted}.`;
    if (!deletedHere.has(wanted)) toast(news, "wary");
    if (pinned) navigate("networks", { replace: true });
  }, [isGone, hasDialog, wanted]);
  if (!networks) return undefined;

  // Nothing changes places behind a dialog.
  if (hasDialog && (isGone || !pinned)) return before;
  const followed = networks.findLast(({ id, status }) => status === "Started" || id === before?.id);
  last.current = networks.find(({ id }) => id === pinned) ?? followed ?? networks.at(-1);
  return last.current;
}

/**
 * @param {ListedNetwork[] | undefined} networks
 * @param {boolean | undefined} isStopped
 * @param {unknown} error
 */
function noNetwork(networks, isStopped, error) {
  const read = (/** @type {string} */ label) =>
    h(ActionButton, { label, work: startLab, attributes: { class: "primary" } });
  if (error) return emptyState("The lab cannot be read", h(Problem, { error }), read("Try again"));
  if (isStopped) {
    const advice = "Its networks are saved, and resume at the next call from anyone.";
    return emptyState("The lab is stopped", h("p", {}, advice), read("Start the lab"));
  }
  if (!networks) return emptyState("Reading the lab…");
  return emptyState(
    "No network yet",
    h("p", {}, "Make one here, or ask your agent and watch it appear:"),
    h("blockquote", {}, "Build a network where alice pays carol 10,000 sats through bob."),
    buttons(
      button("New network", createNetwork, { class: "primary" }),
      button("Import", importNetwork),
    ),
  );
}
