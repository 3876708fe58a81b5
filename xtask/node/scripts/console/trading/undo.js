// What a write to Huly changed, and its undo.

import assert from "node:assert/strict";

import { MARKUP } from "../session.js";
import { startHuly } from "./fixtures.js";

/** @import { Session } from "../session.js" */

const ISSUE = { identifier: "TSK-1" };

/**
 * Opens the oldest row of a tool.
 * @param {Session} session
 * @param {string} tool
 */
async function openRow({ page }, tool) {
  const row = page.locator("details", { has: page.locator("summary", { hasText: tool }) }).last();
  await row.locator("summary").click();
  return row;
}

/** @param {Session} session */
export async function aHulyWriteShowsItsChangesAndIsUndone(session) {
  const { dialog } = session;
  const huly = await startHuly(session);
  Object.assign(session.env, huly.variables);
  const change = { statusName: "In Progress", assignee: "Ben", priority: "High" };
  const text = { title: "Replace the lamp's driver", description: "The driver overheats." };
  await huly.call("update_issue", { ...ISSUE, ...change, ...text });
  await session.open("activity");
  const row = await openRow(session, "update_issue");
  for (const name of [
    "title Lamp flickers Replace the lamp's driver",
    "status Backlog In Progress",
    "assignee none Ben Marsh",
    "description Seen on the north door. The driver overheats.",
  ])
    await row.getByRole("row", { name }).waitFor();
  await session.inspect("huly changes");

  await huly.call("update_issue", { ...ISSUE, title: MARKUP });
  await session.press("Undo…", row);
  await dialog.getByRole("row", { name: "status In Progress Backlog" }).waitFor();
  await session.inspect("undo");
  await session.submit("Undo");
  await session.see("title was changed since", dialog);
  await session.submit("Close");
  await session.see("An undo ran at", row);
  const issue = await huly.call("get_issue", ISSUE);
  assert(
    issue.includes("Backlog") && issue.includes("north door") && issue.includes("bold"),
    issue,
  );

  await huly.call("delete_issue", ISSUE);
  await session.page.reload();
  await session.see(
    "It cannot be undone: it deleted TSK-1 for good",
    await openRow(session, "delete_issue"),
  );
  await session.page.locator("summary", { hasText: "<b>bold</b>" }).click();
  await session.page.getByRole("cell", { name: MARKUP }).waitFor();
  assert.equal(await session.page.locator("b, img[src=x]").count(), 0);
}

/** @param {Session} session */
export async function withoutALoginTheChangesShowAndTheUndoSaysWhatToDo(session) {
  const { dialog } = session;
  const huly = await startHuly(session);
  await session.open("activity");
  const row = await openRow(session, "create_issue");
  await row.getByRole("row", { name: "title Lamp flickers" }).waitFor();
  await session.press("Undo…", row);
  await session.see("Deletes for good TSK-1", dialog);
  await session.press("Undo", dialog);
  await session.see("The console has no login that Huly accepts", dialog);
  await session.see("hawser login huly", dialog);
  assert.match(await huly.call("get_issue", ISSUE), /Lamp flickers/);
}
