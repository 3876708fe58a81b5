// What the checks in a real browser share: Chromium, and an agent on the official client.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { chromium } from "playwright-core";

/** Only a failing check waits this long. */
export const TIMEOUT_MS = 120_000;

/** Starts the Chromium on PATH. */
export function launchBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath = names
    .flatMap((name) => folders.map((it) => join(it, name)))
    .find(existsSync);
  assert(executablePath, "chromium is not on PATH");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  return chromium.launch({ executablePath, args });
}

/**
 * Opens a page. `faults` gathers script errors and refusals by policy.
 * @param {import("playwright-core").Browser} browser
 */
export async function openPage(browser) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(TIMEOUT_MS);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (/Content Security Policy|Trusted|attribute/.test(message.text()))
      faults.push(message.text());
  });
  return { page, faults };
}

/**
 * Starts `hawser serve SERVICE` under an MCP client. `heard` gathers every result's text.
 * @param {string} command
 * @param {string} service
 * @param {Record<string, string>} env
 * @param {string[]} [flags]
 */
export async function startAgent(command, service, env, flags = []) {
  const client = new Client({ name: "interop", version: "0" });
  await client.connect(
    new StdioClientTransport({ command, args: ["serve", service, ...flags], env }),
  );
  /** @type {string[]} */
  const heard = [];
  /**
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @param {string} [code] The error that the call must end in, if any.
   */
  async function call(name, args, code) {
    const answer = await client.callTool({ name, arguments: args }, undefined, {
      timeout: TIMEOUT_MS,
    });
    const [block] = CallToolResultSchema.parse(answer).content;
    assert(block?.type === "text", `${name} gave no text`);
    heard.push(block.text);
    const body = JSON.parse(block.text);
    assert.equal(body.error?.code, code, block.text);
    return body;
  }
  return { client, call, heard };
}

/**
 * The arguments of `run_scenario` for alice → bob → carol, with all funds on the left.
 * @param {string} name
 */
export function line(name) {
  const shape = { kind: "line", nodes: 3, capacity: 250_000, push: 0 };
  return { yaml: JSON.stringify({ version: 1, name, shape }), keep: true };
}
