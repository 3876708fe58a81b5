// What the page knows of the lab: its networks, and when it last changed.

import { ApiError, coalesced, followLab, listAll, request } from "../api.js";
import { Store } from "../ui/store.js";

/** @import { ListedNetwork, Picture } from "../types.js" */

/** @type {Store<{networks?: ListedNetwork[], error?: ApiError, isStopped?: boolean}>} */
export const lab = new Store({});

/** Counts the lab's changes. Whatever shows a network reads it again when this moves. */
export const changes = new Store(0);

/** @type {Store<Picture | undefined>} The network in view, for the dialogs above it. */
export const shownPicture = new Store(/** @type {Picture | undefined} */ (undefined));

/** @type {Set<number>} The networks that this page has deleted, whose absence is no news. */
export const deletedHere = new Set();

/** Starts the lab if it is stopped, and reads its networks. */
export async function startLab() {
  await request("call", { tool: "list_networks" }).then(readNetworks, showFailure);
}

export async function readNetworks() {
  try {
    lab.value = { networks: await listAll("list_networks", "networks") };
  } catch (error) {
    showFailure(error);
  }
}

/** @param {unknown} error */
function showFailure(error) {
  if (!(error instanceof ApiError)) throw error;
  if (error.details.isStopped) lab.value = { isStopped: true };
  // The page's banner reports a lost connection, and what was last seen stays in view.
  else if (error.code !== "DISCONNECTED") lab.value = { error };
}

const refreshNetworks = coalesced(readNetworks);
let isFollowing = false;

/** Starts to follow the lab, unless the page does so already. */
export function follow() {
  if (isFollowing) return;
  isFollowing = true;
  startLab();
  followLab((event) => {
    if (event === "changed") {
      changes.value++;
      refreshNetworks();
    } else if (lab.value.networks) lab.value = { isStopped: true };
  });
}
