// One home with its console, a page on that, and the agents that work beside it.
//
// HAWSER_PAGE=FOLDER serves the page's scripts and styles from there, so a change needs no build.
// HAWSER_SCREENSHOTS=FOLDER saves each screen that is inspected.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import axe from "axe-core";

import { line, openPage, startAgent } from "../browser.js";

/** @import { ChildProcess } from "node:child_process" */
/** @import { Browser, Locator, Page } from "playwright-core" */

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 360, height: 640 };
export const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

const { HAWSER_PAGE, HAWSER_SCREENSHOTS } = process.env;

export class Session {
  /** @type {Awaited<ReturnType<typeof startAgent>>[]} */
  agents = [];
  /** @type {Promise<Session["agents"][number]> | undefined} */
  #labAgent;

  /**
   * @param {Browser} browser
   * @param {string} command
   * @param {string} folder Where its home is made.
   */
  static async start(browser, command, folder) {
    const home = mkdtempSync(join(folder, "h"));
    return new Session(command, home, await openPage(browser));
  }

  /**
   * @param {string} command
   * @param {string} home
   * @param {{page: Page, faults: string[]}} opened
   */
  constructor(command, home, { page, faults }) {
    this.command = command;
    this.home = home;
    this.page = page;
    this.faults = faults;
    /** The environment of the console and of commands. Add to it before {@link open}. */
    this.env = { ...process.env, HAWSER_HOME: home };
    /** The dialog on top. */
    this.dialog = page.getByRole("dialog").last();
    this.address = "";
    /** @type {ChildProcess | undefined} */
    this.server = undefined;
  }

  /**
   * Starts the console and loads its page.
   * @param {string} [view] Such as `approvals`.
   */
  async open(view = "") {
    const server = spawn(this.command, ["console"], {
      env: this.env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.server = server;
    const [greeting] = await once(createInterface(server.stdout), "line");
    this.address = greeting.split(" ").at(-1);
    if (HAWSER_PAGE) {
      await this.page.route(/\.(js|css)$/, (route) =>
        route.fulfill({
          path: join(HAWSER_PAGE, route.request().url().slice(this.address.length)),
        }),
      );
    }
    await this.page.goto(this.address + (view && `#${view}`));
  }

  /** Builds alice → bob → carol as network 1, and opens the page on it. */
  async openOnLine(name = "three") {
    await this.lab("run_scenario", line(name));
    await this.open();
    await this.node("carol").waitFor();
  }

  /**
   * Starts an agent on this home.
   * @param {string} service
   * @param {Record<string, string>} [env]
   * @param {string[]} [flags]
   */
  async agent(service, env = {}, flags = []) {
    const agent = await startAgent(
      this.command,
      service,
      { HAWSER_HOME: this.home, ...env },
      flags,
    );
    this.agents.push(agent);
    return agent;
  }

  /**
   * An agent's call of a lab tool.
   * @param {string} tool
   * @param {Record<string, unknown>} args
   * @param {string} [code] The error that it must end in.
   */
  async lab(tool, args, code) {
    this.#labAgent ??= this.agent("lab");
    return (await this.#labAgent).call(tool, args, code);
  }

  /**
   * Runs `hawser` on this home, and gives what it printed.
   * @param {...string} args
   */
  hawser(...args) {
    return execFileSync(this.command, args, { env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /**
   * @param {string | RegExp} text
   * @param {Page | Locator} [within]
   */
  see(text, within = this.page) {
    return within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /**
   * @param {string | RegExp} name
   * @param {Page | Locator} [within]
   */
  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  /**
   * @param {string | RegExp} name
   * @param {Page | Locator} [within]
   */
  press(name, within) {
    return this.button(name, within).click();
  }

  /**
   * Presses a button of the dialog on top, and waits for that to close.
   * @param {string} name
   */
  async submit(name) {
    const dialog = await this.dialog.elementHandle();
    await this.press(name, this.dialog);
    await dialog?.waitForElementState("hidden");
  }

  /**
   * Fills fields of the dialog on top, by the start of their labels.
   * @param {Record<string, string>} values
   */
  async fill(values) {
    for (const [label, value] of Object.entries(values)) {
      const field = this.dialog.getByLabel(new RegExp(`^${label}`));
      const isChoice = await field.evaluate((element) => element.tagName === "SELECT");
      await (isChoice ? field.selectOption(value) : field.fill(value));
    }
  }

  /**
   * Presses Tab until `target` has the focus, and then Enter.
   * @param {Locator} target
   */
  async pressByKeyboard(target) {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((it) => it.matches(":focus"))); presses++) {
      assert(presses < 120, `Tab does not reach ${target}`);
      await this.page.keyboard.press("Tab");
    }
    await this.page.keyboard.press("Enter");
  }

  /**
   * A node in the graph.
   * @param {string} name
   */
  node(name) {
    return this.page.locator(`[data-node="${name}"]`);
  }

  /**
   * Checks the screen as it is, on a desktop in the light theme and on a phone in the dark one:
   * axe-core finds nothing serious, nothing scrolls sideways, and a dialog's buttons are in view.
   * @param {string} name
   */
  async inspect(name) {
    const { page } = this;
    const size = page.viewportSize() ?? DESKTOP;
    if (await page.evaluate("typeof axe === 'undefined'")) await page.evaluate(axe.source);
    for (const [viewport, colorScheme] of /** @type {const} */ ([
      [DESKTOP, "light"],
      [PHONE, "dark"],
    ])) {
      const place = `${name} at ${viewport.width} px`;
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      /** @type {axe.AxeResults} */
      const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
      await this.screenshot(place);
      const serious = violations.filter(
        ({ impact }) => impact === "serious" || impact === "critical",
      );
      const findings = serious.flatMap(({ id, nodes }) =>
        nodes.map((it) => `${id}: ${it.html} ${it.failureSummary}`),
      );
      assert.deepEqual(findings, [], place);
      const tooWide = await page
        .locator("html, nav, main, .panel, dialog .content")
        .evaluateAll((all) =>
          all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.tagName),
        );
      assert.deepEqual(tooWide, [], `${place} scrolls sideways`);
      for (const button of await page.locator("dialog footer > .buttons button").all()) {
        const box = await button.boundingBox();
        assert(box && box.y + box.height <= viewport.height, `${place} has a button out of view`);
      }
    }
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme: "light" });
  }

  /** @param {string} name */
  async screenshot(name) {
    if (HAWSER_SCREENSHOTS)
      await this.page.screenshot({ path: join(HAWSER_SCREENSHOTS, `${name}.png`) });
  }

  async close() {
    await this.page.context().close();
    this.server?.kill("SIGKILL");
    await Promise.all(this.agents.map(({ client }) => client.close()));
    this.hawser("lab", "stop");
  }
}
