// The kinds of node, and which of them can run on this machine.

import { call } from "../../api.js";
import { useRead } from "../../ui/hooks.js";

/** @typedef {"embedded" | "process" | "docker"} Launcher */

/** @type {Record<string, string>} */
export const TITLES = {
  ldk: "LDK",
  LND: "LND",
  "c-lightning": "Core Lightning",
  eclair: "Eclair",
  litd: "Lightning Terminal",
  tapd: "Taproot Assets",
  bitcoind: "Bitcoin Core",
};

/** Both maps are by implementation, and empty until the lab has answered. */
export function useImplementations() {
  /** @type {() => Promise<{runnable: Record<string, Launcher[]>, versions: Record<string, string[]>}>} */
  const read = () => call("list_node_versions", { checkInstalled: true });
  const { value, error } = useRead(read);
  return { runnable: {}, versions: {}, ...value, isKnown: value !== undefined, error };
}
