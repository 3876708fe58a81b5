// Buttons and forms that belong to one network. Each calls the tool that an agent would use.

import { h } from "preact";
import { useState } from "preact/hooks";

import { nodeNamed } from "../picture.js";
import { Form, openDialog } from "../ui/dialog.js";
import { useStore } from "../ui/store.js";
import { ActionButton } from "../ui/toast.js";
import { lab, shownPicture } from "./lab.js";
import { explainIn } from "./remedies.js";

/** @import { ComponentChildren } from "preact" */
/** @import { FormProps } from "../ui/dialog.js" */
/** @import { Values } from "../ui/fields.js" */
/** @import { Outcome, Task } from "../ui/task.js" */
/** @import { NetworkNode, Picture } from "../types.js" */

/** @typedef {{networkId: number, name: string}} NamedNetwork */
/** @typedef {(tool: string, args?: object) => Promise<any>} CallInNetwork */

/**
 * @typedef {object} NetworkWork
 * @property {NamedNetwork & {nodes?: NetworkNode[]}} network As it was when the form opened.
 * @property {NetworkNode} [node] The node that the form is about, whose name is then `nodeName`.
 * @property {string | ((values: Values, call: CallInNetwork, task: Task) => Promise<Outcome>)} work
 * A tool that takes the form's values, or a function that calls tools itself.
 * @typedef {Omit<FormProps, "work"> & NetworkWork} NetworkFormProps
 */

/** The fields whose value is a node's name. */
const NODE_FIELDS = ["nodeName", "fromNode", "toNode", "backend"];

/** @param {NamedNetwork} network */
export const networkTitle = ({ networkId, name }) => `Network ${networkId}${name && ` · ${name}`}`;

/**
 * A button that calls a tool at once.
 * @param {NamedNetwork} network
 * @param {string} label
 * @param {string} tool
 * @param {object} [args]
 * @param {Record<string, unknown>} [attributes]
 */
export function toolButton(network, label, tool, args = {}, attributes = {}) {
  const { networkId } = network;
  return h(ActionButton, {
    label,
    subject: networkTitle(network),
    work: (task) => task.call(tool, { networkId, ...args }),
    explain: explainIn(networkId),
    attributes,
  });
}

/**
 * Opens a form whose fields do not change.
 * @param {NetworkFormProps} props
 * @param {...ComponentChildren} fields
 */
export function openNetworkForm(props, ...fields) {
  openDialog(h(NetworkForm, props, ...fields));
}

/**
 * A form that names its network and acts on no other. It ends when that network or its node goes.
 * @param {NetworkFormProps} props
 */
export function NetworkForm({ network, node, work, ...form }) {
  const { networkId, nodes = [] } = network;
  const { networks } = useStore(lab);
  const picture = useStore(shownPicture);
  const [pair, setPair] = useState({});
  const isDeleted = networks?.every(({ id }) => id !== networkId);
  const ended = isDeleted
    ? `Network ${networkId} has been deleted.`
    : node && picture?.networkId === networkId && absence(node, picture);
  return h(Form, {
    subject: networkTitle(network),
    explain: explainIn(networkId, pair),
    ...form,
    ended: ended || form.ended,
    async work(values, task) {
      /** @type {CallInNetwork} */
      const callInNetwork = (tool, args) => task.call(tool, { networkId, ...args });
      setPair({ from: values.fromNode, to: values.toNode });
      const chosen = nodes.filter(({ name }) => NODE_FIELDS.some((key) => values[key] === name));
      await ensureUnchanged(node ? [node, ...chosen] : chosen, callInNetwork);
      if (typeof work !== "string") return work(values, callInNetwork, task);
      return callInNetwork(work, { nodeName: node?.name, ...values });
    },
  });
}

/**
 * Throws if one of `nodes` has gone. Tools take a node by its name, which another may have taken
 * since the form was opened.
 * @param {NetworkNode[]} nodes
 * @param {CallInNetwork} call
 */
export async function ensureUnchanged(nodes, call) {
  if (nodes.length === 0) return;
  const picture = await call("show_network", { format: "data" });
  const gone = nodes.map((node) => absence(node, picture)).find(Boolean);
  if (gone) throw new Error(gone);
}

/**
 * Says so if `node` is no longer the node of its name.
 * @param {NetworkNode} node
 * @param {Picture} picture
 */
function absence({ name, implementation, pubkey, record }, picture) {
  const now = nodeNamed(picture, name);
  const isSame =
    now?.implementation === implementation &&
    now.record?.id === record?.id &&
    (!pubkey || now.pubkey === pubkey);
  return isSame ? undefined : `${name} has been removed or renamed.`;
}
