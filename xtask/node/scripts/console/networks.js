// Making, choosing, copying and deleting networks. An action reaches only the one that it names.

import assert from "node:assert/strict";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { line } from "../browser.js";
import { PHONE } from "./session.js";

/** @import { Session } from "./session.js" */

/** @param {Session} session */
async function statuses(session) {
  /** @type {{networks: {status: string}[]}} */
  const { networks } = await session.lab("list_networks", {});
  return networks.map((network) => network.status);
}

/**
 * @param {Session} session
 * @param {number} id
 */
const shows = ({ page }, id) => page.locator(`.stage[data-network="${id}"]`).waitFor();

/** @param {Session} session */
export async function aNetworkIsMadeAndRunOnAPhone(session) {
  const { page, dialog } = session;
  await page.setViewportSize(PHONE);
  await session.open();
  await session.press("New network");
  await session.see("Channels of 1,000,000 sats are opened");
  await session.fill({ "Built-in nodes": "1" });
  await session.press("Create and start", dialog);
  await session.see("Channels need two built-in nodes or more");
  await session.inspect("new network");
  await session.fill({ "Built-in nodes": "3", Channels: "None" });
  await session.submit("Create and start");

  await session.press("Open channel");
  await session.fill({ Capacity: "90k" });
  await session.submit("Open");
  for (const verb of ["Pay", "Mine"]) {
    await session.press(verb);
    await session.submit(verb);
  }
  const { mermaid } = await session.lab("show_network", { networkId: 1 });
  assert.match(mermaid, /alice 80,000 · carol 10,000/);
  await session.inspect("overview");

  await session.button("Stop").dblclick({ delay: 150 });
  await page.locator(".channel[data-state=inactive]").waitFor({ state: "attached" });
  await session.button("Start").and(page.locator(":not([aria-busy])")).waitFor();
  assert.deepEqual(await statuses(session), ["Stopped"]);
  await session.lab("start_node", { networkId: 1, nodeName: "backend1" });
  await session.button("Stop").waitFor();
}

/** @param {Session} session */
export async function aBusyNetworkLendsItsButtonsToNoOther(session) {
  const { page } = session;
  await session.lab("run_scenario", line("quiet"));
  await session.openOnLine("busy");
  await shows(session, 2);
  // The lab answers for network 2 no more, as during a long call.
  await page.route("**/api/call", (route) => {
    const { tool, arguments: args } = route.request().postDataJSON();
    if (tool !== "show_network" || args.networkId !== 2) route.continue();
  });
  await session.lab("mine_blocks", { networkId: 2 });
  await page.reload();
  await session.see("Reading network 2");
  await page.getByLabel("Network", { exact: true }).selectOption("1");
  await session.press("Mine");
  await session.see("Network 1 · quiet", session.dialog);
  await session.submit("Cancel");
  await session.press("Stop");
  await session.button("Start").waitFor();
  assert.deepEqual(await statuses(session), ["Stopped", "Started"]);
}

/** @param {Session} session */
export async function aDialogEndsWithItsNetworkAndTheViewWaitsForIt(session) {
  const { page, dialog } = session;
  await session.openOnLine("first");
  await session.press("Manage");
  await session.press("Delete network");
  await session.lab("delete_network", { networkId: 1 });
  await session.lab("run_scenario", line("second"));
  await session.see("Network 1 has been deleted.", dialog);
  assert(await session.button("Delete", dialog).isDisabled());
  await shows(session, 1);
  await session.submit("Cancel");
  await session.see("Network 1, first, was deleted.");
  await shows(session, 2);

  await session.press("Manage");
  await session.press("Delete network");
  await session.submit("Delete");
  await session.see("No network yet");
  assert.equal(await page.locator(".toast:not(.good)").count(), 0);
}

/** @param {Session} session */
export async function aLongBuildShowsProgressAndIsCancelled(session) {
  await session.openOnLine();
  await session.press("New");
  await session.fill({ "Built-in nodes": "2,000" });
  await session.press("Create and start", session.dialog);
  await session.dialog.locator("progress[value]").waitFor();
  await session.submit("Cancel");
  await session.see(/cancelled/);
  assert.deepEqual(await statuses(session), ["Started"]);
  await shows(session, 1);
}

/** @param {Session} session */
export async function snapshotsAreSavedRestoredForkedAndDeleted(session) {
  const { page } = session;
  await session.openOnLine();
  const { height } = await session.lab("show_network", { networkId: 1 });
  await session.press("Manage");
  await session.press("Save a snapshot");
  await session.fill({ Name: "start" });
  await session.submit("Save");
  await session.see(new RegExp(`^block ${height} · \\d`));
  await session.inspect("manage");

  await session.lab("mine_blocks", { networkId: 1 });
  await session.see(`block ${height + 6}`);
  await session.press("Restore start");
  await session.submit("Restore");
  await session.see(`block ${height}`, page.locator(".toolbar"));
  await session.press("Rename");
  await session.fill({ Name: "renamed" });
  await session.submit("Rename");
  await session.press("Fork start");
  await session.submit("Fork");
  await shows(session, 2);

  await page.getByLabel("Network", { exact: true }).selectOption("1 · renamed");
  await session.press("Manage");
  await session.press("Delete start");
  await session.submit("Delete");
  assert.deepEqual((await session.lab("list_snapshots", { networkId: 1 })).snapshots, []);
}

/** @param {Session} session */
export async function anExportedNetworkIsImportedAgain(session) {
  const { page, dialog } = session;
  await session.openOnLine("café shop");
  await session.press("Manage");
  await session.press("Export");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    session.submit("Stop and export"),
  ]);
  assert.equal(download.suggestedFilename(), "café shop.zip");

  await session.press("Import");
  const file = dialog.getByLabel("File", { exact: true });
  await file.setInputFiles({
    name: "notes.zip",
    mimeType: "application/zip",
    buffer: Buffer.from("no zip"),
  });
  await session.press("Import", dialog);
  await session.see(/(^|[^/])notes\.zip/, dialog.getByRole("alert"));
  await session.inspect("import");
  await file.setInputFiles(await download.path());
  await session.submit("Import");
  await shows(session, 2);
  await session.press("Start");
  await page.locator(".channel[data-state=active]").nth(1).waitFor({ state: "attached" });
}

/** @param {Session} session */
export async function aDamagedNetworkSaysSoAndIsDeleted(session) {
  const { network } = await session.lab("create_network", { name: "damaged" });
  session.hawser("lab", "stop");
  for (const name of readdirSync(network.path))
    rmSync(join(network.path, name), { recursive: true });
  writeFileSync(join(network.path, "network.db"), "This is no database. ".repeat(50));
  await session.open();
  await session.see("Network 1 cannot be shown");
  await session.inspect("damaged network");
  await session.press("Delete network");
  await session.submit("Delete");
  await session.see("No network yet");
}
