// The network as a whole, and its snapshots.

import { Fragment, h } from "preact";

import { listAll } from "../../api.js";
import { grouped, when } from "../../format.js";
import { download } from "../../ui/copy.js";
import { button, buttons, muted, note } from "../../ui/elements.js";
import { useRead, useSteadyList } from "../../ui/hooks.js";
import { Problem } from "../../ui/problem.js";
import { ActionButton } from "../../ui/toast.js";
import { toolButton } from "../actions.js";
import {
  deleteNetwork,
  deleteSnapshot,
  exportNetwork,
  forkNetwork,
  renameNetwork,
  restoreSnapshot,
  saveSnapshot,
} from "../forms/manage.js";

/** @import { Picture } from "../../types.js" */
/** @import { Task } from "../../ui/task.js" */
/** @import { PanelProps } from "../panel.js" */

/** @typedef {{snapshot: string, savedAt: number, height?: number}} Snapshot */

/** @param {PanelProps} props */
export function Manage({ picture }) {
  const { networkId } = picture;
  const saveSvg = async (/** @type {Task} */ task) => {
    const { svg } = await task.call("show_network", { networkId, format: "svg" });
    download(`network-${networkId}.svg`, new Blob([svg], { type: "image/svg+xml" }));
  };
  return h(
    Fragment,
    {},
    h(
      "section",
      {},
      buttons(
        button("Rename", () => renameNetwork(picture)),
        button("Fork", () => forkNetwork(picture)),
        button("Export", () => exportNetwork(picture)),
        h(ActionButton, { label: "Save SVG", work: saveSvg }),
        picture.nodes.some((node) => node.isPlaced) &&
          toolButton(picture, "Reset layout", "place_nodes", { reset: true }),
        button("Delete network", () => deleteNetwork(picture), { class: "wary" }),
      ),
    ),
    h(Snapshots, { picture }),
  );
}

/** @param {{picture: Picture}} props */
function Snapshots({ picture }) {
  /** @type {() => Promise<Snapshot[]>} */
  const read = () => listAll("list_snapshots", "snapshots", { networkId: picture.networkId });
  const { value, error } = useRead(read, picture);
  const { rows, isGone, listeners } = useSteadyList(
    (value ?? []).toReversed(),
    (it) => it.snapshot,
  );
  const line = (/** @type {Snapshot} */ saved) => {
    const { snapshot, savedAt, height } = saved;
    const action = (/** @type {string} */ verb, /** @type {typeof restoreSnapshot} */ open) =>
      button(verb, () => open(picture, snapshot), { "aria-label": `${verb} ${snapshot}` });
    const block = height === undefined ? "" : `block ${grouped(height)} · `;
    return h(
      "li",
      { key: snapshot, inert: isGone(saved) },
      h(
        "p",
        { class: "grow" },
        h("strong", {}, snapshot),
        h("br", {}),
        muted(block + when(new Date(savedAt * 1000))),
      ),
      buttons(
        action("Restore", restoreSnapshot),
        action("Fork", forkNetwork),
        action("Delete", deleteSnapshot),
      ),
    );
  };
  return h(
    "section",
    { class: "spaced" },
    h("h3", {}, "Snapshots"),
    buttons(button("Save a snapshot", () => saveSnapshot(picture))),
    error && h(Problem, { error }),
    value?.length === 0 && note("A snapshot keeps the whole network as it is now, to go back to."),
    h("ul", { class: "conditions", ...listeners }, rows.map(line)),
  );
}
