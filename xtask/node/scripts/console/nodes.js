// Finding, changing, moving and joining nodes.

import assert from "node:assert/strict";

import { line } from "../browser.js";
import { PHONE } from "./session.js";

/** @import { Session } from "./session.js" */

/**
 * Where a node is on the screen, once the graph is at rest.
 * @param {Session} session
 * @param {string} name
 */
async function middleOf(session, name) {
  await session.page.evaluate(
    "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))",
  );
  await session.page.locator(".graph:not(.moving)").waitFor();
  const box = await session.node(name).locator(".body").boundingBox();
  assert(box);
  return { x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2) };
}

/**
 * @param {Session} session
 * @param {string} name
 * @param {{x: number, y: number}} to
 */
async function drag(session, name, to) {
  const { mouse } = session.page;
  const from = await middleOf(session, name);
  await mouse.move(from.x, from.y);
  await mouse.down();
  await mouse.move(to.x, to.y, { steps: 5 });
  await mouse.up();
}

/**
 * Each node's place as the lab has it.
 * @param {Session} session
 */
async function places(session) {
  /** @type {{nodes: {name: string, x: number, y: number}[]}} */
  const { nodes } = await session.lab("show_network", { networkId: 1, format: "data" });
  return Object.fromEntries(nodes.map(({ name, x, y }) => [name, { x, y }]));
}

/** @param {Session} session */
export async function aNodeIsAddedFundedRenamedAndRemovedByKeyboard(session) {
  const { page, dialog } = session;
  const { keyboard } = page;
  const press = (/** @type {string} */ name) => session.pressByKeyboard(session.button(name));
  const confirm = async (/** @type {string} */ name) => {
    await session.pressByKeyboard(session.button(name, dialog));
    await dialog.waitFor({ state: "detached" });
  };
  await session.openOnLine();
  await press("Add node");
  await dialog.getByRole("option", { name: "LDK, built in" }).waitFor({ state: "attached" });
  await session.inspect("add node");
  await confirm("Add");
  await session.button("Add node").and(page.locator(":focus")).waitFor();
  await session.node("dave").waitFor();

  await keyboard.type("/dave\n");
  await press("Deposit");
  await keyboard.press("ControlOrMeta+a");
  await keyboard.type("1.25M\n");
  await session.see("1,250,000 sats", page.locator(".facts"));
  await session.inspect("node");

  await press("Rename");
  await keyboard.press("ControlOrMeta+a");
  await keyboard.type("merchant-one\n");
  await page.getByRole("heading", { name: /^merchant-one/ }).waitFor();
  await page.locator("text.tag:not(.unseen)", { hasText: "merchant-one" }).waitFor();
  await press("Remove");
  await confirm("Remove");
  await session.node("merchant-one").waitFor({ state: "detached" });
  await page.locator(".panel:focus").waitFor();
}

/** @param {Session} session */
export async function aDialogDoesNotRemoveAnotherNodeOfTheSameName(session) {
  await session.openOnLine();
  await session.node("carol").click();
  await session.press("Remove");
  await session.lab("rename_node", { networkId: 1, oldName: "carol", newName: "shop" });
  await session.lab("rename_node", { networkId: 1, oldName: "bob", newName: "carol" });
  await session.see("carol has been removed or renamed.", session.dialog);
  assert(await session.button("Remove", session.dialog).isDisabled());
}

/** @param {Session} session */
export async function aChoiceInAFormDoesNotPassToAnotherNodeOfItsName(session) {
  await session.openOnLine();
  await session.press("Pay");
  await session.lab("rename_node", { networkId: 1, oldName: "carol", newName: "shop" });
  await session.lab("rename_node", { networkId: 1, oldName: "bob", newName: "carol" });
  await session.press("Pay", session.dialog);
  await session.see("carol has been removed or renamed.", session.dialog);
  assert.deepEqual((await session.lab("list_payments", { networkId: 1 })).payments, []);
}

/** @param {Session} session */
export async function aLoneNodeIsToldThatAChannelNeedsAnother(session) {
  const nodes = [{ implementation: "ldk" }, { implementation: "bitcoind" }];
  await session.lab("create_network", { name: "one", nodes });
  await session.lab("start_network", { networkId: 1 });
  await session.open();
  await session.node("alice").click();
  await session.press("New channel");
  await session.see("A channel needs two nodes.", session.dialog);
}

/** @param {Session} session */
export async function aNodeDroppedOnAnotherOpensAChannel(session) {
  await session.openOnLine();
  const before = await places(session);
  await drag(session, "carol", await middleOf(session, "alice"));
  assert.equal(await session.dialog.getByLabel(/^From/).inputValue(), "carol");
  assert.equal(await session.dialog.getByLabel(/^To/).inputValue(), "alice");
  assert.deepEqual(await places(session), before);
  await session.inspect("open channel");
  await session.submit("Open");
  await session.page.locator(".channel").nth(2).waitFor({ state: "attached" });
}

/** @param {Session} session */
export async function aFingerChoosesAndJoinsNodes(session) {
  const { page } = session;
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Emulation.setTouchEmulationEnabled", { enabled: true });
  const touch = async (/** @type {{x: number, y: number}[]} */ ...path) => {
    for (const [step, point] of path.entries()) {
      const type = step === 0 ? "touchStart" : "touchMove";
      await devtools.send("Input.dispatchTouchEvent", { type, touchPoints: [point] });
    }
    await devtools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  };
  await page.setViewportSize(PHONE);
  await session.openOnLine();
  const carol = await middleOf(session, "carol");
  await touch(carol);
  await page.getByRole("heading", { name: /^carol/ }).waitFor();
  await touch(carol, { x: carol.x, y: carol.y - 30 }, await middleOf(session, "alice"));
  assert.equal(await session.dialog.getByLabel(/^From/).inputValue(), "carol");
  assert.equal(await session.dialog.getByLabel(/^To/).inputValue(), "alice");
}

/** @param {Session} session */
export async function aMovedNodeKeepsItsPlace(session) {
  const { page } = session;
  const saved = () =>
    page.waitForResponse((it) => Boolean(it.request().postData()?.includes("place_nodes")));
  await session.openOnLine();
  const before = await places(session);
  const start = await middleOf(session, "bob");
  const target = { x: start.x, y: start.y - 90 };
  await Promise.all([saved(), drag(session, "bob", target)]);
  const landed = await middleOf(session, "bob");
  assert(Math.hypot(landed.x - target.x, landed.y - target.y) < 3);

  await session.node("alice").click();
  await Promise.all([saved(), page.keyboard.press("Shift+ArrowDown")]);
  const moved = await places(session);
  assert(moved.bob && before.bob && moved.bob.y < before.bob.y - 50);
  assert.equal(moved.alice?.y, (before.alice?.y ?? 0) + 30);
  assert.deepEqual(moved.carol, before.carol);

  await session.lab("open_channel", {
    networkId: 1,
    fromNode: "carol",
    toNode: "alice",
    sats: 50_000,
  });
  session.hawser("lab", "stop");
  assert.deepEqual(await places(session), moved);
  await page.reload();
  await session.press("Manage");
  await Promise.all([saved(), session.press("Reset layout")]);
  assert.notDeepEqual(await places(session), moved);
}

/** @param {Session} session */
export async function aSearchInALargeNetworkEndsWithEscape(session) {
  const { page } = session;
  const search = page.getByLabel("Find a node");
  const nodes = [{ implementation: "ldk", count: 200 }, { implementation: "bitcoind" }];
  await session.lab("create_network", { name: "large", nodes });
  await session.open();
  const whole = await middleOf(session, "alice");
  await page.keyboard.type("/alice\n");
  await page.getByRole("heading", { name: /^alice/ }).waitFor();
  assert.notDeepEqual(await middleOf(session, "alice"), whole);
  await page.keyboard.press("Escape");
  await session.see("Latest payments");
  const again = await middleOf(session, "alice");
  assert(Math.hypot(again.x - whole.x, again.y - whole.y) < 2);

  await page.keyboard.type("/alice/stopped");
  assert.equal(await search.inputValue(), "stopped");
  await session.see("0 nodes found");
  await page.keyboard.press("Escape");
  await session.lab("run_scenario", line("later"));
  await page.getByRole("option", { name: "2 · later" }).waitFor({ state: "attached" });
  await session.see("201", page.locator(".figures"));
}

/** @param {Session} session */
export async function aLogIsFollowedUntilItsReaderScrollsBack(session) {
  const log = session.page.getByRole("region", { name: "bob's log" });
  const pay = () =>
    session.lab("send_keysend", { networkId: 1, fromNode: "alice", toNode: "carol", amount: 5 });
  await session.openOnLine();
  await session.node("bob").click();
  await session.press("Log");
  await pay();
  await session.see(/update_id from 4 to 5/, log);
  await session.inspect("log");

  await log.press("Home");
  await session.see("Paused");
  const text = await log.textContent();
  await pay();
  await session.page.locator(".channel[data-lit]").first().waitFor({ state: "attached" });
  assert.equal(await log.textContent(), text);
  await session.press("Follow");
  await session.see(/update_id from 9 to 10/, log);
  await session.press("Events");
  await session.see("payment forwarded");
  await session.inspect("events");
}
