// The kinds of node, and which of them can run on this machine.

import { call } from "../../api.js";
import { useRead } from "../../ui/hooks.js";

/** @typedef {"embedded" | "process" | "docker"} Launcher */
/** @typedef {{runnable: Record<string, Launcher[]>, versions: Record<string, string[]>}} Implementations */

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

/** @type {Implementations} */
const BUILT_IN = { runnable: { ldk: ["embedded"] }, versions: {} };

/** Both maps are by implementation, and have only the built-in node until the lab has answered. */
export function useImplementations() {
  /** @type {() => Promise<Implementations>} */
  const read = () => call("list_node_versions", { checkInstalled: true });
  const { value, error } = useRead(read);
  const { runnable, versions } = value ?? BUILT_IN;
  return { runnable, versions, isKnown: value !== undefined, error };
}
