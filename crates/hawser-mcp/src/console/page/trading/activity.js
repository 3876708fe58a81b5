// The Activity view: the journal of writes, newest first.

import { coalesced, request } from "./api.js";
import { errorContent } from "./dialog.js";
import { badge, button, emptyState, facts, fill, html } from "./dom.js";
import { truncateEnd, when } from "./format.js";

/** @import { Write } from "./types.js" */

const PAGE_ROWS = 100;
const MAX_ROWS = 2000;

export class Activity {
  #limit = PAGE_ROWS;
  /** @type {Set<string>} The writes that are unfolded. */
  #open = new Set();
  #filters = {
    service: this.#filter("Service", "All services", ["hashlock", "huly", "polar"]),
    tool: this.#filter("Tool", "All tools", []),
    outcome: this.#filter("Outcome", "All outcomes", [
      "done",
      "failed",
      "unknown",
      "sending",
      "denied",
      "expired",
      "over_limit",
    ]),
  };
  #list = html("div", { class: "writes" });
  refresh = coalesced(() => this.#load());
  element = html(
    "div",
    { class: "sheet wide" },
    html(
      "div",
      { class: "filters" },
      html("h1", { class: "grow" }, "Activity"),
      Object.values(this.#filters),
    ),
    this.#list,
  );

  enter() {
    this.refresh();
    // If the journal cannot be read, the list says why.
    request("tools").then(
      ({ tools }) => this.#addToolOptions(tools),
      () => {},
    );
  }

  /**
   * @param {string} label
   * @param {string} all
   * @param {string[]} values
   */
  #filter(label, all, values) {
    const options = [
      html("option", { value: "" }, all),
      ...values.map((it) => html("option", {}, it)),
    ];
    return html("select", { "aria-label": label, onchange: () => this.refresh() }, options);
  }

  async #load() {
    const chosen = Object.entries(this.#filters).filter(([, { value }]) => value);
    const filter = Object.fromEntries(chosen.map(([name, { value }]) => [name, value]));
    /** @type {{writes: Write[], has_more: boolean} | Error} */
    const page = await request("log", { ...filter, limit: this.#limit }).catch((error) => error);
    if (page instanceof Error) {
      return fill(
        this.#list,
        emptyState("The journal cannot be read", html("p", { class: "lines" }, errorContent(page))),
      );
    }
    this.#addToolOptions(page.writes.map((write) => write.tool));
    const nothing = chosen.length
      ? emptyState("No write matches")
      : emptyState(
          "Nothing has been written yet",
          html(
            "p",
            {},
            "Every change that an agent makes in Hashlock, Huly or the Polar app is recorded here. The lab's history is with each node, under Networks.",
          ),
        );
    const more = () => {
      // The button may go, and the reader goes on from the last row.
      [...this.#list.querySelectorAll("summary")].at(-1)?.focus({ preventScroll: true });
      this.#limit = Math.min(this.#limit * 2, MAX_ROWS);
      this.refresh();
    };
    const rest =
      this.#limit < MAX_ROWS
        ? button("Show older", more)
        : html("p", { class: "muted" }, "hawser log has the older ones.");
    fill(
      this.#list,
      page.writes.length ? page.writes.map((it) => this.#row(it)) : nothing,
      page.has_more && rest,
    );
  }

  /** @param {string[]} tools */
  #addToolOptions(tools) {
    const select = this.#filters.tool;
    for (const tool of new Set(tools)) {
      const options = [...select.options].slice(1);
      if (options.some(({ value }) => value === tool)) continue;
      select.add(
        html("option", {}, tool),
        options.find(({ value }) => value > tool),
      );
    }
  }

  /** @param {Write} write */
  #row(write) {
    const { id, service, place } = write;
    const argumentTexts = Object.entries(write.arguments).map(
      ([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`,
    );
    const summary = html(
      "summary",
      { "data-key": id },
      html("time", { class: "muted" }, when(new Date(write.at))),
      html("span", {}, badge(write.outcome)),
      html(
        "span",
        {},
        html("span", { class: "muted" }, place === "paper" ? `${service} (paper) ` : `${service} `),
        html("strong", {}, write.tool),
      ),
      html("span", { class: "muted" }, truncateEnd(argumentTexts.join("  "), 200)),
    );
    const ontoggle = (/** @type {ToggleEvent} */ { newState }) =>
      newState === "open" ? this.#open.add(id) : this.#open.delete(id);
    return html("details", { open: this.#open.has(id), ontoggle }, summary, writeFacts(write));
  }
}

/** @param {Write} write */
export function writeFacts(write) {
  const json = (/** @type {unknown} */ value) => html("pre", {}, JSON.stringify(value, null, 2));
  const text = write.result?.text;
  return facts([
    ["Deal", write.summary],
    ["Sent to", write.place],
    ["Caller", write.caller],
    ["Arguments", json(write.arguments)],
    [
      "Result",
      typeof text === "string" ? html("pre", {}, text) : write.result && json(write.result),
    ],
    ["Error", write.error?.message],
    ["Request id", write.request_id],
    ["Approval", write.approval_id],
    ["Settled by hand", write.settled_at && when(new Date(write.settled_at))],
    ["Id", write.id],
  ]);
}
