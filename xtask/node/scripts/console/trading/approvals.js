// Deals that wait for a person, writes to settle, and standing approvals.

import assert from "node:assert/strict";

import { MARKUP, PHONE } from "../session.js";
import {
  ORDER,
  cardWith,
  confirmOnTerminal,
  lookAway,
  setLimits,
  startHashlock,
} from "./fixtures.js";

/** @import { Session } from "../session.js" */
/** @import { Agent } from "./fixtures.js" */

const UNASKED = { HAWSER_APPROVAL: "off" };

/**
 * Makes a call that needs approval, and gives the approval's id.
 * @param {Agent} agent
 * @param {Record<string, unknown>} [change] How it differs from the usual order.
 * @returns {Promise<string>}
 */
async function ask(agent, change = {}) {
  const { error } = await agent.call("create_rfq", { ...ORDER, ...change }, "APPROVAL_REQUIRED");
  return error.details.approval_id;
}

/** @param {Session} session */
export async function anApprovalLetsExactlyOneCallThrough(session) {
  const { page } = session;
  setLimits(session, "ETH = { per_day = '5' }");
  const agent = await (await startHashlock(session)).agent();
  await session.open("approvals");
  await session.see("Nothing is waiting");
  await ask(agent);
  for (const words of [
    "2 ETH on ethereum (mainnet)",
    "2 of the daily limit of 5 ETH",
    "Expires in",
  ])
    await session.see(words);
  assert.equal(await page.title(), "(1) Hawser");
  await session.press("Approve…");
  await ask(agent);
  await session.submit("Approve once");
  await page.locator(".card[data-decision=approved]:focus").waitFor();
  await agent.call("create_rfq", ORDER);
  await ask(agent);
  await lookAway(session);
  await session.see("4 of the daily limit of 5 ETH");
  await session.press("Deny");
  await session.see("The agent's call is refused");
  await page.locator(".card[data-decision=denied]:focus").waitFor();
  await agent.call("create_rfq", ORDER, "APPROVAL_DENIED");
  assert.equal((await agent.call("list_my_rfqs", {})).rfqs.length, 1);

  const waiting = await ask(agent, { amount: "1" });
  await lookAway(session);
  await session.see(waiting);
  const cards = await page
    .getByRole("article")
    .evaluateAll((all) => all.map((it) => it.dataset.decision));
  assert.deepEqual(cards, ["waiting", "denied"]);
  await session.inspect("approvals");
}

/** @param {Session} session */
export async function aDealIsApprovedOnAPhoneAndFollowsItsLimits(session) {
  const { page, dialog } = session;
  await page.setViewportSize(PHONE);
  const hashlock = await startHashlock(session);
  await ask(await hashlock.agent(), { amount: "3" });
  await session.open("approvals");
  await session.see("No daily limit counts this call");
  setLimits(session, "ETH = { per_day = '3' }");
  await session.see("3 of the daily limit of 3 ETH");
  await session.see("config.toml have changed");
  /** @type {(selector: string) => Promise<unknown>} */
  const colourOf = (selector) =>
    page.evaluate(`getComputedStyle(document.querySelector("${selector}")).backgroundColor`);
  assert.equal(await colourOf(".meter > span"), await colourOf(".count"), "a full meter is red");

  const restarted = await hashlock.agent();
  await ask(restarted, { amount: "3" });
  await page.getByText("config.toml have changed").waitFor({ state: "detached" });
  await session.press("Approve…");
  await session.see("3 of the daily limit of 3 ETH", dialog);
  await session.inspect("approve");
  await (await hashlock.agent(UNASKED)).call("create_rfq", { ...ORDER, amount: "1" });
  await session.see("It no longer fits: it would make 4 ETH", dialog);
  await session.submit("Approve once");
  await session.see("over limit", cardWith(session, "3 ETH on ethereum"));
  await restarted.call("create_rfq", { ...ORDER, amount: "3" }, "LIMIT_EXCEEDED");
}

/** @param {Session} session */
export async function aRequestThatHasExpiredNoLongerCounts(session) {
  setLimits(session, "ETH = { per_day = '5' }");
  const hashlock = await startHashlock(session);
  await hashlock.tell("silence");
  await (await hashlock.agent(UNASKED)).call("create_rfq", { ...ORDER, amount: "3" });
  await hashlock.tell("advance 400");
  await ask(await hashlock.agent(), { amount: "4" });
  await session.open("approvals");
  await session.see("4 of the daily limit of 5 ETH");
  assert.equal(await session.page.getByText("over limit").count(), 0);
}

/** @param {Session} session */
export async function aBidEndsWhenItsCardSaysAndItsDialogNotices(session) {
  const { page, dialog } = session;
  const hashlock = await startHashlock(session);
  const [agent, unasked] = await Promise.all([hashlock.agent(), hashlock.agent(UNASKED)]);
  await session.open("approvals");
  await session.see("Nothing is waiting");
  // The venue's clock is behind, so this request ends in 10 seconds.
  await hashlock.tell("advance -290");
  const { swap_handle, best_bid } = await unasked.call("swap_quote", ORDER);
  const bid = { swap_handle, quote_id: best_bid.quote_id };
  const first = (await agent.call("swap_execute", bid, "APPROVAL_REQUIRED")).error.details
    .approval_id;
  await session.see(/^Expires in 0:(0\d|10)$/, cardWith(session, first));

  await session.press("Approve…", cardWith(session, first));
  await session.see("This deal has expired.", dialog);
  assert(await session.button("Approve once", dialog).isDisabled());
  await session.submit("Cancel");
  await lookAway(session);
  await cardWith(session, first).waitFor({ state: "detached" });

  await page.getByRole("link", { name: "Activity" }).click();
  await page.locator("summary", { hasText: "expired" }).click();
  await session.see("Nobody approved it in time");
}

/** @param {Session} session */
export async function nothingMovesUnderThePointer(session) {
  const { page } = session;
  await page.setViewportSize({ width: 1280, height: 2000 });
  const agent = await (await startHashlock(session)).agent();
  const ids = [];
  for (const amount of ["2", "3", "4"]) ids.push(await ask(agent, { amount }));
  const [used = "", denied = "", read = ""] = ids;
  await session.open("approvals");
  const deny = session.button("Deny", cardWith(session, read));
  await deny.hover();
  const before = await deny.boundingBox();
  confirmOnTerminal(session, `approve ${used}`);
  await agent.call("create_rfq", ORDER);
  session.hawser("deny", denied);
  const added = await ask(agent, { amount: "5" });
  await session.button("Show what is new").waitFor();
  await session.see("ended", cardWith(session, used));
  assert.deepEqual(await deny.boundingBox(), before);

  // A change of limits makes each card longer.
  const top = (await cardWith(session, read).boundingBox())?.y;
  setLimits(session, "ETH = { per_day = '9' }");
  await session.see("New limit", cardWith(session, read));
  assert.equal((await cardWith(session, read).boundingBox())?.y, top);
  await session.press("Show what is new");
  await session.see(added);
  assert.equal(await cardWith(session, used).count(), 0);
}

/** @param {Session} session */
export async function aRepeatOfASettledOrderIsRefusedAndThenWarnedOf(session) {
  const { page, dialog } = session;
  const hashlock = await startHashlock(session);
  const agent = await hashlock.graphqlAgent();
  await ask(agent);
  await session.open("approvals");
  await session.see("hawser swaps", page.locator(".card code"));
  assert.doesNotMatch(await page.getByRole("article").innerText(), /`/);
  await session.pressByKeyboard(session.button("Approve…"));
  await session.pressByKeyboard(session.button("Approve once", dialog));
  await page.locator(".card[data-decision=approved]:focus").waitFor();

  await hashlock.tell("lose-write");
  await agent.call("create_rfq", ORDER, "OUTCOME_UNKNOWN");
  await session.see("This deal no longer waits");
  await session.button("Show what is new").waitFor();
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await session.see("no answer came");
  await session.inspect("unknown outcome");
  await session.pressByKeyboard(session.button("It happened"));
  await session.pressByKeyboard(session.button("It happened", dialog));
  await session.see("Settled.");

  await agent.call("create_rfq", ORDER, "INVALID_STATE");
  await ask(agent, { client_request_id: "second" });
  await session.pressByKeyboard(page.getByRole("link", { name: "Activity" }));
  await session.pressByKeyboard(page.locator("summary"));
  await session.see("that it happened");
  assert.equal(await page.getByText("Error", { exact: true }).count(), 0);
  await session.pressByKeyboard(page.getByRole("link", { name: "Approvals" }));
  await session.see("this would be a SECOND order", page.locator(".card .callout.bad"));
}

/** @param {Session} session */
export async function aDialogNoticesAnAnswerFromElsewhere(session) {
  const id = await ask(await (await startHashlock(session)).agent());
  await session.open("approvals");
  await session.press("Approve…");
  session.hawser("deny", id);
  await session.see("This deal has been denied elsewhere", session.dialog);
  assert(await session.button("Approve once").isDisabled());
}

/** @param {Session} session */
export async function aStandingApprovalShowsItsUseAndIsWithdrawn(session) {
  const agent = await (await startHashlock(session)).agent();
  const give = "standing give sell ETH/USDC --size 2 --min-price 3400 --total 5 --expires 8h";
  confirmOnTerminal(session, give);
  await agent.call("create_rfq", ORDER);
  await session.open("approvals");
  await session.see("2 of 5 ETH");
  await session.see(/^Ends in 7 h 5\d min$/);
  await session.screenshot("standing approval");
  await session.press("Withdraw…");
  await session.inspect("withdraw");
  await session.submit("Withdraw");
  await ask(agent, { amount: "1" });

  confirmOnTerminal(session, `${give} --caller ${MARKUP.replaceAll(" ", "/")}`);
  await lookAway(session);
  await session.see("<b>bold</b> may sell");
  assert.equal(await session.page.locator("b, img[src=x]").count(), 0);
}
