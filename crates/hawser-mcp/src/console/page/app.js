// The graph as an MCP App: a sandboxed frame that speaks JSON-RPC with the client around it.
// The model's result holds only a diagram, so this asks the same tool for the data.

import { grouped } from "./format.js";
import { badge, button, fill, html } from "./graph/dom.js";
import { Graph } from "./graph/graph.js";

/** @import { Picture } from "./types.js" */

const APP_HEIGHT = 460;

/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const pendingRequests = new Map();
let lastId = 0;
/** @type {unknown} The tool's last result, which Refresh draws again. */
let lastResult;
const heading = html("header");
const fallback = html("pre", { hidden: true });
const graph = new Graph((choice) => graph.choose(choice), { ownsWheel: false });
document.body.append(heading, graph.element, fallback);

/** @param {object} message */
function post(message) {
  parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

/**
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>}
 */
function requestHost(method, params) {
  post({ id: ++lastId, method, params });
  return new Promise((resolve, reject) => pendingRequests.set(lastId, { resolve, reject }));
}

/** @param {{theme?: string}} [context] */
function applyTheme(context) {
  if (context?.theme) document.documentElement.dataset.theme = context.theme;
}

/**
 * @param {string} title
 * @param {string} text
 */
function showText(title, text) {
  fill(heading, html("strong", {}, title));
  fill(fallback, text);
  graph.element.hidden = true;
  fallback.hidden = false;
}

/**
 * @param {object} parameters The tool's arguments.
 * @returns {Promise<any>}
 */
async function callTool(parameters) {
  const call = { name: document.body.dataset.tool, arguments: parameters };
  const answer = await requestHost("tools/call", call);
  if (answer.isError) throw new Error(JSON.parse(answer.content[0].text).error.message);
  return answer.structuredContent;
}

/**
 * A network's data. That of a large one comes in pages, each continuing one value of the first.
 * @param {number} networkId
 * @returns {Promise<Picture>}
 */
async function loadPicture(networkId) {
  const picture = await callTool({ networkId, format: "data" });
  for (let page = picture; page.next_page;) {
    page = await callTool({ networkId, result_page: page.next_page.result_page });
    /** @type {string[]} */
    const path = page.continues.split("/").slice(1);
    const last = path.pop() ?? "";
    const parent = path.reduce((value, step) => value[step], picture);
    parent[last] = parent[last].concat?.(page.with) ?? { ...parent[last], ...page.with };
  }
  return picture;
}

/** @param {any} result The tool's result, as the model got it. */
async function showResult(result) {
  lastResult = result;
  const { networkId, name, mermaid } = result.structuredContent ?? {};
  if (!networkId) return showText("No network to draw", result.content?.[0]?.text ?? "");
  try {
    const picture = await loadPicture(networkId);
    const height = html("span", {}, `block ${grouped(picture.height)}`);
    const refresh = button("Refresh", () => showResult(lastResult));
    fill(heading, html("strong", {}, picture.name), badge(picture.status), height, refresh);
    graph.element.hidden = false;
    fallback.hidden = true;
    graph.show(picture);
  } catch (error) {
    showText(name, `The graph could not be loaded. ${error}\n\n${mermaid ?? ""}`);
  }
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params, result, error } = data;
  if (method === undefined) {
    if (error) pendingRequests.get(id)?.reject(new Error(error.message));
    else pendingRequests.get(id)?.resolve(result);
    pendingRequests.delete(id);
  } else if (method === "ui/notifications/tool-result") showResult(params);
  else if (method === "ui/notifications/tool-cancelled") showText("The call was cancelled", "");
  else if (method === "ui/notifications/host-context-changed") applyTheme(params);
  else if (method === "ping" || method === "ui/resource-teardown") post({ id, result: {} });
  else if (id !== undefined) post({ id, error: { code: -32601, message: "Unknown method." } });
});

const initialized = await requestHost("ui/initialize", {
  protocolVersion: "2026-01-26",
  appInfo: { name: "hawser-network", version: "1" },
  appCapabilities: {},
});
applyTheme(initialized.hostContext);
post({ method: "ui/notifications/initialized" });
post({ method: "ui/notifications/size-changed", params: { height: APP_HEIGHT } });
