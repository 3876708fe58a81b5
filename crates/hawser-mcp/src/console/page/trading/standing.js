// A standing approval: its card, and the dialog in which it is withdrawn.

import { h } from "preact";

import { Form, openDialog } from "../ui/dialog.js";
import { badge, button, note } from "../ui/elements.js";
import { useStore } from "../ui/store.js";
import { Countdown, meter } from "./parts.js";
import { changeJournal, waiting } from "./state.js";
import { term, terms } from "./terms.js";

/** @import { Explain } from "../ui/problem.js" */
/** @import { Standing } from "./types.js" */

const ENDED = "This standing approval has ended.";

/** @type {Explain} */
const explain = ({ code }) => (code === "NOT_FOUND" ? { message: ENDED, advice: "" } : {});

/** @param {Standing} standing */
const standingTerms = ({ summary, used, total, base_token }) =>
  terms(summary, term("Used", `${used} of ${total} ${base_token}`, meter(used, total)));

/** @param {{standing: Standing, isGone: boolean}} props */
export function StandingCard({ standing, isGone }) {
  const withdraw = () => openDialog(h(WithdrawDialog, { opened: standing }));
  const expiry = { to: standing.expires_at, lead: "Ends in", passed: "Ended" };
  return h(
    "article",
    { class: "card", "aria-label": `Standing approval ${standing.id}` },
    h(
      "header",
      {},
      badge(standing.is_paper ? "paper" : "mainnet"),
      h("span", { class: "muted grow" }, standing.id),
      isGone ? badge("ended") : h(Countdown, expiry),
    ),
    standingTerms(standing),
    h(
      "footer",
      {},
      h(
        "span",
        { class: "muted grow" },
        isGone ? ENDED : "Deals within these bounds are not put to you.",
      ),
      button("Withdraw…", withdraw, { disabled: isGone }),
    ),
  );
}

/** @param {{opened: Standing}} props */
function WithdrawDialog({ opened }) {
  const { id } = opened;
  const current = useStore(waiting).value?.standing_approvals.find((it) => it.id === id);
  const form = {
    title: "Withdraw this standing approval?",
    subject: id,
    verb: "Withdraw",
    isDangerous: true,
    ended: current ? undefined : ENDED,
    explain,
    work: () => changeJournal("withdraw", { id }).then(() => ({ message: "Withdrawn." })),
  };
  const consequence = note(
    "New deals are put to you again. A quote made under it binds until its own end.",
  );
  const region = { role: "region", "aria-label": "Terms", tabindex: 0, class: "reading" };
  return h(Form, form, h("div", region, standingTerms(current ?? opened), consequence));
}
