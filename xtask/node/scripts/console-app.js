// The official host library shows the MCP App of `show_network` in a sandboxed frame.
// Usage: HAWSER_HOME=EMPTY_FOLDER node console-app.js HAWSER

import assert from "node:assert/strict";

import {
  AppBridge,
  RESOURCE_MIME_TYPE,
  getToolUiResourceUri,
} from "@modelcontextprotocol/ext-apps/app-bridge";

import { launchBrowser, line, openPage, startAgent } from "./browser.js";

/** Nothing but inline script and style, as for an App that asks for no domains. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
const HOST = `<!doctype html><meta http-equiv="Content-Security-Policy" content="${POLICY}">
<iframe sandbox="allow-scripts" width="720" height="460"></iframe>
<script>
  addEventListener("message", ({ data }) => toHost(data));
  const toApp = (message) => frames[0].postMessage(message, "*");
</script>`;
const NAME = "<b>bold</b>";

const [command = ""] = process.argv.slice(2);
const { HAWSER_HOME } = process.env;
assert(command && HAWSER_HOME, "see the usage at the top of this file");

const browser = await launchBrowser();
const { page, faults } = await openPage(browser);
const { client, call } = await startAgent(command, "lab", { HAWSER_HOME });
try {
  await call("run_scenario", line(NAME));
  const tool = (await client.listTools()).tools.find(({ name }) => name === "show_network");
  const uri = getToolUiResourceUri({ _meta: tool?._meta }) ?? "";
  const [resource] = (await client.readResource({ uri })).contents;
  assert(resource?.mimeType === RESOURCE_MIME_TYPE && "text" in resource);

  /** @type {Parameters<AppBridge["connect"]>[0]} */
  const transport = {
    start: async () => {},
    close: async () => {},
    send: (message) => page.evaluate(`toApp(${JSON.stringify(message)})`),
  };
  const host = { name: "interop", version: "0" };
  const bridge = new AppBridge(null, host, { serverTools: {} }, { hostContext: { theme: "dark" } });
  /** @returns {Promise<any>} */
  const forward = (/** @type {{name: string}} */ request) => client.callTool(request);
  const request = { name: "show_network", arguments: { networkId: 1 } };
  let mayCall = true;
  bridge.oncalltool = (call) => (mayCall ? forward(call) : Promise.reject(new Error("No calls.")));
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: request.arguments });
    await bridge.sendToolResult(await forward(request));
  };
  await bridge.connect(transport);
  await page.exposeFunction("toHost", (/** @type {any} */ message) =>
    transport.onmessage?.(message),
  );
  await page.setContent(HOST);
  await page
    .locator("iframe")
    .evaluate((frame, html) => frame.setAttribute("srcdoc", html), resource.text);

  const app = page.frameLocator("iframe");
  await app.locator("[data-node=carol]").waitFor();
  assert.equal(await app.locator("header strong").textContent(), NAME);
  assert.equal(await app.locator("html").getAttribute("data-theme"), "dark");
  await call("send_keysend", { networkId: 1, fromNode: "alice", toNode: "bob", amount: 50_000 });
  await app.getByRole("button", { name: "Refresh" }).click();
  await app
    .locator(".tag")
    .getByText(/^200(k|,000)$/)
    .waitFor();

  const nodes = [{ implementation: "ldk", count: 200 }, { implementation: "bitcoind" }];
  await call("create_network", { name: "paged", nodes });
  const large = { name: "show_network", arguments: { networkId: 2 } };
  await bridge.sendToolResult(await forward(large));
  await app.locator("[data-node]").nth(200).waitFor({ state: "attached" });

  mayCall = false;
  await app.getByRole("button", { name: "Refresh" }).click();
  await app.getByText("flowchart LR").waitFor();
  assert.deepEqual(faults, []);
  console.log("The App drew the network, followed a payment, read pages, and fell back on the diagram.");
} finally {
  await Promise.all([browser.close(), client.close()]);
}
