// Work that the user has started, with its progress and its cancellation.

import { h } from "preact";

import { ApiError, call, coalesced, request } from "../api.js";
import { Store, useStore } from "./store.js";

/** @typedef {{done: number, total: number, message: string}} Progress */
/** @typedef {{message?: string, warning?: string} | void} Outcome What to tell the user. */

const POLL_MS = 300;

/** One or more calls of the lab's tools, made in turn. */
export class Task {
  /** @type {Store<{progress?: Progress, isCancelled?: boolean, canCancel?: boolean}>} */
  state = new Store({});

  get isCancelled() {
    return this.state.value.isCancelled === true;
  }

  /** Asks the call under way to end, and starts no other. That call's answer tells what was done. */
  cancel() {
    this.#update({ isCancelled: true });
  }

  /**
   * @param {string} tool
   * @param {object} args
   */
  call(tool, args) {
    return this.follow((id) => call(tool, args, id));
  }

  /**
   * Makes a call under a new id, by which it is followed and cancelled.
   * @template T
   * @param {(id: string) => Promise<T>} send
   */
  async follow(send) {
    if (this.isCancelled) throw new ApiError({ code: "CANCELLED", message: "It was cancelled." });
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
