// Forms in a modal dialog, and short messages at the foot of the page.

import { ApiError } from "./api.js";
import { button, fill, html, saveFocus } from "./dom.js";

/** @import { Attributes, Child } from "./dom.js" */

const toasts = html("div", { class: "toasts", role: "status" });
document.body.append(toasts);

/**
 * An error's message and its recovery hint, as elements.
 * @param {unknown} error
 */
export function errorContent(error) {
  const hint = error instanceof ApiError && html("span", { class: "muted" }, error.hint);
  return [html("span", {}, error instanceof Error ? error.message : String(error)), hint];
}

/**
 * @param {Child[]} content
 * @param {"good" | "bad"} [tone]
 */
export function toast(content, tone = "good") {
  const message = html("p", { class: `toast ${tone}`, onclick: () => message.remove() }, content);
  toasts.replaceChildren(message);
  setTimeout(() => message.remove(), tone === "bad" ? 12_000 : 3500);
}

/**
 * A click handler that runs `work` and shows its outcome. Meanwhile the button ignores clicks.
 * @param {() => Promise<{message?: string}>} work
 */
export function buttonAction(work) {
  return async (/** @type {Event} */ { currentTarget }) => {
    if (!(currentTarget instanceof Element) || currentTarget.ariaBusy) return;
    currentTarget.ariaBusy = "true";
    try {
      const { message } = await work();
      if (message) toast([message]);
    } catch (error) {
      toast(errorContent(error), "bad");
    }
    currentTarget.ariaBusy = null;
  };
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Attributes} [attributes]
 */
export function input(label, name, attributes = {}) {
  const usual = { name, required: true, autocomplete: "off", spellcheck: "false" };
  return html("label", {}, label, html("input", { ...usual, ...attributes }));
}

/**
 * @param {string} label
 * @param {string} name
 */
export function checkbox(label, name) {
  return html(
    "label",
    { class: "check" },
    html("input", { type: "checkbox", name, value: "true" }),
    label,
  );
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string[]} options
 * @param {string} [chosen]
 */
export function select(label, name, options, chosen) {
  const option = (/** @type {string} */ value) =>
    html("option", { value, selected: value === chosen }, value);
  return html("label", {}, label, html("select", { name, required: true }, options.map(option)));
}

/**
 * Shows a form until its work succeeds or it is dismissed. Values go to the tools as typed, since
 * their argument check reads "5" as 5 and refuses "1,5". An empty field is left out.
 * @param {object} form
 * @param {string} form.title
 * @param {(Child | Child[])[]} form.content
 * @param {string} form.verb
 * @param {boolean} [form.isDangerous] Focuses Cancel, so that a stray Enter does no harm.
 * @param {(values: Record<string, string>) => Promise<{message?: string}>} form.work
 */
export function openForm({ title, content, verb, isDangerous = false, work }) {
  const problem = html("p", { class: "problem", role: "alert" });
  const confirm = html("button", { class: isDangerous ? "danger" : "primary" }, verb);
  const cancel = button("Cancel", () => dialog.close(), { autofocus: isDangerous });
  const footer = html("footer", {}, cancel, confirm);
  const form = html("form", {}, html("h2", {}, title), ...content, problem, footer);
  const restoreFocus = saveFocus(document);
  const onclose = () => {
    dialog.remove();
    restoreFocus();
  };
  const dialog = html("dialog", { "aria-label": title, onclose }, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    const entries = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    try {
      const { message } = await work(Object.fromEntries(entries.filter(([, value]) => value)));
      dialog.close();
      if (message) toast([message]);
    } catch (error) {
      if (dialog.open) fill(problem, errorContent(error));
      else toast(errorContent(error), "bad");
    }
    confirm.ariaBusy = null;
  });
  document.body.append(dialog);
  dialog.showModal();
}
