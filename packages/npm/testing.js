// A fresh Lightning network for each test, under `node:test` or Vitest. types.d.ts has the docs.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { Server, ToolError } from "./server.js";

export { ToolError };

/**
 * Started by the first test, and shared by all that load this module.
 * @type {Server | undefined}
 */
let shared;

/** @type {typeof import("./types.js").freshNetwork} */
export const freshNetwork = async (test, scenario) => {
  const onFinished = cleanUpHook(test);
  const server = (shared ??= new Server());
  const path = typeof scenario === "object" ? fileURLToPath(scenario) : scenario && resolve(scenario);
  /** @type {Promise<{id: number, env: Record<string, string>, nodes: Record<string, object>}>} */
  const forking = server.call("fresh_network", { scenario: path });
  // Registered before the wait, so that a test that times out meanwhile leaves no network.
  onFinished(() => forking.then(({ id }) => remove(server, id), () => {}));
  const { id, env, nodes } = await forking;
  const byName = new Map(Object.entries(nodes));
  return {
    id,
    env,
    node(name) {
      const settings = byName.get(name);
      if (!settings) throw new Error(`There is no node ${name}, only ${[...byName.keys()].join(", ")}.`);
      return Object.fromEntries(Object.entries(settings).map(([key, value]) => [camelCase(key), value]));
    },
    call: (tool, args) => server.call(tool, { networkId: id, ...args }),
  };
};

/**
 * The runner's way to run something when the test has ended, passed or not.
 * @param {import("./types.js").TestContext} test
 * @returns {(cleanUp: () => Promise<void>) => void}
 */
function cleanUpHook(test) {
  // Vitest's context is a function, and that of node:test an object.
  const context = Object(test);
  const hook = context.onTestFinished ?? context.after;
  if (!hook) throw new TypeError("freshNetwork takes the test's context as its first argument.");
  return hook.bind(test);
}

/**
 * Deletes a network, unless the test has done so.
 * @param {Server} server
 * @param {number} networkId
 * @returns {Promise<void>}
 */
async function remove(server, networkId) {
  try {
    await server.call("delete_network", { networkId });
  } catch (error) {
    if (!(error instanceof ToolError && error.code === "NOT_FOUND")) throw error;
  }
}

/**
 * @param {string} key
 * @returns {string}
 */
function camelCase(key) {
  return key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
}
