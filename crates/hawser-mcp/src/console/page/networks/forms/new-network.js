// The forms that make a network: from nothing, or from a file.

import { h } from "preact";
import { useState } from "preact/hooks";

import { call, importFile } from "../../api.js";
import { counted } from "../../format.js";
import { Dialog, Form, openDialog } from "../../ui/dialog.js";
import { note } from "../../ui/elements.js";
import {
  checkField,
  numberField,
  selectField,
  sideBySide,
  textField,
  withValue,
} from "../../ui/fields.js";
import { plainMessage } from "../../ui/problem.js";
import { navigate } from "../../ui/route.js";
import { cancellation, isCancellation } from "../../ui/task.js";
import { deletedHere, readNetworks } from "../lab.js";
import { TITLES, useImplementations } from "./implementations.js";

/** @import { Values } from "../../ui/fields.js" */
/** @import { Task } from "../../ui/task.js" */

const SHAPES = [
  { value: "line", label: "In a line" },
  { value: "ring", label: "In a ring" },
  { value: "star", label: "In a star" },
  { value: "scale-free", label: "Scale-free" },
  { value: "", label: "None" },
];
const LIGHTNING_DAEMONS = ["LND", "c-lightning", "eclair", "litd"];

export const createNetwork = () => openDialog(h(NewNetwork, {}));
export const importNetwork = () => openDialog(h(ImportNetwork, {}));

/**
 * Shows a network, once the list has it.
 * @param {number} id
 */
export async function goToNetwork(id) {
  await readNetworks();
  navigate(`networks/${id}`);
}

function NewNetwork() {
  const [shape, setShape] = useState("line");
  const { runnable } = useImplementations();
  const daemons = LIGHTNING_DAEMONS.filter((name) => runnable[name]);
  const about = shape
    ? "Channels of 1,000,000 sats are opened between the built-in nodes, with half on each side."
    : "No channel is opened.";
  return h(
    Form,
    { title: "New network", verb: "Create and start", work: build },
    textField("Name", "name", { defaultValue: "playground" }),
    sideBySide(
      numberField("Built-in nodes", "ldk", 3),
      selectField("Channels", "shape", SHAPES, "line", { onChange: withValue(setShape) }),
    ),
    note(about),
    daemons.length > 0 &&
      sideBySide(
        daemons.map((name) =>
          numberField(`${TITLES[name]} nodes`, name, undefined, { placeholder: "0" }),
        ),
      ),
  );
}

/**
 * Makes the whole network, or none of it.
 * @param {Values} values The rest are the counts of nodes, by implementation.
 * @param {Task} task
 */
async function build({ name, shape, ...counts }, task) {
  if (shape && counts.ldk < 2)
    throw new Error("Channels need two built-in nodes or more. With fewer, choose “None”.");
  const groups = Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([implementation, count]) => ({ implementation, count }));
  const scenario = { version: 1, name, shape: { kind: shape, nodes: counts.ldk } };
  const { network } = shape
    ? await task.call("run_scenario", { yaml: JSON.stringify(scenario), keep: true })
    : await task.call("create_network", {
        name,
        nodes: [...groups, { implementation: "bitcoind" }],
      });
  const networkId = network.id;
  try {
    if (shape) await addDaemons(networkId, groups, task);
    else await task.call("start_network", { networkId });
    // A call may end before its cancellation reaches it.
    if (task.isCancelled) throw cancellation();
  } catch (error) {
    deletedHere.add(networkId);
    await call("delete_network", { networkId });
    throw isCancellation(error)
      ? cancellation("It was cancelled, and no network was made.")
      : error;
  }
  await goToNetwork(networkId);
}

/**
 * A shape is made of built-in nodes, so the others join it afterwards.
 * @param {number} networkId
 * @param {{implementation: string, count: number}[]} groups
 * @param {Task} task
 */
async function addDaemons(networkId, groups, task) {
  for (const { implementation, count } of groups.filter((it) => it.implementation !== "ldk"))
    for (let added = 0; added < count; added++)
      await task.call("add_node", { networkId, implementation });
}

function ImportNetwork() {
  const [fileName, setFileName] = useState("");
  const isJson = /\.json$/i.test(fileName);
  return h(
    Form,
    { title: "Import a network", verb: "Import", work: importAndReport },
    textField("File", "file", { type: "file", onChange: withValue(setFileName) }),
    note(
      "A zip of Hawser's or Polar's, LND's describegraph output, a SimLN file, or Polar's networks.json.",
    ),
    isJson
      ? textField("Which network, if the file has several", "network", { required: false })
      : checkField("Rebuild a Polar zip on built-in nodes, with new keys", "rebuild"),
  );
}

/**
 * @param {Values} values
 * @param {Task} task
 */
async function importAndReport({ file, ...args }, task) {
  const result = await task.follow((id) => importFile(file, args, id));
  await goToNetwork(result.network.id);
  /** @type {{versions?: {message: string}[], adjustments?: {message: string, count: number}[], leftOut?: string[]}} */
  const { versions = [], adjustments = [], leftOut = [] } = result;
  const differences = [
    ...versions.map((it) => it.message),
    ...adjustments.map((it) => `${it.message} (${counted(it.count, "case")})`),
    ...leftOut.map((part) => `Left out: ${part}`),
    ...(result.custom
      ? ["Its custom images and commands were dropped, since they would run here."]
      : []),
  ];
  if (differences.length === 0) return result;
  const list = h(
    "ul",
    {},
    differences.map((text) => h("li", {}, plainMessage(text))),
  );
  openDialog(
    h(Dialog, { title: "How the network differs from the file", subject: file.name }, list),
  );
}
