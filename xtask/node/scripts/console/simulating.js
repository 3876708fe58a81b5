// Staging failures, moving time, and reading the chain.

import assert from "node:assert/strict";

/** @import { Session } from "./session.js" */

const ALICE_TO_CAROL = { networkId: 1, fromNode: "alice", toNode: "carol", amount: 20_000 };

/** @param {Session} session */
const inEffect = ({ page }) => page.getByRole("region", { name: "In effect" });

/**
 * Opens one of the Simulate page's forms, fills it and confirms it.
 * @param {Session} session
 * @param {string} title
 * @param {Record<string, string>} values
 * @param {string} verb
 */
async function simulate(session, title, values, verb) {
  await session.press("Simulate");
  await session.press(new RegExp(`^${title}`));
  await session.fill(values);
  await session.submit(verb);
}

/**
 * Presses the button that ends a condition, and waits until that has gone.
 * @param {Session} session
 * @param {string} name
 */
async function end(session, name) {
  await session.press(name, inEffect(session));
  await session.page.mouse.move(0, 0);
  await session.button(name).waitFor({ state: "detached" });
}

/** @param {Session} session */
export async function aCutLinkIsShownAndMended(session) {
  await session.openOnLine();
  await simulate(session, "Cut a link", {}, "Cut link");
  await session.see("link cut", session.page.locator(".graph .remark"));
  await session.lab("send_keysend", ALICE_TO_CAROL, "INVALID_STATE");
  await session.inspect("simulate");
  await end(session, "Mend");
  await session.lab("send_keysend", ALICE_TO_CAROL);
}

/** @param {Session} session */
export async function aStalledPaymentShowsWhereItWaitsAndIsReleased(session) {
  await session.openOnLine();
  await simulate(session, "Stall or fail", { At: "bob" }, "Set fault");
  await session.see("bob will stall the next 1 payment");
  await session.lab("send_keysend", ALICE_TO_CAROL);
  await session.page.locator("[data-node=bob][data-mark=pending]").waitFor();
  await end(session, "Release");
  const { payments } = await session.lab("list_payments", { networkId: 1 });
  assert.equal(payments[0].status, "succeeded");
}

/** @param {Session} session */
export async function aForcedCloseKeepsItsBlocksInView(session) {
  const { page } = session;
  await session.openOnLine();
  await session.lab("stop_node", { networkId: 1, nodeName: "alice" });
  await session.node("carol").click();
  await session.press(/^bob 0 out/);
  await session.inspect("channel");
  await session.press("Back to the network");
  await session.node("bob").click();
  await session.press(/^alice/);
  await session.press("Close channel");
  assert.equal(await session.dialog.getByLabel("Closed by").inputValue(), "bob");
  await session.submit("Cancel");

  await session.lab("start_node", { networkId: 1, nodeName: "alice" });
  await page.locator("[data-node=alice][data-status=started]").waitFor();
  await session.press("Close channel");
  await session.fill({ "Closed by": "alice" });
  await session.dialog.getByLabel("By force").check();
  await session.submit("Close channel");
  await page.keyboard.press("Escape");
  await session.see(/\d+ blocks left/, page.locator(".graph .remark"));
  await session.see(/locked for \d+ more blocks/, inEffect(session));
  await session.inspect("forced close");
  const { height } = await session.lab("show_network", { networkId: 1 });
  await session.press(/^Mine \d+ blocks$/);
  await page.getByText(`block ${height}`).waitFor({ state: "detached" });
  const { channels } = await session.lab("show_network", { networkId: 1, format: "data" });
  assert(channels.every((/** @type {{blocksLeft?: number}} */ it) => (it.blocksLeft ?? 0) <= 6));
}

/** @param {Session} session */
export async function theChainSaysWhatEachTransactionIsFor(session) {
  const { page } = session;
  const transactions = page.getByRole("region", { name: "Transactions" });
  await session.openOnLine();
  await session.lab("send_keysend", ALICE_TO_CAROL);
  await simulate(session, "Breach a channel", { "The cheat": "alice" }, "Breach");
  const opening = {
    networkId: 1,
    fromNode: "carol",
    toNode: "alice",
    sats: 50_000,
    autoMine: false,
  };
  await session.lab("open_channel", opening);
  await simulate(session, "Spike fees", { Feerate: "50" }, "Set feerate");
  await session.lab("mine_blocks", { networkId: 1 });

  await session.press("Chain");
  await session.see("50 sats a vbyte");
  await session.see(/carol to alice/, transactions.locator(".unconfirmed"));
  await session.see(/^justice/, transactions);
  await session.inspect("chain");
  await session.press("Overview");
  await end(session, "End spike");

  const before = await session.lab("get_blockchain_info", { networkId: 1 });
  await simulate(session, "Reorganise", {}, "Reorganise");
  await session.see(`block ${before.blocks + 1}`, page.locator(".toolbar"));
}

/** @param {Session} session */
export async function timeMovesAndTrafficAndMiningRunInTheBackground(session) {
  await session.openOnLine();
  await session.lab("create_invoice", { networkId: 1, nodeName: "bob", amount: 5 });
  await simulate(session, "Move time", { By: "2", Unit: "Days" }, "Move time");
  const { invoices } = await session.lab("list_invoices", { networkId: 1, nodeName: "bob" });
  assert.equal(invoices[0].status, "expired");

  await simulate(session, "Send random payments", { Payments: "120" }, "Send");
  await session.press("Chain");
  await session.press("Auto-mine");
  await session.submit("Set");
  await session.press("Overview");
  await session.see(/ → /, session.page.getByRole("region", { name: "Latest payments" }));
  await end(session, "Stop traffic");
  await end(session, "Stop mining");
  const [network] = (await session.lab("list_networks", {})).networks;
  assert.deepEqual([network.trafficPerMinute, network.autoMineMode], [undefined, 0]);
}
