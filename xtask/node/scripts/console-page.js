// A person watches and steers in Chromium while an agent works over MCP.
// Usage: HAWSER_HOME=EMPTY_FOLDER HASHLOCK_V1_URL=FAKE node console-page.js HAWSER

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { line, openBrowser, startAgent } from "./browser.js";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
const ORDER = { side: "SELL", amount: "2", baseToken: "ETH", quoteToken: "USDC" };

const [command = ""] = process.argv.slice(2);
const { HAWSER_HOME, HASHLOCK_V1_URL } = process.env;
assert(command && HAWSER_HOME && HASHLOCK_V1_URL, "see the usage at the top of this file");
writeFileSync(join(HAWSER_HOME, "config.toml"), "[hashlock.limits]\nETH = { per_day = '5' }");

const { browser, page, faults } = await openBrowser();
const server = spawn(command, ["console"], { stdio: ["ignore", "pipe", "ignore"] });
const [greeting] = await once(createInterface(server.stdout), "line");
const address = new URL(greeting.split(" ").at(-1));
const lab = await startAgent(command, "lab", { HAWSER_HOME });
const live = { HAWSER_HOME, HASHLOCK_V1_URL, HASHLOCK_API_KEY: "hk_live_interop" };
const desk = await startAgent(command, "hashlock", live);

const dialog = page.getByRole("dialog");
/** @param {string | RegExp} text */
const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
/** @param {string} name */
const press = (name) => page.getByRole("button", { name, exact: true }).click();
/** @param {string} name */
async function submit(name) {
  await dialog.getByRole("button", { name, exact: true }).click();
  await dialog.waitFor({ state: "detached" });
}

async function aPaymentOverMcpAppearsWithoutAReload() {
  await see("No network yet");
  await lab.call("run_scenario", line(MARKUP));
  await page.locator(".graph:not(.moving) .tag").getByText("250,000").first().waitFor();
  const places = () =>
    page.locator(".node").evaluateAll((all) => all.map((it) => it.getAttribute("transform")));
  const before = await places();
  const { invoice } = await lab.call("create_invoice", {
    networkId: 1,
    nodeName: "carol",
    amount: 60_000,
  });
  await Promise.all([
    page.locator(".channel[data-lit=succeeded]").nth(1).waitFor({ state: "attached" }),
    lab.call("pay_invoice", { networkId: 1, fromNode: "alice", invoice }),
  ]);
  await page.locator(".tag").getByText("189,999").waitFor();
  await see("alice → bob → carol");
  assert.deepEqual(await places(), before);
}

async function markupStaysText() {
  const { invoice } = await lab.call("create_invoice", {
    networkId: 1,
    nodeName: "bob",
    amount: 7,
    memo: MARKUP,
  });
  await press("Pay");
  await dialog.getByLabel("Or an invoice").fill(invoice);
  await dialog.getByText(MARKUP, { exact: true }).waitFor();
  assert.equal(await page.getByLabel("Network", { exact: true }).textContent(), `1 · ${MARKUP}`);
  assert.equal(await page.locator("b, img[src=x]").count(), 0);
  await submit("Pay");

  const drawing = await browser.newPage();
  const svg = execFileSync(command, ["lab", "graph", "1"]).toString("base64");
  await drawing.goto(`data:image/svg+xml;base64,${svg}`);
  assert.equal(await drawing.locator(".title").textContent(), MARKUP);
  assert.equal(await drawing.locator("b, img, parsererror").count(), 0);
  await drawing.close();
}

async function payingTakesAnInvoicesOwnAmount() {
  for (const typed of ["", "10000"]) {
    const bill = { networkId: 1, nodeName: "bob", amount: 88 };
    const { invoice } = await lab.call("create_invoice", bill);
    await press("Pay");
    await dialog.getByLabel("Amount").fill(typed);
    // In one turn of the page, so that no preview can come between.
    await dialog.getByLabel("Or an invoice").evaluate((field, text) => {
      Object.assign(field, { value: text }).dispatchEvent(new Event("input"));
      field.closest("form")?.requestSubmit();
    }, invoice);
    await dialog.waitFor({ state: "detached" });
  }
  const { mermaid } = await lab.call("show_network", { networkId: 1 });
  assert.match(mermaid, /alice 189,816/);
  await press("Pay");
  await dialog.getByLabel(/^To/).selectOption("alice");
  await dialog.getByRole("button", { name: "Pay" }).click();
  await see("alice would be paying itself");
  await submit("Cancel");
}

async function theKeyboardReachesANodesSettingsAndEvents() {
  await page.keyboard.press("/");
  await page.keyboard.type("bob");
  await page.keyboard.press("Enter");
  await see("payment forwarded");
  await page.getByRole("button", { name: "Open ports" }).press("Enter");
  await see(/^[0-9a-f]{66}@127\.0\.0\.1:\d+$/);
  await page.keyboard.press("Escape");
  await see("Latest payments");
  await page.getByLabel("Find a node").fill("zzz");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Escape");
  await see("Latest payments");
  assert.equal(await page.getByText("Scenario run").count(), 0);
}

async function thePageRunsANetworkThroughTheTools() {
  await press("New");
  await dialog.getByLabel("Shape").selectOption("no channels");
  await submit("Create and start");
  await page.locator("section[data-network='2']").waitFor();
  await press("Open channel");
  await dialog.getByLabel("Capacity").fill("1,5");
  await dialog.getByRole("button", { name: "Open" }).click();
  await dialog.getByRole("alert").getByText("sats").first().waitFor();
  await dialog.getByLabel("Capacity").fill("90000");
  await submit("Open");
  for (const [action, verb] of Object.entries({ Pay: "Pay", Mine: "Mine", Snapshot: "Save" })) {
    await press(action);
    await submit(verb);
  }
  const { mermaid } = await lab.call("show_network", { networkId: 2 });
  assert.match(mermaid, /alice 80,000 · carol 10,000/);
  await page.locator("[data-node=carol]").click();
  await page.getByRole("button", { name: "10k out" }).click();
  await press("Close channel");
  await submit("Close channel");
  await page.locator(".graph .channel").waitFor({ state: "detached" });
  await press("Restore");
  await submit("Restore");
  await press("Stop");
  await page.locator(".channel[data-state=inactive]").waitFor({ state: "attached" });
  await press("Start");
  await page.locator(".channel[data-state=active]").waitFor({ state: "attached" });
}

async function nodesAndNetworksAreNotMistakenForOthers() {
  await press("New");
  await dialog.getByLabel("Lightning nodes").fill("1");
  await dialog.getByRole("button", { name: "Create and start" }).click();
  await see("A line needs two nodes or more");
  await dialog.getByLabel("Lightning nodes").fill("2");
  await submit("Create and start");
  await page.locator("section[data-network='3']").waitFor();
  await lab.call("rename_node", { networkId: 3, oldName: "bob", newName: "merchant-one" });
  await page.locator("text.tag:not(.unseen)", { hasText: "merchant-one" }).waitFor();
  await press("Add node");
  await see("The others need their program installed");
  assert.match(await dialog.innerText(), /eclair/);
  await submit("Cancel");
  await lab.call("delete_network", { networkId: 3 });
  await see("There is no network 3 now");
  await page.waitForURL(/#networks$/);
}

async function anApprovalLetsExactlyOneCallThrough() {
  const orders = async () => (await desk.call("list_my_rfqs", {})).rfqs.length;
  await page.getByRole("link", { name: "Approvals" }).click();
  await see("Nothing is waiting");
  await desk.call("create_rfq", ORDER, "APPROVAL_REQUIRED");
  for (const words of [
    "2 ETH on ethereum (mainnet)",
    "2 of the daily limit of 5 ETH",
    "Expires in",
  ])
    await see(words);
  await press("Approve…");
  await desk.call("create_rfq", ORDER, "APPROVAL_REQUIRED");
  await submit("Approve once");
  await page.locator(".card[data-decision=approved]:focus").waitFor();
  await desk.call("create_rfq", ORDER);
  await desk.call("create_rfq", ORDER, "APPROVAL_REQUIRED");
  await see("4 of the daily limit of 5 ETH");
  await press("Deny");
  await see("The agent's call is refused");
  await page.locator(".card[data-decision=denied]:focus").waitFor();
  await desk.call("create_rfq", ORDER, "APPROVAL_DENIED");
  assert.equal(await orders(), 1);

  await page.getByRole("link", { name: "Activity" }).click();
  await see("baseToken=ETH");
  await page.getByLabel("Outcome").selectOption("failed");
  await see("No write matches");
}

async function aDealThatNoLongerFitsIsMarkedEvenWhileItIsAsked() {
  const waiting = { ...ORDER, amount: "3" };
  const passing = { ...ORDER, amount: "1" };
  await page.getByRole("link", { name: "Approvals" }).click();
  await desk.call("create_rfq", waiting, "APPROVAL_REQUIRED");
  const card = page.getByRole("article").filter({ hasText: "3 ETH on ethereum" });
  await card.getByRole("button", { name: "Approve…" }).click();
  await dialog.getByText("5 of the daily limit of 5 ETH").waitFor();
  const unasked = await startAgent(command, "hashlock", { ...live, HAWSER_APPROVAL: "off" });
  await unasked.call("create_rfq", passing).finally(() => unasked.client.close());
  await dialog.getByText("It no longer fits: it would make 6 ETH").waitFor();
  await submit("Cancel");
  await card.getByText("over limit").waitFor();
}

async function aReloadKeepsTheThemeAndOffersEveryTool() {
  const words = Object.entries(ORDER).map((pair) => pair.join("="));
  execFileSync(command, ["call", "--paper", "hashlock", "swap_quote", ...words]);
  await press("Switch between light and dark");
  await page.reload();
  await page.locator("html[data-theme=dark]").waitFor();
  // No row is loaded, so the names cannot have come from one.
  await page.route("**/api/log", (route) => route.abort());
  await page.getByRole("link", { name: "Activity" }).click();
  await page.getByLabel("Tool").selectOption("swap_quote");
  await page.unroute("**/api/log");
}

/** A page on another port of this machine has learnt the address, token and all. */
async function strangersAreRefused() {
  const elsewhere = createServer((_, response) => response.end("<!doctype html>")).listen(
    0,
    "127.0.0.1",
  );
  await once(elsewhere, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (elsewhere.address());
  const stranger = await browser.newPage();
  try {
    assert.equal((await stranger.goto(address.origin))?.status(), 401);
    await stranger.goto(`http://127.0.0.1:${port}/`);
    const body = JSON.stringify({ tool: "delete_network", arguments: { networkId: 1 } });
    const post = { url: `${address}api/call`, body };
    await stranger.evaluate(
      ({ url, body }) => fetch(url, { method: "POST", mode: "no-cors", body }).then(String, String),
      post,
    );
    assert.equal((await lab.call("list_networks", {})).networks.length, 2);
  } finally {
    await stranger.close();
    elsewhere.close();
  }
  assert(![...lab.heard, ...desk.heard].join().includes(address.pathname.slice(1, -1)));
}

async function thePageSaysWhenTheLabOrTheConsoleHasGone() {
  await page.getByRole("link", { name: "Networks" }).click();
  await page.locator("[data-node=carol]").waitFor();
  execFileSync(command, ["lab", "stop"]);
  await press("Start the lab");
  await page.locator("[data-node=carol]").waitFor();
  server.kill();
  await see("Disconnected");
}

try {
  await page.goto(address.href);
  for (const check of [
    aPaymentOverMcpAppearsWithoutAReload,
    markupStaysText,
    payingTakesAnInvoicesOwnAmount,
    theKeyboardReachesANodesSettingsAndEvents,
    thePageRunsANetworkThroughTheTools,
    nodesAndNetworksAreNotMistakenForOthers,
    anApprovalLetsExactlyOneCallThrough,
    aDealThatNoLongerFitsIsMarkedEvenWhileItIsAsked,
    aReloadKeepsTheThemeAndOffersEveryTool,
    strangersAreRefused,
    thePageSaysWhenTheLabOrTheConsoleHasGone,
  ]) {
    await check();
    assert.deepEqual(faults, []);
    console.log(`ok ${check.name}`);
  }
} finally {
  server.kill();
  await Promise.all([browser.close(), lab.client.close(), desk.client.close()]);
}
