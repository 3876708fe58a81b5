// The Connect panel, and the panels of nodes that are programs of their own.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";

import { readQrCode } from "./qr.js";

/** @import { Session } from "./session.js" */

/** The variables that name real programs, by each program's name in `config.toml`. */
const PROGRAMS = {
  lnd: ["HAWSER_TEST_LND", "LND"],
  lightningd: ["HAWSER_TEST_LIGHTNINGD", "Core Lightning"],
  eclair: ["HAWSER_TEST_ECLAIR", "Eclair"],
};

/**
 * Runs one of the shown node's snippets in a shell, and gives what it printed.
 * @param {Session} session
 * @param {string} name
 * @param {string} [more] A command to run after it.
 */
async function runSnippet(session, name, more = "") {
  await session.press(name);
  const snippet = await session.page.getByRole("region", { name: "Snippet" }).textContent();
  const env = { PATH: process.env.PATH };
  return (await promisify(execFile)("sh", ["-c", `${snippet}\n${more}`], { env })).stdout;
}

/**
 * @param {Session} session
 * @param {string} name
 */
async function openConnect(session, name) {
  await session.node(name).click();
  await session.press("Connect");
}

/** @param {Session} session */
export async function theSnippetsAndCredentialsReachTheNode(session) {
  const { page } = session;
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const copied = async (/** @type {string} */ label) => {
    await session.press(`Copy ${label}`);
    await session.button(`Copied ${label}`).waitFor();
    return String(await page.evaluate("navigator.clipboard.readText()"));
  };
  await session.openOnLine();
  await openConnect(session, "bob");
  await session.press("Open ports");
  assert.equal(JSON.parse(await runSnippet(session, "curl")).alias, "bob");
  await session.inspect("connect");
  assert.match(
    await runSnippet(session, "Variables", "echo $HAWSER_BOB_GRPC_ADDRESS"),
    /^127\.0\.0\.1:\d+\n$/,
  );

  const macaroon = readFileSync(await copied("admin macaroon"));
  for (const form of /** @type {const} */ (["Hex", "Base64"])) {
    await session.press(form);
    assert.equal(
      await copied("admin macaroon"),
      macaroon.toString(form === "Hex" ? "hex" : "base64"),
    );
  }
  const uri = await copied("lndconnect");
  await session.press("QR code of lndconnect");
  assert.equal(await readQrCode(session.dialog.getByRole("img")), uri);
  await session.submit("Close");
  await session.press("Close ports");
  await session.button("Open ports").waitFor();

  await openConnect(session, "backend1");
  await session.press("Open ports");
  assert.equal(JSON.parse(await runSnippet(session, "curl")).result.chain, "regtest");
}

/** @param {Session} session */
export async function aPortThatWasTakenIsNotOfferedAndIsReplaced(session) {
  await session.openOnLine();
  const { node } = await session.lab("open_ports", { networkId: 1, nodeName: "bob" });
  session.hawser("lab", "stop");
  const other = createServer((socket) => socket.destroy());
  await once(other.listen(node.ports.rest, "127.0.0.1").unref(), "listening");
  await session.page.reload();
  await session.see(`Another program has taken bob's port ${node.ports.rest}.`);
  await openConnect(session, "bob");
  await session.see("what answers there is not bob");
  assert.equal(await session.button(/^Copy/).count(), 0);
  await session.press("Use free ports");
  assert.equal(JSON.parse(await runSnippet(session, "curl")).alias, "bob");
  other.close();
}

/**
 * Each real daemon whose variable is set is added, and answers its snippet. The others are not offered.
 * @param {Session} session
 */
export async function aDaemonIsOfferedOnlyIfItCanRun(session) {
  const given = Object.entries(PROGRAMS).flatMap(([program, [variable = "", title = ""]]) => {
    const path = process.env[variable];
    return path ? { program, path, title } : [];
  });
  const lines = given.map(({ program, path }) => `${program} = ${JSON.stringify(path)}`);
  const absent = `tapd = ${JSON.stringify(join(session.home, "absent"))}`;
  writeFileSync(join(session.home, "config.toml"), ["[lab.programs]", absent, ...lines].join("\n"));
  await session.openOnLine();
  await session.press("Add node");
  assert(
    await session.dialog
      .getByRole("option", { name: "Taproot Assets (cannot run here)" })
      .isDisabled(),
  );
  await session.submit("Cancel");

  for (const { title } of given) {
    await session.press("Add node");
    await session.dialog
      .getByRole("option", { name: title, exact: true })
      .waitFor({ state: "attached" });
    await session.fill({ Implementation: title });
    await session.submit("Add");
    const { name, pubkey } = (
      await session.lab("list_networks", {})
    ).networks[0].nodes.lightning.at(-1);
    await openConnect(session, name);
    assert((await runSnippet(session, "curl")).includes(pubkey), title);
    await session.press("Log");
    await session.see(
      /\d\d:\d\d:\d\d/,
      session.page.getByRole("region", { name: `${name}'s log` }),
    );
    await session.inspect(`${title}'s log`);
    await session.page.keyboard.press("Escape");
  }
}

/**
 * No tapd runs here. The page is told that two nodes are litd, and is given answers in the shapes
 * that the tools declare. Its calls still pass the tools' own argument check.
 * @param {Session} session
 */
export async function theAssetFormsMakeCallsThatTheToolsAccept(session) {
  const asset = { id: "ab".repeat(32), name: "beans", decimals: 2 };
  /** @type {Record<string, object>} */
  const answers = {
    list_tap_assets: {
      assets: [
        { ...asset, amount: "123400" },
        { ...asset, amount: "56" },
      ],
    },
    get_tap_address: { encoded: "taprt1example" },
    create_asset_invoice: { invoice: "lnbcrt1example" },
  };
  /** @type {string[]} */
  const accepted = [];
  await session.page.route("**/api/call", async (route) => {
    const { tool } = route.request().postDataJSON();
    if (!/tap|asset|show_network/.test(tool)) return route.continue();
    const answer = await (await route.fetch()).json();
    if (tool === "show_network") {
      for (const node of answer.result.nodes)
        if (node.kind === "lightning") node.implementation = "litd";
      answer.result.channels[0].assets = [{ ...asset, localBalance: "700", remoteBalance: "5" }];
    }
    if (tool === "show_network" || answer.error.details.faults)
      return route.fulfill({ json: answer });
    accepted.push(tool);
    return route.fulfill({ json: { result: answers[tool] ?? {} } });
  });
  await session.openOnLine();
  await session.node("alice").click();
  await session.press("Assets");
  await session.see("1,234.56");
  await session.see("7.00");
  await session.inspect("assets");

  /** @type {[string, Record<string, string>, string, string][]} */
  const forms = [
    ["Mint", { Name: "beans" }, "Mint", "mint_tap_asset"],
    ["Send", { "To the address": "taprt1example" }, "Send", "send_tap_asset"],
    ["Asset channel", {}, "Open", "fund_tap_channel"],
    ["Pay with asset", { Invoice: "lnbcrt1example" }, "Pay", "pay_asset_invoice"],
    ["Receive", {}, "Create address", "get_tap_address"],
    ["Asset invoice", {}, "Create invoice", "create_asset_invoice"],
  ];
  for (const [opener, values, verb, tool] of forms) {
    await session.press(opener);
    await session.fill(values);
    await session.submit(verb);
    assert(accepted.includes(tool), tool);
    if (tool in answers) await session.submit("Close");
  }
  await session.page.unrouteAll({ behavior: "ignoreErrors" });
}
