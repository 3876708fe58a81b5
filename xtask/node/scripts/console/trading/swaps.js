// Open swaps, quotes and the watcher.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";

import { KEY, ORDER, agree, cardWith, lookAway, startHashlock, startProgram } from "./fixtures.js";

/** @import { Session } from "../session.js" */

const ADDRESS = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed";

/** @param {Session} session */
export async function aPaperSwapIsFollowedFromItsDealToItsRefund(session) {
  const { page } = session;
  await session.open("swaps");
  await session.see("The console has no Hashlock credential");
  assert(!existsSync(join(session.home, "hashlock-paper")));

  const agent = await session.agent("hashlock", {}, ["--paper"]);
  const id = await agree(agent);
  const card = cardWith(session, id);
  const group = (/** @type {string} */ name) => card.getByRole("group", { name, exact: true });
  await session.see("Fund your leg", card);
  await session.see("paper", card.locator(".badge"));
  await session.see(/^Due in 2 h \d+ min$/, card);
  await session.see("unfunded", group("You give"));
  await session.see("those agreed through Hawser", group("Verified"));
  await session.see("Your funding is not built yet", group("Not verified"));
  await page.waitForFunction("document.title === '(1) Hawser'");

  await agent.call("advance_clock", { seconds: 0, silent: true });
  const { signed } = await agent.call("build_fund", { id });
  await agent.call("broadcast_tx", { chain: "evm", signed });
  await session.see("Wait for the funding", card);
  await session.see(/^funded$/, group("You give"));
  await session.see("unfunded", group("You get"));
  await agent.call("advance_clock", { seconds: 4 * 3600 });
  await session.see("Wait for your refund", card);
  await session.see(/^Refundable in (1 h 59|2 h 0) min$/, card);

  startProgram(session, session.command, "swaps --paper --watch --interval 1".split(" "));
  await session.see("It funds, claims and refunds");
  await agent.call("advance_clock", { seconds: 3 * 3600 });
  await session.see("No swap is open");
}

/** @param {Session} session */
export async function liveSwapsQuotesAndTheWatcherAreShownAndAnOutageHidesNone(session) {
  const { page } = session;
  const hashlock = await startHashlock(session);
  const agent = await hashlock.agent({ HAWSER_APPROVAL: "off" });
  const id = await agree(agent);
  for (const leg of ["a", "b"])
    await agent.call("set_swap_address", { id, leg, chain: "ethereum", address: ADDRESS });
  const { signed } = await agent.call("build_fund", { id });
  await agent.call("broadcast_tx", { chain: "evm", signed });
  const request = (await agent.call("list_open_rfqs", {})).rfqs.at(-1);
  await hashlock.tell("silence");
  await agent.call("quote_rfq", { id: request.id, total: "6980" });
  const paper = await agree(await session.agent("hashlock", {}, ["--paper"]), {
    ...ORDER,
    amount: "0.1",
    baseToken: "BTC",
  });
  /** @type {Promise<string>[]} */
  const answers = [];
  page.on("response", (response) => answers.push(response.text().catch(() => "")));
  await session.open("swaps");
  const live = page.getByRole("region", { name: "Live" });
  await session.see("Claim the other leg", cardWith(session, id));
  await session.see("mainnet", cardWith(session, id));
  await session.see("the venue's word: no chain reader", cardWith(session, id));
  await session.see("6980 USDC", page.getByRole("article", { name: "Live quotes" }));
  await session.see("No watcher runs", live);
  assert.doesNotMatch(await cardWith(session, id).innerText(), /UTC|`/);
  const seen = await hashlock.tell("count");
  await session.inspect("swaps");
  await page.waitForResponse("**/api/swaps");
  assert.equal(await hashlock.tell("count"), seen, "the page's polls do not reach the venue");

  const watcher = startProgram(session, session.command, ["swaps", "--watch"]);
  await session.see("It only prints what is due", live);
  watcher.child.kill("SIGKILL");
  await session.see("No watcher runs", live);

  await hashlock.tell("fail-reads");
  await session.press("Read now");
  await lookAway(session);
  await session.see("Only the swaps that were funded here are listed");
  await session.see("shown from Hawser's own record", cardWith(session, id));
  await session.see("Fund your leg", cardWith(session, paper));
  await session.screenshot("swaps in an outage");
  assert(!(await Promise.all(answers)).join().includes(KEY));
}

/** @param {Session} session */
export async function aSwapWhoseTermsHaveChangedIsNotToBeFunded(session) {
  const hashlock = await startHashlock(session);
  await agree(await hashlock.agent({ HAWSER_APPROVAL: "off" }));
  await hashlock.tell("change-amounts");
  await session.open("swaps");
  await session.see("Do not fund this swap");
  const wrong = session.page.getByRole("group", { name: "Wrong" });
  await session.see("which give 2 ETH on ethereum for 6993 USDC", wrong);
  await session.inspect("changed terms");
}
