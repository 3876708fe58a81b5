// The page's frame: its three views, the count of what waits, and the state of the connection.

import { Activity } from "./activity.js";
import { ApiError, coalesced, request } from "./api.js";
import { Approvals } from "./approvals.js";
import { button, fill, html, set } from "./dom.js";
import { Networks } from "./networks.js";

/** @import { Approval, Write } from "./types.js" */

/** How often the journal is read. Other processes and machines write it, and send no event. */
const POLL_MS = 1500;

const poll = coalesced(readJournal);
const views = {
  networks: new Networks(),
  approvals: new Approvals(poll),
  activity: new Activity(),
};
const count = html("span", { class: "count" });
const tabs = {
  networks: html("a", { href: "#networks" }, "Networks"),
  approvals: html("a", { href: "#approvals" }, "Approvals", count),
  activity: html("a", { href: "#activity" }, "Activity"),
};
const banner = html("p", { class: "banner", role: "alert" });
const main = html("main");

function route() {
  const [given, argument] = location.hash.slice(1).split("/");
  const name = given === "approvals" || given === "activity" ? given : "networks";
  for (const tab of Object.values(tabs)) set(tab, { "aria-current": tab === tabs[name] && "page" });
  if (name === "networks") tabs.networks.hash = argument ? `networks/${argument}` : name;
  if (!views[name].element.isConnected) main.replaceChildren(views[name].element);
  views[name].enter(argument);
}

async function readJournal() {
  try {
    /** @type {{approvals: Approval[], unknown_outcomes: Write[]}} */
    const { approvals, unknown_outcomes } = await request("waiting");
    const waiting =
      approvals.filter((it) => it.decision === "waiting").length + unknown_outcomes.length;
    views.approvals.show(approvals, unknown_outcomes);
    fill(count, waiting > 0 && String(waiting));
    document.title = waiting > 0 ? `(${waiting}) Hawser` : "Hawser";
    fill(banner);
    main.inert = false;
    if (views.activity.element.isConnected) views.activity.refresh();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    main.inert = error.code === "DISCONNECTED";
    const command = html("code", {}, "hawser console");
    if (main.inert)
      fill(
        banner,
        "Disconnected: what you see may be out of date. Run ",
        command,
        " and open its new address.",
      );
    else fill(banner, `${error.message} ${error.hint}`);
  }
}

/** The local storage, unless the browser refuses it. Then the theme is just not remembered. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? usual) === "dark" ? "light" : "dark";
  storage()?.setItem("theme", dataset.theme);
}

set(document.documentElement, { "data-theme": storage()?.getItem("theme") ?? undefined });
const brand = html("span", { class: "brand" }, html("img", { src: "icon.svg", alt: "" }), "Hawser");
const theme = button("", switchTheme, {
  class: "quiet theme",
  "aria-label": "Switch between light and dark",
});
document.body.prepend(
  html("header", { class: "top" }, brand, html("nav", {}, Object.values(tabs)), theme),
  banner,
  main,
);
addEventListener("hashchange", route);
route();
poll();
setInterval(poll, POLL_MS);
