// What a write to Huly changed, and its undo.

import { h } from "preact";

import { request } from "../api.js";
import { counted } from "../format.js";
import { Dialog, Form, openDialog } from "../ui/dialog.js";
import { badge, button, muted, note, section } from "../ui/elements.js";
import { useRead } from "../ui/hooks.js";
import { Problem } from "../ui/problem.js";
import { localTime, callout, prose } from "./parts.js";

/** @import { ApiError } from "../api.js" */
/** @import { Explain, Explanation } from "../ui/problem.js" */
/** @import { Changes, ObjectChange, Write } from "./types.js" */

const UNDO_VERBS = { created: "Deletes for good", updated: "Restores", removed: "Brings back" };
const NO_ANSWER = {
  message: "Huly does not answer.",
  advice: "Nothing was undone. Try again shortly.",
};

/** @type {Record<string, Explanation>} By the error's code. */
const REFUSALS = {
  UNAUTHORIZED: {
    message: "The console has no login that Huly accepts for this.",
    advice: "Run hawser login huly, or start the console with the agent's HULY_ variables.",
  },
  NOT_FOUND: {
    message: "The console is logged in to another Huly account, or cannot see this workspace.",
    advice: "Only the account that made a write can undo it.",
  },
  UNAVAILABLE: NO_ANSWER,
  UPSTREAM_RPC_ERROR: NO_ANSWER,
  RATE_LIMITED: { message: "Huly asks for a pause.", advice: "Try again in a minute." },
  OUTCOME_UNKNOWN: {
    message: "The undo was cut off, and may be done in part.",
    advice: "Undo again: that finishes what is missing, and repeats nothing.",
  },
  INVALID_STATE: { advice: "" },
};

/** @type {Explain} */
const explain = ({ code }) => REFUSALS[code] ?? {};

/** @param {{write: Write}} props */
export function HulyChanges({ write }) {
  /** @type {{value?: Changes, error?: ApiError, refresh: () => void}} */
  const {
    value: changes,
    error,
    refresh,
  } = useRead(() => request("changes", { id: write.id }), write.outcome);
  if (!changes) return error ? h(Problem, { error }) : note("Reading what it changed…");
  const { objects, omitted, lookup_error, undone_at } = changes;
  const undo = () => openDialog(h(UndoDialog, { write, changes, onEnd: refresh }));
  const obstacle = obstacleTo(write, changes);
  const cause = lookup_error && (REFUSALS[lookup_error.code]?.message ?? lookup_error.message);
  return h(
    "section",
    { class: "changes", "aria-label": `What ${write.id} changed` },
    objects.map((object) =>
      h(
        "div",
        {},
        h("p", {}, badge(object.event), " ", h("strong", {}, object.name)),
        table(object),
      ),
    ),
    omitted > 0 && note(`And ${counted(omitted, "more object")}.`),
    cause && objects.length > 0 && note(`Ids stand in the place of names. ${cause}`),
    h(
      "div",
      { class: "undo" },
      obstacle ? muted(obstacle) : button(undone_at ? "Undo again…" : "Undo…", undo),
      undone_at && muted("An undo ran at ", localTime(undone_at), "."),
    ),
  );
}

/**
 * Why no undo is offered, if none is.
 * @param {Write} write
 * @param {Changes} changes
 */
function obstacleTo(write, { objects, permanent, is_own }) {
  if (permanent.length > 0) return `It cannot be undone: it ${permanent.join(", and ")}.`;
  if (write.outcome === "sending") return "It is still under way.";
  if (objects.length === 0)
    return "The journal holds no change by it, so there is nothing to undo.";
  return is_own ? undefined : `Only ${write.caller}, who made it, can undo it.`;
}

/**
 * The object's fields. Of one that was created or removed, only the side that has values.
 * @param {ObjectChange} object
 * @param {boolean} [isUndo] Shows what an undo would do: the new value, and then the old.
 */
function table({ event, fields }, isUndo = false) {
  const columns = [
    event !== "created" && {
      title: isUndo ? "Back to" : "Before",
      side: /** @type {const} */ ("before"),
    },
    event !== "removed" && {
      title: isUndo ? "From" : "After",
      side: /** @type {const} */ ("after"),
    },
  ].filter((column) => column !== false);
  if (isUndo) columns.reverse();
  const cell = (/** @type {string | null} */ value) =>
    h(
      "td",
      {},
      value === null ? muted("Not kept: Huly does not show it now") : value || muted("none"),
    );
  const row = (/** @type {ObjectChange["fields"][number]} */ field) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, field.label),
      columns.map(({ side }) => cell(field[side])),
    );
  const titles = ["Field", ...columns.map(({ title }) => title)];
  return (
    fields.length > 0 &&
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          titles.map((title) => h("th", { scope: "col" }, title)),
        ),
      ),
      h("tbody", {}, fields.map(row)),
    )
  );
}

/** @param {{write: Write, changes: Changes, onEnd: () => void}} props */
function UndoDialog({ write, changes, onEnd }) {
  const work = async () => {
    const { report } = await request("undo", { id: write.id }).finally(() => void onEnd());
    const { headline, lists } = readReport(report);
    if (!lists.some(({ title }) => title.startsWith("Left alone"))) return { message: headline };
    const shown = lists.map(({ title, lines }) =>
      section(
        title,
        h(
          "ul",
          {},
          lines.map((it) => h("li", {}, prose(it))),
        ),
      ),
    );
    openDialog(h(Dialog, { title: headline, subject: write.id }, reading(shown)));
    return undefined;
  };
  const step = (/** @type {ObjectChange} */ object) =>
    h(
      "div",
      {},
      h("p", {}, `${UNDO_VERBS[object.event]} `, h("strong", {}, object.name)),
      object.event === "updated" && table(object, true),
    );
  const form = {
    title: "Undo this write in Huly?",
    subject: `${write.tool} · ${write.id}`,
    verb: "Undo",
  };
  return h(
    Form,
    { ...form, isDangerous: true, explain, work },
    reading([
      changes.objects.map(step),
      changes.omitted > 0 &&
        callout("wary", `And the same for ${counted(changes.omitted, "more object")}.`),
      note("Whatever anyone has changed since is left alone."),
    ]),
  );
}

/** @param {import("preact").ComponentChildren} content */
const reading = (content) =>
  h(
    "div",
    { class: "changes reading", role: "region", "aria-label": "Changes", tabindex: 0 },
    content,
  );

/**
 * The result of `undo`: a headline, then lists under `##` headings, and last its own `Undo:` line.
 * @param {string} report
 */
function readReport(report) {
  const [headline = "", ...parts] = report.replace(/\nUndo: \S+$/, "").split("\n\n## ");
  const lists = parts.map((part) => {
    const [title = "", ...lines] = part.split("\n");
    return { title, lines: lines.map((line) => line.replace(/^- /, "")) };
  });
  return { headline, lists };
}
