// The journal of writes: its rows, its search and its pages.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { PHONE } from "../session.js";
import { ORDER, agree, setLimits, startHashlock } from "./fixtures.js";

/** @import { Session } from "../session.js" */

/**
 * Copies the journal's only write 2,000 times, each a second older, with the amounts 1 to 2,000.
 * @param {Session} session
 */
function multiplyWrite({ home }) {
  const sql = `
    WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 2000)
    INSERT INTO records (id, at, caller, service, place, tool, fingerprint, outcome, body)
    SELECT id || n, (at / 1000000 - n) * 1000000, caller, service, place, tool, n, outcome,
      json_set(body, '$.id', id || n, '$.arguments.amount', n || '.0',
        '$.at', strftime('%Y-%m-%dT%H:%M:%SZ', at / 1000000 - n, 'unixepoch'))
    FROM records, copies`;
  const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
  execFileSync("python3", ["-c", script, join(home, "journal.sqlite"), sql]);
}

/** @param {Session} session */
export async function refusedCallsHaveRowsAndFiltersOutliveAReload(session) {
  const { page } = session;
  const rows = page.locator("summary");
  setLimits(session, "ETH = { per_trade = '2' }");
  const hashlock = await startHashlock(session);
  await agree(await session.agent("hashlock", {}, ["--paper"]));
  const agent = await hashlock.agent();
  const { error } = await agent.call("create_rfq", ORDER, "APPROVAL_REQUIRED");
  session.hawser("deny", error.details.approval_id);
  await agent.call("create_rfq", { ...ORDER, amount: "7" }, "LIMIT_EXCEEDED");
  await session.open("activity");
  await session.see("baseToken=ETH");
  assert.deepEqual(await rows.locator(".badge").allInnerTexts(), [
    "over limit",
    "denied",
    "done",
    "done",
  ]);
  await rows.first().click();
  await session.see("7 ETH is over the per_trade limit");
  await session.inspect("activity");
  await page.setViewportSize(PHONE);
  for (const tool of await rows.locator("strong").all()) {
    const [box, row] = [await tool.boundingBox(), await tool.locator("..").boundingBox()];
    assert(box && row && box.width > 60 && box.x + box.width <= row.x + row.width + 1);
  }

  await page.getByLabel("Paper").selectOption("only");
  await rows.nth(2).waitFor({ state: "detached" });
  await page.getByLabel("Search").pressSequentially("AMOUNT=2 eth");
  await rows.nth(1).waitFor({ state: "detached" });
  await page.reload();
  await session.see("swap_quote", rows);
  assert.equal(await rows.count(), 1);
  assert.equal(await page.getByLabel("Search").inputValue(), "AMOUNT=2 eth");
  await page.getByLabel("Outcome").selectOption("failed");
  await session.see("No write matches");
  await session.press("Clear the filters");
  await rows.nth(3).waitFor();

  // No row is loaded, so the tools' names cannot have come from one.
  await page.route("**/api/log", (route) => route.abort());
  await page.reload();
  await page.getByLabel("Tool").selectOption("swap_quote");
}

/** @param {Session} session */
export async function aLongJournalIsPagedAndARowStaysWhileItIsRead(session) {
  const { page } = session;
  const rows = page.locator("summary");
  const agent = await session.agent("hashlock", {}, ["--paper"]);
  await agent.call("create_rfq", ORDER);
  multiplyWrite(session);
  await session.open("activity");
  await rows.first().press("Enter");
  await page.getByLabel("Search").focus();
  const read = rows.filter({ hasText: "amount=1.0 " });
  await session.see("Arguments");
  const before = await read.boundingBox();
  await agent.call("create_rfq", { ...ORDER, amount: "0.5" });
  await session.button("Show 1 new write").waitFor();
  assert.deepEqual(await read.boundingBox(), before);
  await session.press("Show 1 new write");
  await session.see("amount=0.5 ");
  assert.equal(
    await rows.count(),
    100,
    "a poll reads and draws one page, however long the journal",
  );

  await session.press("Older");
  await session.see("amount=99.0 ", rows.first());
  assert.equal(await rows.count(), 100);
  await page.getByLabel("Search").fill("amount=2000.0");
  await rows.nth(1).waitFor({ state: "detached" });
  await session.see("amount=2000.0 ", rows);
}
