// Short messages at the foot of the page, and the buttons whose work reports there.

import { h } from "preact";
import { useState } from "preact/hooks";

import { button, muted } from "./elements.js";
import { Problem, plainMessage } from "./problem.js";
import { Store, useStore } from "./store.js";
import { Task, TaskProgress, isCancellation } from "./task.js";

/** @import { ComponentChildren } from "preact" */
/** @import { Explain } from "./problem.js" */
/** @import { Outcome } from "./task.js" */

/** @typedef {"good" | "wary" | "bad" | "busy"} Tone */
/** @typedef {{id: number, tone: Tone, content: ComponentChildren}} Toast */

const GOOD_NEWS_MS = 5000;
/** Work that ends sooner shows no progress. */
const PROGRESS_DELAY_MS = 700;

/** @type {Store<Toast[]>} */
const toasts = new Store([]);
let lastId = 0;

/**
 * Shows a message in place of the last one, and gives a function that removes it. Good news goes
 * by itself. Anything else stays until it is dismissed or replaced.
 * @param {ComponentChildren} content
 * @param {Tone} [tone]
 */
export function toast(content, tone = "good") {
  const id = ++lastId;
  toasts.value = [...toasts.value.filter((it) => it.tone === "busy"), { id, tone, content }];
  if (tone === "good") setTimeout(() => dismiss(id), GOOD_NEWS_MS);
  return () => dismiss(id);
}

/** @param {number} id */
function dismiss(id) {
  toasts.value = toasts.value.filter((it) => it.id !== id);
}

/**
 * Says how a task has ended.
 * @param {Outcome} outcome
 * @param {Task} task
 */
export function reportOutcome(outcome, task) {
  const { message, warning } = outcome ?? {};
  const words = [task.isCancelled && "It was too late to cancel.", message, warning];
  const text = words.flatMap((it) => (it ? [plainMessage(it)] : [])).join(" ");
  if (text) toast(text, warning || task.isCancelled ? "wary" : "good");
}

/**
 * @param {unknown} error
 * @param {Explain} [explain]
 */
export function reportFailure(error, explain) {
  if (isCancellation(error)) toast(`${error.doneBefore} ${plainMessage(error.message)}`, "wary");
  else toast(h(Problem, { error, explain }), "bad");
}

/**
 * Shows a task's progress, and gives a function that removes it.
 * @param {Task} task
 * @param {string} label
 * @param {string} [subject] What it works on, such as a network.
 */
export const showProgress = (task, label, subject) =>
  toast(h(Running, { task, label, subject }), "busy");

export function Toasts() {
  return h("div", { class: "toasts", role: "status" }, useStore(toasts).map(toastCard));
}

/**
 * The failures and the progress of what was started from a dialog. They are repeated in it, since
 * the page behind it can be neither read nor pressed.
 */
export function DialogToasts() {
  const [lastBefore] = useState(lastId);
  const own = useStore(toasts).filter(
    ({ id, tone }) => id > lastBefore && (tone === "bad" || tone === "busy"),
  );
  return h("div", { "aria-live": "polite" }, own.map(toastCard));
}

/** @param {Toast} toast */
function toastCard({ id, tone, content }) {
  return h(
    "div",
    { key: id, class: `toast ${tone}` },
    h("div", { class: "grow" }, content),
    tone !== "busy" && button("×", () => dismiss(id), { class: "quiet", "aria-label": "Dismiss" }),
  );
}

/**
 * A button that does its work at once. It ignores clicks meanwhile, and the second of a double
 * click, which may land on what the button has become.
 * @param {object} props
 * @param {string} props.label
 * @param {string} [props.subject] What it works on, such as a network.
 * @param {(task: Task) => Promise<Outcome>} props.work
 * @param {Explain} [props.explain]
 * @param {Record<string, unknown>} [props.attributes]
 */
export function ActionButton({ label, subject, work, explain, attributes }) {
  const [isBusy, setBusy] = useState(false);
  const onClick = async (/** @type {MouseEvent} */ { detail: clicks }) => {
    if (isBusy || clicks > 1) return;
    setBusy(true);
    const task = new Task();
    let hideProgress = () => {};
    const show = () => (hideProgress = showProgress(task, label, subject));
    const timer = setTimeout(show, PROGRESS_DELAY_MS);
    await work(task).then(
      (outcome) => reportOutcome(outcome, task),
      (error) => reportFailure(error, explain),
    );
    clearTimeout(timer);
    hideProgress();
    setBusy(false);
  };
  return button(label, onClick, { "aria-busy": isBusy || undefined, ...attributes });
}

/** @param {{task: Task, label: string, subject?: string}} props */
function Running({ task, label, subject }) {
  const { canCancel, isCancelled } = useStore(task.state);
  return h(
    "div",
    { class: "running" },
    h("p", {}, h("strong", {}, label), h("br", {}), muted(subject)),
    h(TaskProgress, { task, label }),
    canCancel && button("Cancel", () => task.cancel(), { disabled: isCancelled }),
  );
}
