// Work that the user has started, with its progress and its cancellation.

import { h } from "preact";

import { ApiError, coalesced, queued, request } from "../api.js";
import { Store, useStore } from "./store.js";

/** @typedef {{done: number, total: number, message: string}} Progress */
/** @typedef {{message?: string, warning?: string} | void} Outcome What to tell the user. */

const POLL_MS = 300;

/** @param {string} [message] */
export const cancellation = (message = "It was cancelled.") =>
  new ApiError({ code: "CANCELLED", message });

/**
 * @param {unknown} error
 * @returns {error is ApiError & {code: "CANCELLED"}}
 */
export const isCancellation = (error) => error instanceof ApiError && error.code === "CANCELLED";

/**
 * Awaits a later step of some work. If that fails or is cancelled, its error tells of the earlier.
 * @template T
 * @param {string} done What the earlier steps have done.
 * @param {Promise<T>} step
 */
export function after(done, step) {
  return step.catch((error) => {
    if (error instanceof ApiError) error.doneBefore = done;
    throw error;
  });
}

/** One or more calls of the lab's tools, made in turn. */
export class Task {
  /** @type {Store<{progress?: Progress, isCancelled?: boolean, canCancel?: boolean}>} */
  state = new Store({});
  #waiting = new AbortController();

  get isCancelled() {
    return this.state.value.isCancelled === true;
  }

  /** Asks the call under way to end, and starts no other. That call's answer tells what was done. */
  cancel() {
    this.#update({ isCancelled: true });
    this.#waiting.abort(cancellation());
  }

  /**
   * @param {string} tool
   * @param {Record<string, any>} args
   */
  call(tool, args) {
    this.#update({ canCancel: true });
    const send = () => this.follow((id) => request("call", { tool, arguments: args, id }));
    return queued("user", args.networkId, send, this.#waiting.signal);
  }

  /**
   * Makes a call under a new id, by which it is followed and cancelled.
   * @template T
   * @param {(id: string) => Promise<T>} send
   */
  async follow(send) {
    if (this.isCancelled) throw cancellation();
    const id = crypto.randomUUID();
    // A cancellation is repeated, since it may overtake its call. A poll that fails is ignored: the
    // call itself then fails in the same way.
    const poll = coalesced(async () => {
      const answer = await request(this.isCancelled ? "cancel" : "progress", { id }).catch(
        () => {},
      );
      if (answer?.total) this.#update({ progress: answer });
    });
    const timer = setInterval(poll, POLL_MS);
    this.#update({ progress: undefined, canCancel: true });
    return send(id).finally(() => clearInterval(timer));
  }

  /** @param {Task["state"]["value"]} change */
  #update(change) {
    this.state.value = { ...this.state.value, ...change };
  }
}

/** @param {{task: Task, label: string}} props */
export function TaskProgress({ task, label }) {
  const { progress, isCancelled } = useStore(task.state);
  const share = progress && { value: progress.done, max: progress.total };
  const words = isCancelled ? "Cancelling…" : (progress?.message ?? "Working…");
  return h(
    "div",
    { class: "progress" },
    h("progress", { key: Boolean(share), "aria-label": label, ...share }),
    h("span", { class: "muted" }, words),
  );
}
