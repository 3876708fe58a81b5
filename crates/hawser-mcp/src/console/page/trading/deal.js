// A deal that is put to a person: its card, and the dialog in which it is approved.

import { h } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { Form, openDialog, openDialogs } from "../ui/dialog.js";
import { badge, button, buttons } from "../ui/elements.js";
import { useStore } from "../ui/store.js";
import { ActionButton } from "../ui/toast.js";
import { Countdown, callout, serviceName } from "./parts.js";
import { changeJournal, waiting } from "./state.js";
import { dealTerms } from "./terms.js";

/** @import { Explain } from "../ui/problem.js" */
/** @import { Deal } from "./types.js" */

const OVER_LIMIT = "No approval lifts a limit: the call is refused until the deal fits.";
const REMARKS = {
  waiting: "Nothing has been sent.",
  approved: "It goes through once, when the agent makes the same call again.",
  denied: "The agent's call is refused.",
};

/** @param {Deal} deal */
const endOf = (deal) =>
  Date.parse(deal.expires_at) <= Date.now()
    ? "This deal has expired."
    : "This deal no longer waits. Activity shows what became of it.";

/**
 * @param {Deal} deal
 * @returns {Explain}
 */
const explainFor = (deal) => (error) =>
  error.code === "NOT_FOUND" || error.code === "INVALID_STATE"
    ? {
        message: endOf(deal),
        advice: "Your answer changed nothing.",
      }
    : {};

/** @param {Deal} deal */
const expiry = (deal) =>
  h(Countdown, { to: deal.expires_at, lead: "Expires in", passed: "Expired" });

/** @param {{deal: Deal, isGone: boolean}} props */
export function DealCard({ deal, isGone }) {
  const { id, decision, fits } = deal;
  const { card, keepFocus } = useFocusAfterAnswer(decision);
  const deny = async () => {
    keepFocus();
    await changeJournal("decide", { id, approved: false });
    return { message: "Denied." };
  };
  const approve = () => openDialog(h(ApproveDialog, { opened: deal, onAnswer: keepFocus }));
  const remark = fits || decision === "denied" ? REMARKS[decision] : OVER_LIMIT;
  const isAdvised = decision === "waiting" && fits && !isGone;
  return h(
    "article",
    {
      ref: card,
      class: "card",
      tabindex: -1,
      "data-decision": decision,
      "aria-label": `Deal ${id}`,
    },
    h(
      "header",
      {},
      badge(deal.is_paper ? "paper" : "mainnet"),
      decision !== "waiting" && badge(decision),
      !fits && badge("over limit"),
      deal.by_config_file?.fits === false && badge("over new limit"),
      h(
        "span",
        { class: "muted grow" },
        `${serviceName(deal.service)} ${deal.tool}, by ${deal.caller} · ${id}`,
      ),
      isGone ? badge("ended") : expiry(deal),
    ),
    dealTerms(deal),
    h(
      "footer",
      {},
      h("span", { class: "muted grow" }, isGone ? endOf(deal) : remark),
      buttons(
        decision !== "denied" &&
          h(ActionButton, {
            label: decision === "waiting" ? "Deny" : "Withdraw approval",
            work: deny,
            explain: explainFor(deal),
            attributes: { disabled: isGone },
          }),
        decision !== "approved" &&
          button("Approve…", approve, {
            class: isAdvised ? "primary" : undefined,
            disabled: isGone,
          }),
      ),
    ),
  );
}

/**
 * Moves the focus to the card once the user's own answer shows, since their button has gone by then.
 * @param {Deal["decision"]} decision
 */
function useFocusAfterAnswer(decision) {
  const card = useRef(/** @type {HTMLElement | null} */ (null));
  const answeredAt = useRef(/** @type {string | undefined} */ (undefined));
  const hasDialog = useStore(openDialogs).length > 0;
  useEffect(() => {
    if (hasDialog || !answeredAt.current || answeredAt.current === decision) return;
    answeredAt.current = undefined;
    card.current?.focus({ preventScroll: true });
  }, [decision, hasDialog]);
  return { card, keepFocus: () => void (answeredAt.current = decision) };
}

/**
 * It follows the deal that it was opened for, and cannot be confirmed once that has ended or
 * someone else has answered.
 * @param {{opened: Deal, onAnswer: () => void}} props
 */
function ApproveDialog({ opened, onAnswer }) {
  const current = useStore(waiting).value?.approvals.find(({ id }) => id === opened.id);
  const last = useRef(opened);
  const deal = (last.current = current ?? last.current);
  const elsewhere =
    deal.decision === opened.decision
      ? undefined
      : `This deal has been ${deal.decision} elsewhere.`;
  const work = async () => {
    onAnswer();
    /** @type {Deal} */
    const decided = await changeJournal("decide", { id: deal.id, approved: true });
    if (!decided.fits) return { message: "Approved.", warning: OVER_LIMIT };
    return { message: "Approved. Tell the agent to make the same call again." };
  };
  const form = {
    title: deal.is_paper ? "Approve this paper deal?" : "Approve this deal with real funds?",
    subject: `Deal ${deal.id}`,
    verb: "Approve once",
    isDangerous: true,
    ended: current ? elsewhere : endOf(deal),
    explain: explainFor(deal),
    work,
  };
  // The focus lets the keyboard scroll the terms.
  const region = { role: "region", "aria-label": "Terms", tabindex: 0, class: "reading" };
  return h(
    Form,
    form,
    h(
      "div",
      region,
      current && expiry(deal),
      !deal.fits && callout("bad", OVER_LIMIT),
      dealTerms(deal),
    ),
  );
}
