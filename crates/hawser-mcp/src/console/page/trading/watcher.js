// Whether a watcher keeps an account's deadlines.

import { h } from "preact";

import { localTime, callout } from "./parts.js";

/** @import { Watcher } from "./types.js" */

/** Twice the longest interval between two passes. */
const STALLED_MS = 10 * 60_000;

/**
 * @param {Watcher} watcher
 * @param {{isPaper: boolean, hasSwaps: boolean}} account
 */
export function watcherCallout({ is_running, last_activity: last }, { isPaper, hasSwaps }) {
  const strong = (/** @type {string} */ words) => h("strong", {}, `${words} `);
  if (!is_running || !last) {
    return callout(
      hasSwaps && !isPaper ? "wary" : "plain",
      strong("No watcher runs."),
      last && ["One was last active at ", localTime(last.at), ". "],
      "The deadlines are yours to keep, unless you run ",
      h("code", {}, `hawser swaps --watch${isPaper ? " --paper" : ""}`),
      ".",
    );
  }
  if (Date.now() - Date.parse(last.at) > STALLED_MS) {
    const since = ["It has not finished a pass since ", localTime(last.at), "."];
    return callout("bad", strong("A watcher runs, and seems stuck."), since);
  }
  const steps = isPaper
    ? "It funds, claims and refunds."
    : "With your signer it takes the steps that it can verify. Without chain readers, it leaves some fundings and claims to you.";
  const onlyWatches = last.notifies
    ? "It notifies you, and takes no step itself."
    : "It only prints what is due: it takes no step, and notifies nobody.";
  return callout(
    last.takes_steps && !last.has_problem ? "good" : "wary",
    strong("A watcher runs."),
    last.takes_steps ? steps : onlyWatches,
    last.has_problem && " Its last pass had a problem: see its output.",
  );
}
