// Making payments and invoices, and what the page says of them.

import assert from "node:assert/strict";

import { line } from "../browser.js";
import { readQrCode } from "./qr.js";

/** @import { Session } from "./session.js" */

const ALICE_TO_CAROL = { networkId: 1, fromNode: "alice", toNode: "carol" };

/** @param {Session} session */
const paymentList = ({ page }) => page.getByRole("region", { name: "Latest payments" });

/** @param {Session} session */
export async function aPaymentOverMcpAppearsWithoutAReload(session) {
  const { page } = session;
  await session.open();
  await session.see("No network yet");
  await session.lab("run_scenario", line("three"));
  await page.locator(".graph:not(.moving) .tag").getByText("250,000").first().waitFor();
  const places = () =>
    page.locator(".node").evaluateAll((all) => all.map((it) => it.getAttribute("transform")));
  const before = await places();
  await Promise.all([
    page.locator(".channel[data-lit=succeeded]").nth(1).waitFor({ state: "attached" }),
    session.lab("send_keysend", { ...ALICE_TO_CAROL, amount: 60_000 }),
  ]);
  await page.locator(".tag").getByText("189,999").waitFor();
  await session.see("alice → bob → carol", paymentList(session));
  assert.deepEqual(await places(), before);
  assert.equal(await page.getByText("Scenario run").count(), 0);
}

/** @param {Session} session */
export async function aPastRouteFollowsARenameAndOutlivesItsChannels(session) {
  await session.openOnLine();
  const { route } = await session.lab("send_keysend", { ...ALICE_TO_CAROL, amount: 1000 });
  await session.lab("rename_node", { networkId: 1, oldName: "alice", newName: "shop" });
  await session.lab("close_channel", {
    networkId: 1,
    nodeName: "bob",
    channelPoint: route[0][1].channelPoint,
  });
  await session.page.reload();
  await session.see("shop → bob → carol", paymentList(session));
}

/** @param {Session} session */
export async function aLongRouteNamesItsPayee(session) {
  const scenario = { version: 1, name: "long", shape: { kind: "line", nodes: 9 } };
  await session.lab("run_scenario", { yaml: JSON.stringify(scenario), keep: true });
  await session.lab("send_keysend", { networkId: 1, fromNode: "alice", toNode: "ivan", amount: 5 });
  await session.open();
  const route = paymentList(session).getByText(/^alice → bob → 4 more → .* → ivan$/);
  assert(await route.evaluate((element) => element.scrollWidth <= element.clientWidth));
}

/** @param {Session} session */
export async function numbersAreTypedAsThePagePrintsThem(session) {
  const alert = session.dialog.getByRole("alert");
  await session.openOnLine();
  for (const typed of ["10,000", "2.5k", "1 000 sats"]) {
    await session.press("Pay");
    await session.fill({ Amount: typed });
    await session.submit("Pay");
  }
  await session.press("Pay");
  for (const typed of ["10.000", "1,5", "0,500", "-3"]) {
    await session.fill({ Amount: typed });
    await alert.waitFor({ state: "hidden" });
    await session.press("Pay", session.dialog);
    await session.see(`“${typed}” is not clearly one`, alert);
  }
  await session.fill({ Amount: "0" });
  await session.press("Pay", session.dialog);
  await session.see("“Amount, in sats” must be at least 1", alert);
  /** @type {{payments: {amountMsat: number}[]}} */
  const { payments } = await session.lab("list_payments", { networkId: 1 });
  assert.deepEqual(
    payments.map((it) => it.amountMsat / 1000),
    [1000, 2500, 10_000],
  );
}

/** @param {Session} session */
export async function payingTakesAnInvoicesOwnAmount(session) {
  const { dialog } = session;
  await session.openOnLine();
  for (const typed of ["", "10000"]) {
    const { invoice } = await session.lab("create_invoice", {
      networkId: 1,
      nodeName: "bob",
      amount: 88,
    });
    await session.press("Pay");
    await session.fill({ Amount: typed });
    // Sent before any preview can come.
    await dialog.getByLabel("Or an invoice").evaluate(async (field, text) => {
      await Object.assign(field, { value: text }).dispatchEvent(new Event("input"));
      field.closest("form")?.requestSubmit();
    }, invoice);
    await dialog.waitFor({ state: "detached" });
  }
  assert.match((await session.lab("show_network", { networkId: 1 })).mermaid, /alice 249,824/);
  await session.press("Pay");
  await session.fill({ To: "alice" });
  await session.press("Pay", dialog);
  await session.see("alice would be paying itself");
}

/** @param {Session} session */
export async function aRefusalIsInThePagesWordsAndOffersItsRemedy(session) {
  const { dialog } = session;
  await session.openOnLine();
  await session.lab("stop_node", { networkId: 1, nodeName: "bob" });
  await session.press("Pay");
  await session.press("Pay", dialog);
  await session.button("Start bob", dialog).waitFor();
  assert.doesNotMatch(await dialog.getByRole("alert").innerText(), /[a-z]_[a-z]/);
  await session.inspect("refusal");
  await session.press("Start bob", dialog);
  await session.page.locator("[data-node=bob][data-status=started]").waitFor();

  await session.fill({ Amount: "300k" });
  await session.press("Pay", dialog);
  await session.see(/alice can send only [\d,]+ of the 300,001 sats to bob/, dialog);
  await session.press("Open a channel from alice to bob", dialog);
  await session.fill({ To: "carol" });
  await session.submit("Open");
  await session.submit("Pay");
}

/** @param {Session} session */
export async function anAgentsFailedPaymentShowsItsHopAndCause(session) {
  const { page } = session;
  await session.openOnLine();
  await session.lab("send_keysend", {
    networkId: 1,
    fromNode: "bob",
    toNode: "carol",
    amount: 200_000,
  });
  const { error } = await session.lab(
    "send_keysend",
    { ...ALICE_TO_CAROL, amount: 100_000 },
    "INVALID_STATE",
  );
  await paymentList(session)
    .getByRole("button", { name: /failed/ })
    .click();
  await page.locator("[data-node=bob][data-mark=failed]").waitFor();
  const atFault = page.locator(".channel.at-fault");
  assert.equal(await atFault.getAttribute("data-channel"), error.details.channels[0].channelPoint);
  await session.see(/bob can send/, page.locator(".notice"));
  await session.inspect("failed payment");
}

/** @param {Session} session */
export async function anInvoicesQrCodeScansAndItsHoldIsSettled(session) {
  const { dialog } = session;
  await session.openOnLine();
  await session.node("carol").click();
  await session.press("Invoice");
  await session.fill({ Amount: "2,100", Memo: "coffee" });
  await dialog.getByLabel("Hold its payment").check();
  await session.submit("Create invoice");
  const invoice = await readQrCode(dialog.getByRole("img"));
  assert.equal(invoice, await dialog.locator("code").textContent());
  await session.inspect("invoice");

  const { status, amountMsat } = await session.lab("pay_invoice", {
    networkId: 1,
    fromNode: "alice",
    invoice,
  });
  assert.deepEqual([status, amountMsat], ["pending", 2_100_000]);
  await session.press("Settle", dialog);
  await session.see("settled", dialog);
}

/** @param {Session} session */
export async function paymentsDoNotMoveUnderThePointer(session) {
  const list = paymentList(session);
  const rows = list.locator(".row");
  await session.openOnLine();
  await session.lab("send_keysend", { ...ALICE_TO_CAROL, amount: 111 });
  await rows.hover();
  const place = await rows.boundingBox();
  await session.lab("send_keysend", { ...ALICE_TO_CAROL, amount: 222 });
  await session.button("Show newer").waitFor();
  assert.deepEqual(await rows.filter({ hasText: "111" }).boundingBox(), place);
  await session.page.mouse.move(0, 0);
  await session.see("222", rows.first());
}

/** @param {Session} session */
export async function trafficMovesNeitherTheNodesNorTheChosenPayment(session) {
  const { page } = session;
  const bob = session.button(/^bob ldk/);
  await session.openOnLine();
  await session.lab("send_keysend", { ...ALICE_TO_CAROL, amount: 111 });
  await paymentList(session).locator(".row").click();
  await bob.hover();
  const place = await bob.boundingBox();
  await session.lab("simulate_traffic", { networkId: 1, payments: 40, minAmount: 200 });
  await session.lab("set_feerate", { networkId: 1, satsPerVbyte: 9 });
  await page.getByText("Fees are at").waitFor({ state: "attached" });
  assert.deepEqual(await bob.boundingBox(), place);
  await session.see("111 sats", page.locator(".notice"));
  await page.mouse.move(0, 0);
  await session.inspect("traffic");
}

/** @param {Session} session */
export async function aButtonThatGoesLeavesTheFocusInThePanelAndItsListFree(session) {
  const { page } = session;
  await session.lab("run_scenario", line("three"));
  await session.lab("set_feerate", { networkId: 1, satsPerVbyte: 9 });
  await session.open();
  await session.pressByKeyboard(session.button("End spike"));
  await page.getByText("Fees are at").waitFor({ state: "detached" });
  await page.locator(".panel:focus").waitFor();
}

/** @param {Session} session */
export async function anInvoiceThatARestoreTookIsNotShownAsOpen(session) {
  await session.openOnLine();
  await session.lab("save_snapshot", { networkId: 1, snapshot: "before" });
  await session.node("carol").click();
  await session.press("Invoice");
  await session.submit("Create invoice");
  await session.see("Network 1 · three", session.dialog);
  await session.button("Pay it from…").waitFor();
  await session.lab("restore_snapshot", { networkId: 1, snapshot: "before" });
  await session.see("carol no longer has this invoice.", session.dialog);
}

/** @param {Session} session */
export async function theChannelOfferedForARefusedPaymentStartsAtThePayer(session) {
  const { dialog } = session;
  const scenario = { version: 1, name: "too long", shape: { kind: "line", nodes: 22 } };
  await session.lab("run_scenario", { yaml: JSON.stringify(scenario), keep: true });
  await session.open();
  await session.press("Pay");
  await session.press("Pay", dialog);
  await session.press("Open a channel", dialog);
  await session.submit("Open");
  await session.submit("Pay");
}
