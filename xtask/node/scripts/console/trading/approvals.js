// Deals that wait for a person.

/** @import { Session } from "../session.js" */

/** @param {Session} session */
export async function anEmptyJournalSaysSo(session) {
  await session.open("approvals");
  await session.see("Nothing is waiting");
}
