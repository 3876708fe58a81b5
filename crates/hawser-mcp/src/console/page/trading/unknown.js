// A write whose outcome nobody knows: its card, and the dialog in which it is settled.

import { h } from "preact";

import { Form, openDialog } from "../ui/dialog.js";
import { badge, button, buttons } from "../ui/elements.js";
import { useStore } from "../ui/store.js";
import { localTime, serviceName } from "./parts.js";
import { changeJournal, waiting } from "./state.js";
import { argumentLine, isOnPaper, writeFacts } from "./write.js";

/** @import { Explain } from "../ui/problem.js" */
/** @import { Write } from "./types.js" */

const NO_LONGER_UNKNOWN = "This write's outcome is no longer unknown. Activity shows it.";

/** @type {Explain} */
const explain = ({ code }) =>
  code === "INVALID_STATE" ? { message: NO_LONGER_UNKNOWN, advice: "" } : {};

/** @param {boolean} happened */
const verbOf = (happened) => (happened ? "It happened" : "It did not happen");

/** @param {{write: Write, isGone: boolean}} props */
export function UnknownCard({ write, isGone }) {
  const service = serviceName(write.service);
  const settle = (/** @type {boolean} */ happened) =>
    button(verbOf(happened), () => openDialog(h(SettleDialog, { write, happened })), {
      disabled: isGone,
    });
  const remark = `It was sent, and no answer came. Look in ${service} first.`;
  return h(
    "article",
    { class: "card", "aria-label": `Write ${write.id}` },
    h(
      "header",
      {},
      badge(isGone ? "ended" : "unknown"),
      isOnPaper(write) && badge("paper"),
      h("span", { class: "muted grow" }, `${service} ${write.tool}, by ${write.caller}`),
      localTime(write.at),
    ),
    writeFacts(write),
    h(
      "footer",
      {},
      h("span", { class: "muted grow" }, isGone ? NO_LONGER_UNKNOWN : remark),
      buttons(settle(false), settle(true)),
    ),
  );
}

/** @param {{write: Write, happened: boolean}} props */
function SettleDialog({ write, happened }) {
  const { id } = write;
  const isUnknown = useStore(waiting).value?.unknown_outcomes.some((it) => it.id === id);
  const form = {
    title: `Have you checked in ${serviceName(write.service)}?`,
    subject: `${write.tool} · ${id}`,
    verb: verbOf(happened),
    isDangerous: true,
    ended: isUnknown ? undefined : NO_LONGER_UNKNOWN,
    explain,
    work: () => changeJournal("settle", { id, happened }).then(() => ({ message: "Settled." })),
  };
  const ifItHappened = write.summary
    ? "It goes on counting against your limits. If the agent repeats the call, that is refused and sends nothing."
    : "A repeat under its request id sends nothing.";
  const ifNot =
    "If the agent repeats the call, it is sent. If the first did arrive, it then happens twice.";
  return h(
    Form,
    form,
    h("code", {}, argumentLine(write)),
    h("p", {}, happened ? ifItHappened : ifNot),
  );
}
