// The Approvals view: deals that wait for a yes or no, and writes whose outcome nobody knows.

import { h } from "preact";

import { request } from "../api.js";
import { Form, openDialog } from "../ui/dialog.js";
import { badge, button, emptyState } from "../ui/elements.js";
import { useStore } from "../ui/store.js";
import { refreshWaiting, waiting } from "./counts.js";

/**
 * A button that asks before it runs an action.
 * @param {string} verb
 * @param {string} summary
 * @param {string} action
 * @param {object} body
 */
function askingButton(verb, summary, action, body) {
  const work = async () => void (await request(action, body).finally(refreshWaiting));
  const form = { title: `${verb}?`, verb, isDangerous: true, work };
  return button(verb, () => openDialog(h(Form, form, h("pre", {}, summary))));
}

export function Approvals() {
  const { approvals = [], unknown_outcomes = [] } = useStore(waiting).value ?? {};
  const deals = approvals.map(({ id, summary, decision, limit_use }) => {
    const terms = [summary, ...limit_use].join("\n");
    const footer = h(
      "footer",
      {},
      badge(decision),
      askingButton("Deny", terms, "decide", { id, approved: false }),
      askingButton("Approve", terms, "decide", { id, approved: true }),
    );
    return h("article", { key: id, class: "card" }, h("pre", {}, terms), footer);
  });
  const writes = unknown_outcomes.map(({ id, tool, summary }) => {
    const footer = h(
      "footer",
      {},
      badge("unknown"),
      askingButton("It did not happen", summary ?? tool, "settle", { id, happened: false }),
      askingButton("It happened", summary ?? tool, "settle", { id, happened: true }),
    );
    return h("article", { key: id, class: "card" }, h("pre", {}, summary ?? tool), footer);
  });
  if (deals.length + writes.length === 0) return emptyState("Nothing is waiting for you");
  return h("div", { class: "sheet" }, deals, writes);
}
