// The forms that rename, copy, export and delete a network, and those for its snapshots.

import { h } from "preact";

import { exportZip } from "../../api.js";
import { download } from "../../ui/copy.js";
import { note } from "../../ui/elements.js";
import { textField } from "../../ui/fields.js";
import { after } from "../../ui/task.js";
import { openNetworkForm } from "../actions.js";
import { deletedHere } from "../lab.js";
import { goToNetwork } from "./new-network.js";

/** @import { Picture } from "../../types.js" */
/** @import { NamedNetwork } from "../actions.js" */

/** The description with which a scenario marks its network. It is of no use to a reader. */
const SCENARIO_DESCRIPTION = /^Scenario run [0-9a-f]{8}$/;

/** @param {Picture} network */
export const descriptionOf = ({ description }) => description.replace(SCENARIO_DESCRIPTION, "");

/** @param {Picture} network */
export function renameNetwork(network) {
  openNetworkForm(
    {
      network,
      title: "Rename the network",
      verb: "Rename",
      work: ({ name, description = "" }, call) => call("rename_network", { name, description }),
    },
    textField("Name", "name", { defaultValue: network.name }),
    textField("Description", "description", {
      required: false,
      defaultValue: descriptionOf(network),
    }),
  );
}

/** @param {NamedNetwork} network */
export function deleteNetwork(network) {
  openNetworkForm(
    {
      network,
      title: `Delete network ${network.networkId}?`,
      verb: "Delete",
      isDangerous: true,
      async work(_, call) {
        const result = await call("delete_network");
        deletedHere.add(network.networkId);
        return result;
      },
    },
    h("p", {}, "Its chain, keys, channels and snapshots go with it. This cannot be undone."),
  );
}

/**
 * @param {Picture} network
 * @param {string} [snapshot] What is copied, in place of the present state.
 */
export function forkNetwork(network, snapshot) {
  openNetworkForm(
    {
      network,
      title: snapshot ? `Fork the snapshot ${snapshot}` : "Fork the network",
      verb: "Fork",
      async work({ name }, call) {
        const result = await call("fork_network", { name, snapshot });
        await goToNetwork(result.network.id);
        return result;
      },
    },
    textField("The copy's name", "name", { defaultValue: `${network.name} copy` }),
  );
}

/** @param {Picture} network */
export function exportNetwork(network) {
  const { networkId, name } = network;
  const mustStop = network.nodes.some((node) => node.record && node.status !== "Stopped");
  openNetworkForm(
    {
      network,
      title: "Export the network",
      verb: mustStop ? "Stop and export" : "Export",
      async work(_, call, task) {
        if (mustStop) await call("stop_network");
        const exporting = task.follow((id) => exportZip(networkId, id));
        const { zip, warning } = await after(mustStop ? "The network is stopped." : "", exporting);
        download(`${name}.zip`, zip);
        return { message: `Exported network ${networkId}.`, warning };
      },
    },
    h("p", {}, "The zip holds its chain, keys and channels."),
    mustStop && note("Only a stopped network can be exported."),
  );
}

/** @param {Picture} network */
export function saveSnapshot(network) {
  openNetworkForm(
    { network, title: "Save a snapshot", verb: "Save", work: "save_snapshot" },
    textField("Name", "snapshot", { defaultValue: `block-${network.height}` }),
  );
}

/**
 * @param {Picture} network
 * @param {string} snapshot
 */
export function restoreSnapshot(network, snapshot) {
  openNetworkForm(
    {
      network,
      title: `Restore ${snapshot}?`,
      verb: "Restore",
      isDangerous: true,
      work: (_, call) => call("restore_snapshot", { snapshot }),
    },
    h("p", {}, "Everything since then is lost, except the other snapshots."),
  );
}

/**
 * @param {Picture} network
 * @param {string} snapshot
 */
export function deleteSnapshot(network, snapshot) {
  openNetworkForm(
    {
      network,
      title: `Delete the snapshot ${snapshot}?`,
      verb: "Delete",
      isDangerous: true,
      work: (_, call) => call("delete_snapshot", { snapshot }),
    },
    h("p", {}, "The network stays as it is."),
  );
}
