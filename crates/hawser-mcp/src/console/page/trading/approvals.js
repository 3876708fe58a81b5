// The Approvals view: deals that wait for a yes or no, and writes whose outcome nobody knows.

import { writeFacts } from "./activity.js";
import { request } from "./api.js";
import { buttonAction, openForm } from "./dialog.js";
import { badge, button, emptyState, fill, html } from "./dom.js";
import { when } from "./format.js";

/** @import { Approval, Write } from "./types.js" */

const OVER_LIMIT = "No approval lifts a limit: the call is refused until the deal fits.";

export class Approvals {
  element = html("div", { class: "sheet", tabindex: -1, "data-key": "approvals" });
  #refresh;
  /** Old and new cards count down from one moment, so that an unchanged card is left in place. */
  #now = Date.now();
  /** @type {{id: string, place: HTMLElement} | undefined} The deal in the dialog, kept current. */
  #dialogDeal;

  /** @param {() => void} refresh Reads the journal again. */
  constructor(refresh) {
    this.#refresh = refresh;
    setInterval(() => this.#tick(), 1000);
  }

  enter() {
    this.#refresh();
  }

  /**
   * @param {Approval[]} deals
   * @param {Write[]} writes
   */
  show(deals, writes) {
    this.#tick();
    const inDialog = deals.find((deal) => deal.id === this.#dialogDeal?.id);
    if (inDialog && this.#dialogDeal) fill(this.#dialogDeal.place, terms(inDialog));
    const nothing = emptyState(
      "Nothing is waiting for you",
      html(
        "p",
        {},
        "When an agent wants to commit real funds, the deal waits here until you decide. Paper and testnet deals need no approval.",
      ),
    );
    fill(
      this.element,
      deals.length + writes.length === 0 && nothing,
      deals.length > 0 && html("h1", {}, "Deals"),
      deals.map((deal) => this.#deal(deal)),
      writes.length > 0 && html("h1", {}, "Unknown outcomes"),
      writes.map((write) => this.#unknown(write)),
    );
  }

  #tick() {
    this.#now = Date.now();
    for (const time of this.element.querySelectorAll("time"))
      fill(time, this.#expiry(time.dateTime));
  }

  /** @param {string} moment */
  #expiry(moment) {
    const seconds = Math.max(Math.floor((Date.parse(moment) - this.#now) / 1000), 0);
    return `Expires in ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }

  /**
   * @param {string} action
   * @param {object} body
   * @param {string} message
   */
  async #answer(action, body, message) {
    await request(action, body).finally(this.#refresh);
    return { message };
  }

  /** @param {Approval} deal */
  #deal(deal) {
    const { id, decision, expires_at, fits } = deal;
    const approve = () => {
      this.#dialogDeal = { id, place: html("div", {}, terms(deal)) };
      openForm({
        title: "Approve this deal with real funds?",
        content: [this.#dialogDeal.place],
        verb: "Approve once",
        isDangerous: true,
        work: async () => {
          /** @type {Approval} */
          const decided = await request("decide", { id, approved: true }).finally(this.#refresh);
          const next = decided.fits ? "Tell the agent to make the same call again." : OVER_LIMIT;
          return { message: `Approved. ${next}` };
        },
      });
    };
    const deny = buttonAction(() => this.#answer("decide", { id, approved: false }, "Denied."));
    const remark = {
      waiting: "Nothing has been sent.",
      approved: "It goes through once, when the agent makes the same call again.",
      denied: "The agent's call is refused.",
    };
    return html(
      "article",
      {
        class: "card",
        tabindex: -1,
        "data-key": id,
        "data-decision": decision,
        "aria-label": `Deal ${id}`,
      },
      html(
        "header",
        {},
        badge("mainnet"),
        decision !== "waiting" && badge(decision),
        !fits && badge("over limit"),
        html(
          "span",
          { class: "muted grow" },
          `${deal.service} ${deal.tool}, by ${deal.caller} · ${id}`,
        ),
        html(
          "time",
          { datetime: expires_at, title: when(new Date(expires_at)) },
          this.#expiry(expires_at),
        ),
      ),
      terms(deal),
      html(
        "footer",
        {},
        html(
          "span",
          { class: "muted grow" },
          fits || decision === "denied" ? remark[decision] : OVER_LIMIT,
        ),
        decision !== "denied" &&
          button(decision === "waiting" ? "Deny" : "Withdraw approval", deny, {
            "data-key": `deny ${id}`,
          }),
        decision !== "approved" &&
          button("Approve…", approve, {
            class: decision === "waiting" && fits && "primary",
            "data-key": `approve ${id}`,
          }),
      ),
    );
  }

  /** @param {Write} write */
  #unknown(write) {
    const { id, service, tool } = write;
    const settle = (/** @type {string} */ verb, /** @type {boolean} */ happened) => {
      const consequence = happened
        ? "It goes on counting against your limits, and a repeat under its request id sends nothing."
        : "If the agent repeats the call, it is sent. If the first did arrive, it then happens twice.";
      const form = {
        title: `Have you checked in ${service}?`,
        content: [html("p", {}, consequence)],
        verb,
        isDangerous: true,
        work: () => this.#answer("settle", { id, happened }, "Settled."),
      };
      return button(verb, () => openForm(form), { "data-key": `${verb} ${id}` });
    };
    return html(
      "article",
      { class: "card", "aria-label": `Write ${id}` },
      html(
        "header",
        {},
        badge("unknown"),
        html("span", { class: "muted grow" }, `${service} ${tool}, by ${write.caller}`),
        when(new Date(write.at)),
      ),
      writeFacts(write),
      html(
        "footer",
        {},
        html(
          "span",
          { class: "muted grow" },
          `It was sent, and no answer came. Look in ${service} first.`,
        ),
        settle("It did not happen", false),
        settle("It happened", true),
      ),
    );
  }
}

/**
 * Every line of the text that the terminal would show, with the two sides set apart.
 * @param {Approval} deal
 */
function terms({ summary, limit_use, limit_shares }) {
  const [action, ...lines] = summary.split("\n");
  const line = (/** @type {string} */ text) => {
    const [, label, rest = text] = /^([\w ]{1,12}): (.*)$/.exec(text) ?? [];
    const isSide = label?.startsWith("You ");
    return html(
      "p",
      { class: isSide ? "side" : "term" },
      html("span", { class: "muted" }, label),
      html("span", {}, isSide ? rest.replace(/\.$/, "") : rest),
    );
  };
  const limit = (/** @type {string} */ text, /** @type {number} */ index) => {
    const share = limit_shares[index];
    const meter =
      share?.is_over === false &&
      html("meter", { value: share.used, max: share.limit, "aria-hidden": "true" });
    return html(
      "p",
      { class: "term" },
      html("span", { class: "muted" }, "Limit"),
      html("span", { class: share?.is_over && "over" }, text, meter),
    );
  };
  const limits = limit_use.length > 0 ? limit_use : ["No daily limit counts this call."];
  return html(
    "div",
    { class: "terms" },
    html("p", { class: "action" }, action),
    lines.map(line),
    limits.map(limit),
  );
}
