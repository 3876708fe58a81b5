// The forms that add, change and remove nodes.

import { h } from "preact";
import { useState } from "preact/hooks";

import { call } from "../../api.js";
import { counted } from "../../format.js";
import { channelsOf, isBuiltIn, isClosed } from "../../picture.js";
import { openDialog } from "../../ui/dialog.js";
import { note } from "../../ui/elements.js";
import { selectField, textField, withValue } from "../../ui/fields.js";
import { useRead } from "../../ui/hooks.js";
import { NetworkForm, openNetworkForm } from "../actions.js";
import { TITLES, useImplementations } from "./implementations.js";
import { nodeField } from "./pickers.js";

/** @import { NetworkNode, Picture } from "../../types.js" */

/** @param {Picture} network */
export const addNode = (network) => openDialog(h(AddNode, { network }));

/** @param {{network: Picture}} props */
function AddNode({ network }) {
  const { runnable, versions, isKnown, error } = useImplementations();
  const isDocker = network.launcher === "docker";
  const [chosen, setChosen] = useState(isDocker ? "LND docker" : "ldk embedded");
  const options = Object.entries(TITLES).flatMap(([name, title]) => {
    const launchers = (runnable[name] ?? []).filter((it) => (it === "docker") === isDocker);
    if (launchers.length === 0 && !isKnown) return [];
    if (launchers.length === 0)
      return { value: name, label: `${title} (cannot run here)`, disabled: true };
    return launchers.map((launcher) => ({
      value: `${name} ${launcher}`,
      label: launcher === "embedded" ? `${title}, built in` : title,
      disabled: false,
    }));
  });
  const [implementation = "", launcher] = chosen.split(" ");
  const images = (versions[implementation] ?? []).filter((it) => /^\d/.test(it));
  const isRealBitcoind = implementation === "bitcoind" && launcher === "process";
  return h(
    NetworkForm,
    {
      network,
      title: "Add a node",
      verb: "Add",
      ended: error?.message,
      work: ({ version = isRealBitcoind ? "installed" : undefined }, call) =>
        call("add_node", { implementation, version }),
    },
    selectField("Implementation", "kind", options, chosen, { onChange: withValue(setChosen) }),
    isDocker && selectField("Version", "version", [{ value: "", label: "The latest" }, ...images]),
    options.some((option) => option.disabled) &&
      !isDocker &&
      note("The others run once their programs are installed. hawser doctor shows what it finds."),
  );
}

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 * @param {(name: string) => void} onRenamed
 */
export function renameNode(network, node, onRenamed) {
  openNetworkForm(
    {
      network,
      node,
      title: `Rename ${node.name}`,
      verb: "Rename",
      async work({ newName }, call) {
        const result = await call("rename_node", { oldName: node.name, newName });
        onRenamed(newName);
        return result;
      },
    },
    textField("New name", "newName", { defaultValue: node.name }),
    !isBuiltIn(node) && note("If it runs, it restarts."),
  );
}

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export function removeNode(network, node) {
  const open = channelsOf(network, node.name).filter((channel) => !isClosed(channel));
  openNetworkForm(
    {
      network,
      node,
      title: `Remove ${node.name}?`,
      verb: "Remove",
      isDangerous: true,
      work: "remove_node",
    },
    h("p", {}, "Its keys and coins go with it. This cannot be undone."),
    open.length > 0 && note(`Its peers are left with ${counted(open.length, "inactive channel")}.`),
  );
}

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export function changeBackend(network, node) {
  const { name, record } = node;
  const isTap = node.kind === "tap";
  const backends = network.nodes.filter((it) =>
    isTap ? it.implementation === "LND" : it.kind === "bitcoin",
  );
  openNetworkForm(
    {
      network,
      node,
      title: `Change ${name}'s backend`,
      verb: "Change",
      work: ({ backend }, call) =>
        isTap
          ? call("set_tap_backend", { tapNodeName: name, lndNodeName: backend })
          : call("set_lightning_backend", { lightningNodeName: name, bitcoinNodeName: backend }),
    },
    nodeField("Backend", "backend", backends, record?.backendName ?? record?.lndName),
  );
}

/**
 * @param {Picture} network
 * @param {NetworkNode} node
 */
export const editCommand = (network, node) => openDialog(h(EditCommand, { network, node }));

/** @param {{network: Picture, node: NetworkNode}} props */
function EditCommand({ network, node }) {
  const usual = useRead(() =>
    call("get_default_node_command", { implementation: node.implementation }),
  );
  const defaultValue = node.record?.docker.command || usual.value?.command;
  const editor = h("textarea", { name: "command", rows: 10, spellcheck: false, defaultValue });
  return h(
    NetworkForm,
    {
      network,
      node,
      title: `${node.name}'s command`,
      verb: "Save",
      work: ({ command = "" }, call) =>
        call("update_node_command", { nodeName: node.name, command }),
    },
    h("label", {}, h("span", {}, "Program and flags"), editor),
    note("It holds from the node's next start. Empty means the default."),
  );
}
