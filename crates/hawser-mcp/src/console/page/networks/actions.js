// Buttons and forms that belong to one network. Each calls the tool that an agent would use.

import { h } from "preact";

import { call } from "../api.js";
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
 * @property {NamedNetwork} network
 * @property {NetworkNode} [node] The node that the form is about, whose name is then `nodeName`.
 * @property {string | ((values: Values, call: CallInNetwork, task: Task) => Promise<Outcome>)} work
 * A tool that takes the form's values, or a function that calls tools itself.
 * @typedef {Omit<FormProps, "work"> & NetworkWork} NetworkFormProps
 */

/**
 * A button that calls a tool at once.
 * @param {NamedNetwork} network
 * @param {string} label
 * @param {string} tool
 * @param {object} [args]
 * @param {Record<string, unknown>} [attributes]
 */
export function toolButton({ networkId }, label, tool, args = {}, attributes = {}) {
  return h(ActionButton, {
    label,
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
export function NetworkForm({ network: { networkId, name }, node, work, ...form }) {
  const { networks } = useStore(lab);
  const picture = useStore(shownPicture);
  const isDeleted = networks?.every(({ id }) => id !== networkId);
  const ended = isDeleted
    ? `Network ${networkId} has been deleted.`
    : node && picture?.networkId === networkId && absence(node, picture);
  return h(Form, {
    subject: `Network ${networkId}${name && ` · ${name}`}`,
    explain: explainIn(networkId),
    ...form,
    ended: ended || form.ended,
    async work(values, task) {
      /** @type {CallInNetwork} */
      const callInNetwork = (tool, args) => task.call(tool, { networkId, ...args });
      // Tools take a node by its name, which another may have taken since the page last looked.
      const gone = node && absence(node, await call("show_network", { networkId, format: "data" }));
      if (gone) throw new Error(gone);
      if (typeof work !== "string") return work(values, callInNetwork, task);
      return callInNetwork(work, { nodeName: node?.name, ...values });
    },
  });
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
