// What the views and the counts on their tabs share: what waits in the journal, and the open swaps.

import { useEffect } from "preact/hooks";

import { ApiError, coalesced, request } from "../api.js";
import { route } from "../ui/route.js";
import { Store } from "../ui/store.js";

/** @import { Venues, Waiting } from "./types.js" */

/**
 * An answer of the server's that is read again and again. The last value stays after an error.
 * @template T
 * @extends {Store<{value?: T, error?: ApiError}>}
 */
class Polled extends Store {
  /** @param {() => Promise<T>} read */
  constructor(read) {
    super({});
    const load = coalesced(async () => {
      try {
        this.value = { value: await read() };
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        this.value = { ...this.value, error };
      }
    });
    this.refresh = () => void load();
  }
}

/** @type {Polled<Waiting>} */
export const waiting = new Polled(() => request("waiting"));

/** @type {Polled<Venues>} However often this asks, the server seldom asks the venue. */
export const venues = new Polled(() => request("swaps", { quotes: route.value.view === "swaps" }));

/**
 * Reads now, and then at an interval for as long as the component is shown.
 * @param {{refresh: () => void}} polled
 * @param {number} intervalMs
 */
export function usePolling({ refresh }, intervalMs) {
  useEffect(() => {
    refresh();
    const timer = setInterval(refresh, intervalMs);
    return () => clearInterval(timer);
  }, [refresh, intervalMs]);
}

/**
 * Runs an action on the journal, and reads what waits again whatever comes of it.
 * @param {"decide" | "settle" | "withdraw"} action
 * @param {object} body
 */
export const changeJournal = (action, body) => request(action, body).finally(waiting.refresh);
