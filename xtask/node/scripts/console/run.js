// A person watches and steers in Chromium while agents work over MCP. Each check has a home, a
// console and a page of its own.
// Usage: HAWSER_HOME=EMPTY_FOLDER FAKE_HASHLOCK=PROGRAM FAKE_HULY=PROGRAM \
//   node console/run.js HAWSER [PART_OF_A_NAME]

import assert from "node:assert/strict";

import { launchBrowser } from "../browser.js";
import * as busy from "./busy.js";
import * as connecting from "./connecting.js";
import * as frame from "./frame.js";
import * as networks from "./networks.js";
import * as nodes from "./nodes.js";
import * as payments from "./payments.js";
import { Session } from "./session.js";
import * as simulating from "./simulating.js";
import * as trading from "./trading/index.js";

const [command, wanted = ""] = process.argv.slice(2);
const { HAWSER_HOME } = process.env;
assert(command && HAWSER_HOME, "see the usage at the top of this file");

const groups = { frame, networks, nodes, payments, simulating, busy, connecting, trading };
const checks = Object.entries(groups)
  .flatMap(([group, all]) =>
    Object.values(all).map((run) => ({ name: `${group}/${run.name}`, run })),
  )
  .filter(({ name }) => name.match(wanted));
assert(checks.length > 0, `no check has ${wanted} in its name`);

const browser = await launchBrowser();
for (const { name, run } of checks) {
  const session = await Session.start(browser, command, HAWSER_HOME);
  try {
    await run(session);
    assert.deepEqual(session.faults, []);
    console.log(`ok ${name}`);
  } catch (error) {
    console.error(`FAILED ${name}\n`, error, session.faults);
    await session.screenshot(`failed ${run.name}`);
    process.exitCode = 1;
  }
  await session.close();
}
await browser.close();
