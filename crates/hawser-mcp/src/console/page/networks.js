// The Networks view: a toolbar, the live graph, and a panel for what is chosen in it.

import { createNetwork, mine, openChannel, pay, saveSnapshot } from "./actions.js";
import { ApiError, call, coalesced, followLab, listAll } from "./api.js";
import { channelDetails, fetchExtras, nodeDetails } from "./details.js";
import { buttonAction, errorContent, toast } from "./dialog.js";
import { badge, button, emptyState, fill, html } from "./dom.js";
import { grouped } from "./format.js";
import { Graph } from "./graph.js";
import { overview } from "./overview.js";

/** @import { Extras } from "./details.js" */
/** @import { Child } from "./dom.js" */
/** @import { Choice, Picture } from "./types.js" */

export class Networks {
  /** @type {{id: number, name: string, status: string}[]} */
  #networks = [];
  /** @type {number | undefined} Without one, the view follows the newest network that runs. */
  #pinned;
  /** @type {Picture | undefined} */
  #picture;
  /** @type {Choice} */
  #choice = {};
  /** @type {Extras} */
  #extras = {};
  #isLabStopped = false;
  #graph = new Graph((choice) => this.#choose(choice), { ownsWheel: true });
  #toolbar = html("div", { class: "toolbar" });
  #search = html("input", {
    type: "search",
    placeholder: "Find a node",
    "aria-label": "Find a node",
  });
  #panel = html("div", { class: "panel" });
  #stage = html(
    "div",
    { class: "stage", hidden: true },
    this.#graph.element,
    html("aside", {}, this.#search, this.#panel),
  );
  #blank = html("div", { class: "blank" });
  #refresh = coalesced(() => this.#load());
  element = html("div", { class: "networks" }, this.#toolbar, this.#stage, this.#blank);

  constructor() {
    followLab((event) => {
      if (event === "changed") this.#refresh();
      else if (this.#picture || this.#networks.length > 0) this.#showStopped();
    });
    this.#search.addEventListener("input", () => this.#choose({}));
    this.#search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !this.#search.value) return;
      event.preventDefault();
      this.#panel.querySelector("button")?.click();
    });
    addEventListener("keydown", (event) => {
      if (!this.element.isConnected || document.querySelector("dialog")) return;
      if (event.key === "Escape") {
        this.#search.value = "";
        this.#choose({});
      }
      if (event.key === "/" && event.target !== this.#search) {
        event.preventDefault();
        this.#search.focus();
      }
    });
  }

  /** @param {string} [id] The network that the address names. */
  enter(id) {
    const pinned = Number(id) || undefined;
    // The view keeps up while another is shown, and a needless call could restart a stopping lab.
    const isCurrent = this.#picture !== undefined && pinned === this.#pinned;
    this.#pinned = pinned;
    if (!isCurrent && !this.#isLabStopped) this.#refresh();
  }

  async #load() {
    try {
      const wanted = this.#pinned ?? this.#picture?.networkId;
      const networks = (this.#networks = await listAll("list_networks", "networks"));
      this.#isLabStopped = false;
      if (wanted && !networks.some(({ id }) => id === wanted)) this.#reportGone(wanted);
      const followed = networks.findLast(
        (it) => it.status === "Started" || it.id === this.#picture?.networkId,
      );
      const shown = networks.find(({ id }) => id === this.#pinned) ?? followed ?? networks.at(-1);
      if (!shown) return this.#showWelcome();
      this.#showToolbar(shown.id);
      this.#show(await call("show_network", { networkId: shown.id, format: "data" }));
      await this.#loadExtras();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // The page's banner reports a lost connection, and the last picture stays in view.
      if (error.code === "DISCONNECTED") return;
      const retry = button("Try again", () => this.#refresh());
      this.#showBlank(
        "This cannot be shown",
        html("p", { class: "lines" }, errorContent(error)),
        retry,
      );
    }
  }

  /**
   * Says that a network is gone, so that the user does not take the next one shown for it.
   * @param {number} id
   */
  #reportGone(id) {
    toast([`There is no network ${id} now.`], "bad");
    if (id !== this.#pinned) return;
    this.#pinned = undefined;
    if (this.element.isConnected) location.replace("#networks");
  }

  async #loadExtras() {
    const picture = this.#picture;
    const choice = this.#choice;
    const extras = picture ? await fetchExtras(picture, choice) : {};
    if (choice !== this.#choice) return;
    this.#extras = extras;
    this.#showPanel();
  }

  /** @param {Picture} picture */
  #show(picture) {
    const isAnother = picture.networkId !== this.#picture?.networkId;
    this.#picture = picture;
    this.#stage.hidden = false;
    this.#blank.hidden = true;
    this.#graph.show(picture);
    if (isAnother) this.#choose({});
    this.#showToolbar(picture.networkId);
    this.#showPanel();
  }

  /** @param {Choice} choice */
  #choose(choice) {
    const hadFocus = this.#panel.contains(document.activeElement);
    this.#choice = choice;
    this.#extras = {};
    this.#graph.choose(choice);
    this.#showPanel();
    if (choice.payment === undefined) this.#panel.scrollTop = 0;
    if (hadFocus && document.activeElement === document.body)
      this.#panel.querySelector("button")?.focus();
    this.#loadExtras();
  }

  #showPanel() {
    const picture = this.#picture;
    const choice = this.#choice;
    if (!picture) return;
    const choose = (/** @type {Choice} */ next) => {
      this.#search.value = "";
      this.#choose(next);
      this.#graph.revealChoice();
    };
    const context = { picture, choice, choose };
    const node = picture.nodes.find(({ name }) => name === choice.node);
    const channel = picture.channels.find(({ point }) => point === choice.channel);
    if (node) fill(this.#panel, nodeDetails(context, node, this.#extras));
    else if (channel) fill(this.#panel, channelDetails(context, channel, this.#extras));
    else fill(this.#panel, overview(context, this.#search.value.trim().toLowerCase()));
  }

  /** @param {number} networkId */
  #showToolbar(networkId) {
    const options = this.#networks.map(({ id, name }) =>
      html("option", { value: id, selected: id === networkId }, `${id} · ${name || "unreadable"}`),
    );
    const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
      location.hash = `networks/${target.value}`;
    };
    const chooser = html(
      "select",
      { "aria-label": "Network", "data-key": "network", onchange },
      options,
    );
    const picture = this.#picture?.networkId === networkId ? this.#picture : undefined;
    fill(this.#toolbar, chooser, button("New", createNetwork), picture && this.#controls(picture));
  }

  /** @param {Picture} picture */
  #controls({ networkId, status, height, nodes }) {
    // A button outlives the picture that it was drawn from, so it acts on the current one.
    const onCurrent = (/** @type {(picture: Picture, node?: string) => void} */ action) => () => {
      if (this.#picture) action(this.#picture, this.#choice.node);
    };
    const disabled = !nodes.some((node) => node.status === "Started");
    const [verb, tool] =
      status === "Stopped" ? ["Start", "start_network"] : ["Stop", "stop_network"];
    const power = {
      "data-key": "network power",
      "data-network": networkId,
      class: disabled && "primary",
    };
    return [
      badge(status),
      html("span", { class: "muted grow" }, `block ${grouped(height)}`),
      button("Pay", onCurrent(pay), { disabled, class: !disabled && "primary" }),
      button("Open channel", onCurrent(openChannel), { disabled }),
      button("Mine", onCurrent(mine), { disabled }),
      button("Snapshot", onCurrent(saveSnapshot)),
      button(
        verb,
        buttonAction(() => call(tool, { networkId })),
        power,
      ),
    ];
  }

  /**
   * @param {string} title
   * @param {...Child} advice
   */
  #showBlank(title, ...advice) {
    this.#picture = undefined;
    this.#stage.hidden = true;
    this.#blank.hidden = false;
    fill(this.#blank, emptyState(title, advice));
  }

  #showWelcome() {
    fill(this.#toolbar);
    this.#showBlank(
      "No network yet",
      html("p", {}, "Make one here, or ask your agent and watch it appear:"),
      html("blockquote", {}, "Build a network where alice pays carol 10,000 sats through bob."),
      button("New network", createNetwork, { class: "primary" }),
    );
  }

  #showStopped() {
    this.#isLabStopped = true;
    fill(this.#toolbar);
    this.#showBlank(
      "The lab is stopped",
      html("p", {}, "Its networks are saved, and resume at the next call from anyone."),
      button("Start the lab", () => this.#refresh(), { class: "primary" }),
    );
  }
}
