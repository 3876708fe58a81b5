// The page as a whole: who may use it, and what it says when the lab or the console has gone.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

import { MARKUP } from "./session.js";

/** @import { Session } from "./session.js" */

/** @param {Session} session */
export async function markupStaysText(session) {
  const { page, dialog } = session;
  await session.openOnLine(MARKUP);
  const bill = { networkId: 1, nodeName: "bob", amount: 7, memo: MARKUP };
  const { invoice } = await session.lab("create_invoice", bill);
  await session.press("Pay");
  await session.fill({ "Or an invoice": invoice });
  await dialog.getByText(MARKUP, { exact: true }).waitFor();
  assert.equal(await page.getByLabel("Network", { exact: true }).textContent(), `1 · ${MARKUP}`);
  assert.equal(await page.locator("b, img[src=x]").count(), 0);

  await page.goto(
    `data:image/svg+xml;base64,${Buffer.from(session.hawser("lab", "graph", "1")).toString("base64")}`,
  );
  assert.equal(await page.locator(".title").textContent(), MARKUP);
  assert.equal(await page.locator("b, img, parsererror").count(), 0);
}

/**
 * A page on another port of this machine has learnt the address, token and all.
 * @param {Session} session
 */
export async function strangersAreRefused(session) {
  const { page } = session;
  await session.openOnLine();
  const address = new URL(session.address);
  const elsewhere = createServer((_, response) => response.end("<!doctype html>"));
  await once(elsewhere.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (elsewhere.address());
  assert.equal((await page.goto(address.origin))?.status(), 401);
  await page.goto(`http://127.0.0.1:${port}/`);
  const body = JSON.stringify({ tool: "delete_network", arguments: { networkId: 1 } });
  await page.evaluate(
    ({ url, body }) => fetch(url, { method: "POST", mode: "no-cors", body }).then(String, String),
    { url: `${address}api/call`, body },
  );
  assert.equal((await session.lab("list_networks", {})).networks.length, 1);
  const heard = session.agents.flatMap((agent) => agent.heard).join();
  assert(!heard.includes(address.pathname.slice(1, -1)));
}

/** @param {Session} session */
export async function thePageLoadsNothingFromElsewhereAndKeepsItsTheme(session) {
  const { page } = session;
  /** @type {string[]} */
  const requested = [];
  page.on("request", (request) => requested.push(request.url()));
  await session.open();
  await session.see("No network yet");
  await session.inspect("welcome");
  await session.press("Switch between light and dark");
  await page.reload();
  await page.locator("html[data-theme=dark]").waitFor();
  assert(requested.some((url) => url.endsWith("preact.mjs")));
  assert.deepEqual(
    requested.filter((url) => !url.startsWith(session.address)),
    [],
  );
}

/** @param {Session} session */
export async function thePageSaysWhenTheLabOrTheConsoleHasGone(session) {
  await session.openOnLine();
  // The log is read each second, which must not start the lab again.
  await session.node("bob").click();
  await session.press("Log");
  session.hawser("lab", "stop");
  await session.see("The lab is stopped");
  assert.match(session.hawser("lab", "status"), /not running/);
  await session.press("Start the lab");
  await session.node("carol").waitFor();

  session.server?.kill("SIGSTOP");
  await session.see("Disconnected");
  session.server?.kill("SIGCONT");
  await session.page.getByText("Disconnected").waitFor({ state: "detached" });
  session.server?.kill();
  await session.see("Disconnected");
}
