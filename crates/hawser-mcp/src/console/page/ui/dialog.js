// Modal dialogs. One may open above another, as the remedy for the other's error does.

import { Fragment, createContext, h } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";

import { button, buttons } from "./elements.js";
import { labelsOf, readFields } from "./fields.js";
import { Problem } from "./problem.js";
import { Store, useStore } from "./store.js";
import { Task, TaskProgress, isCancellation } from "./task.js";
import { DialogToasts, reportFailure, reportOutcome, showProgress } from "./toast.js";

/** @import { ComponentChildren, VNode } from "preact" */
/** @import { Values } from "./fields.js" */
/** @import { Explain } from "./problem.js" */
/** @import { Outcome } from "./task.js" */

/** @type {Store<{id: number, content: VNode<any>}[]>} */
export const openDialogs = new Store([]);
const Close = createContext(() => {});
let lastId = 0;

/**
 * Shows a {@link Dialog} or a {@link Form}, or a component that draws one.
 * @param {VNode<any>} content
 */
export function openDialog(content) {
  openDialogs.value = [...openDialogs.value, { id: ++lastId, content }];
}

export function Dialogs() {
  const shown = useStore(openDialogs).map(({ id, content }) => {
    const close = () => (openDialogs.value = openDialogs.value.filter((it) => it.id !== id));
    return h(Close.Provider, { key: id, value: close }, content);
  });
  return h(Fragment, {}, shown);
}

/**
 * @param {object} props
 * @param {string} props.title
 * @param {string} [props.subject] What it belongs to, such as a network.
 * @param {ComponentChildren} [props.children]
 * @param {ComponentChildren} [props.footer] It stays in view while the rest scrolls. By default, Close.
 * @param {() => void} [props.onDismiss] What Esc does. By default it closes the dialog.
 * @param {Record<string, unknown>} [props.form] Attributes of the form that holds it all.
 */
export function Dialog({ title, subject, children, footer, onDismiss, form }) {
  const close = useContext(Close);
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it gives the focus back to where it was.
    return () => element?.close();
  }, []);
  // The browser lets a page refuse Esc only once, and closes the dialog at the second.
  const onCancel = (/** @type {Event} */ event) => {
    // A file field's own `cancel` bubbles up to here.
    if (event.target !== dialog.current) return;
    event.preventDefault();
    (onDismiss ?? close)();
  };
  return h(
    "dialog",
    { ref: dialog, "aria-label": title, onCancel, onClose: close },
    h(
      "form",
      { method: "dialog", ...form },
      h("header", {}, h("h2", {}, title), subject && h("p", { class: "muted" }, subject)),
      h("div", { class: "content" }, children),
      h("footer", {}, h(DialogToasts, {}), footer ?? buttons(button("Close", close))),
    ),
  );
}

/**
 * @typedef {object} FormProps
 * @property {string} title
 * @property {string} [subject] What it belongs to, such as a network.
 * @property {ComponentChildren} [children] Its fields and notes.
 * @property {string} verb The label of the button that confirms it.
 * @property {boolean} [isDangerous] Focuses Cancel, so that a stray Enter does no harm.
 * @property {string} [ended] Why it can no longer be confirmed, as when its subject has gone.
 * @property {(values: Values, task: Task) => Promise<Outcome>} work
 * @property {Explain} [explain]
 */

/**
 * A dialog that stays until its work succeeds or it is dismissed. While the work runs it shows the
 * progress, and Cancel ends the work.
 * @param {FormProps} props
 */
export function Form({ title, subject, children, verb, isDangerous, ended, work, explain }) {
  const close = useContext(Close);
  const [task, setTask] = useState(/** @type {Task | undefined} */ (undefined));
  const [failure, setFailure] = useState(
    /** @type {{error: unknown, labels: Record<string, string>} | undefined} */ (undefined),
  );
  const confirmButton = useRef(/** @type {HTMLButtonElement | null} */ (null));
  const track = useProgressAfterClosing(title, subject);
  const onSubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    if (task || ended) return;
    const started = new Task();
    const untrack = track(started);
    setTask(started);
    setFailure(undefined);
    try {
      reportOutcome(await work(readFields(form), started), started);
      close();
    } catch (error) {
      if (isCancellation(error) || !form.isConnected) {
        reportFailure(error, explain);
        close();
      } else setFailure({ error, labels: labelsOf(form) });
    }
    untrack();
    setTask(undefined);
  };
  const dismiss = () => (task && !task.isCancelled ? task.cancel() : close());
  // An error is out of date once its remedy has been taken.
  const onRemedy = (/** @type {MouseEvent} */ { target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    setFailure(undefined);
    confirmButton.current?.focus();
  };
  const problem = ended && !task ? { error: ended } : failure;
  const confirm = {
    ref: confirmButton,
    type: "submit",
    class: isDangerous ? "danger" : "primary",
    disabled: Boolean(ended) && !task,
    "aria-busy": task && true,
  };
  const footer = [
    h("div", { role: "alert", onClick: onRemedy }, problem && h(Problem, { ...problem, explain })),
    task && h(TaskProgress, { task, label: title }),
    buttons(button("Cancel", dismiss, { autofocus: isDangerous }), h("button", confirm, verb)),
  ];
  const form = { onSubmit, onInput: () => setFailure(undefined) };
  return h(Dialog, { title, subject, footer, onDismiss: dismiss, form }, children);
}

/**
 * Moves a task's progress to a toast if its dialog is closed before it ends. It gives a function
 * to call with each new task, which gives another to call at that task's end.
 * @param {string} title
 * @param {string} [subject]
 */
function useProgressAfterClosing(title, subject) {
  const running = useRef(/** @type {{task: Task, hide?: () => void} | undefined} */ (undefined));
  useLayoutEffect(() => {
    return () => {
      if (running.current)
        running.current.hide = showProgress(running.current.task, title, subject);
    };
  }, []);
  return (/** @type {Task} */ task) => {
    running.current = { task };
    return () => {
      running.current?.hide?.();
      running.current = undefined;
    };
  };
}
