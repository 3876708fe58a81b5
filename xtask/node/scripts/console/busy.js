// A network that is busy with a long call, and work that is cancelled or fails part of the way.

import assert from "node:assert/strict";

import { line } from "../browser.js";

/** @import { Session } from "./session.js" */

/**
 * Starts more payments than a check lasts, and gives a function that cancels them.
 * @param {Session} session
 */
async function keepBusy(session) {
  /** @type {(action: string, body: object) => Promise<any>} */
  const post = (action, body) =>
    fetch(`${session.address}api/${action}`, { method: "POST", body: JSON.stringify(body) }).then(
      (response) => response.json(),
    );
  const id = "traffic";
  const traffic = { tool: "simulate_traffic", arguments: { networkId: 1, payments: 10_000 }, id };
  const ended = post("call", traffic).catch(() => {});
  while (!(await post("progress", { id })).result) await session.page.waitForTimeout(50);
  return () => post("cancel", { id }).then(() => ended);
}

/** @param {Session} session */
export async function aBusyNetworkLeavesCancelAndOtherNetworksWorking(session) {
  const { page, dialog } = session;
  await session.openOnLine("busy");
  await session.node("carol").click();
  await session.lab("run_scenario", line("quiet"));
  const release = await keepBusy(session);
  await session.lab("mine_blocks", { networkId: 2 });
  await session.see("Busy: this may be out of date");

  // Each choice starts a read, and these are more than a browser has connections.
  for (const name of ["alice", "bob", "carol", "alice", "bob", "carol"])
    await session.node(name).click();
  await session.press("Remove");
  await session.press("Remove", dialog);
  await session.submit("Cancel");
  await session.see(/cancelled/);

  await session.press("Stop node");
  await session.press("New address");
  const progress = page.locator(".toast.busy", { hasText: "Network 1 · busy" });
  await progress.nth(1).waitFor();
  await page.getByLabel("Network", { exact: true }).selectOption("2");
  await page.locator('.stage[data-network="2"]').waitFor();
  await session.inspect("busy");
  for (const left of [1, 0]) {
    await session.press("Cancel", progress.nth(left));
    await progress.nth(left).waitFor({ state: "detached" });
  }

  await release();
  const { nodes } = await session.lab("show_network", { networkId: 1, format: "data" });
  assert.equal(nodes.find((/** @type {any} */ it) => it.name === "carol")?.status, "Started");
}

/** @param {Session} session */
export async function workGoesOnShowingAfterASecondEscape(session) {
  const { page, dialog } = session;
  await session.open();
  // The answer is held back, as if the network were made before the cancellation arrived.
  /** @type {() => void} */
  let answer = () => {};
  const made = new Promise((resolve) =>
    page.route("**/api/call", async (route) => {
      if (route.request().postDataJSON().tool !== "run_scenario") return route.continue();
      const response = await route.fetch();
      answer = () => route.fulfill({ response });
      resolve(undefined);
    }),
  );
  await session.press("New network");
  await session.press("Create and start", dialog);
  await made;
  await page.keyboard.press("Escape");
  await session.see("Cancelling…", dialog);
  await page.keyboard.press("Escape");
  await session.see("Cancelling…", page.locator(".toasts"));
  answer();
  await session.see("It was cancelled, and no network was made.");
  await session.see("No network yet");
  assert.equal(await page.locator(".toast.busy").count(), 0);
}

/** @param {Session} session */
export async function aFailureTellsOfTheStepsBeforeIt(session) {
  await session.openOnLine();
  await session.press("Chain");
  await session.press("Move time");
  await session.fill({ By: "100", Unit: "Days" });
  await session.dialog.getByLabel("Also mine").check();
  await session.press("Move time", session.dialog);
  await session.see("The clock has moved.", session.dialog);
}

/** @param {Session} session */
export async function aRemedyReportsInItsDialogAndEndsItsError(session) {
  const { page, dialog } = session;
  await session.openOnLine();
  await session.lab("stop_network", { networkId: 1 });
  await session.button("Start").waitFor();
  await session.press("Simulate");
  await session.press(/^Send random payments/);
  await page.route("**/api/call", (route) => {
    if (route.request().postDataJSON().tool !== "start_network") return route.continue();
    return route.fulfill({ json: { error: { code: "INTERNAL", message: "The disk is full." } } });
  });
  await session.press("Send", dialog);
  await session.press("Start the network", dialog);
  await session.see("The disk is full.", dialog);
  assert.equal(await dialog.getByText("No node of this network is running.").count(), 0);
  await session.button("Send", dialog).and(page.locator(":focus")).waitFor();
  await session.inspect("failed remedy");
}
