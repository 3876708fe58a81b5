// What waits for the user. It is read whichever view is shown, since the tabs count it.

import { useEffect } from "preact/hooks";

import { ApiError, coalesced, request } from "../api.js";
import { Store, useStore } from "../ui/store.js";

/** @import { Waiting } from "./types.js" */

const POLL_MS = 1500;

/** @type {Store<{value?: Waiting, error?: ApiError}>} The last value stays after an error. */
export const waiting = new Store({});

export const refreshWaiting = coalesced(async () => {
  try {
    waiting.value = { value: await request("waiting") };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    waiting.value = { ...waiting.value, error };
  }
});

/** How many things in each view wait for the user. */
export function useCounts() {
  useEffect(() => {
    refreshWaiting();
    const timer = setInterval(refreshWaiting, POLL_MS);
    return () => clearInterval(timer);
  }, []);
  const { approvals = [], unknown_outcomes = [] } = useStore(waiting).value ?? {};
  const undecided = approvals.filter((deal) => deal.decision === "waiting");
  return { approvals: undecided.length + unknown_outcomes.length };
}
