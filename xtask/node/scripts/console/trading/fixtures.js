// What these checks set up: fakes of Hashlock and Huly, agents on them, and a person's terminal.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** @import { Session } from "../session.js" */

/** @typedef {Session["agents"][number]} Agent */

export const KEY = "hk_live_interop";
export const ORDER = { side: "SELL", amount: "2", baseToken: "ETH", quoteToken: "USDC" };

/**
 * Starts a program that is ended with the check, and gives a function that reads its next line.
 * @param {Session} session
 * @param {string} program
 * @param {string[]} [args]
 */
export function startProgram(session, program, args = []) {
  const child = spawn(program, args, { env: session.env, stdio: ["pipe", "pipe", "ignore"] });
  session.page.context().once("close", () => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  /** @returns {Promise<string>} */
  const nextLine = async () => (await lines.next()).value;
  return { child, nextLine };
}

/**
 * @param {Session} session
 * @param {"FAKE_HASHLOCK" | "FAKE_HULY"} variable It holds the fake's path.
 */
async function startFake(session, variable) {
  const program = process.env[variable];
  assert(program, `set ${variable} to the path of that example of hawser-testkit`);
  const { child, nextLine } = startProgram(session, program);
  /** @type {Record<string, string>} */
  const variables = JSON.parse(await nextLine());
  return { child, nextLine, variables };
}

/**
 * Starts a fake of Hashlock, and gives the console and commands a live key for it.
 * @param {Session} session
 */
export async function startHashlock(session) {
  const { child, nextLine, variables } = await startFake(session, "FAKE_HASHLOCK");
  const { HASHLOCK_V1_URL = "", HASHLOCK_ENDPOINT = "" } = variables;
  const live = { HASHLOCK_V1_URL, HASHLOCK_API_KEY: KEY };
  Object.assign(session.env, live);
  return {
    /** @param {Record<string, string>} [env] */
    agent: (env) => session.agent("hashlock", { ...live, ...env }),
    graphqlAgent: () =>
      session.agent("hashlock", { HASHLOCK_ENDPOINT, HASHLOCK_ACCESS_TOKEN: "example" }),
    /**
     * Gives the fake one of its commands. The answer is how many requests it has seen.
     * @param {string} command
     */
    async tell(command) {
      child.stdin.write(`${command}\n`);
      return Number(await nextLine());
    },
  };
}

/**
 * Starts a fake of Huly with the issue TSK-1, and gives a function by which an agent writes to it.
 * @param {Session} session
 */
export async function startHuly(session) {
  const { variables } = await startFake(session, "FAKE_HULY");
  const { client } = await session.agent("huly", variables);
  /** @type {(name: string, args: object) => Promise<string>} */
  const call = async (name, args) => {
    const answer = await client.callTool({ name, arguments: { workspace: "acmeworks", ...args } });
    assert(!answer.isError, JSON.stringify(answer));
    return JSON.stringify(answer.content);
  };
  const issue = { title: "Lamp flickers", description: "Seen on the north door." };
  await call("create_issue", { projectIdentifier: "TSK", ...issue });
  return { call, variables };
}

/**
 * @param {Session} session
 * @param {string} limits Lines of `[hashlock.limits]`.
 */
export function setLimits(session, limits) {
  writeFileSync(join(session.home, "config.toml"), `[hashlock.limits]\n${limits}`);
}

/**
 * Runs `hawser` on a terminal, and answers yes.
 * @param {Session} session
 * @param {string} line
 */
export function confirmOnTerminal(session, line) {
  const script = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)";
  const args = ["-c", script, session.command, ...line.split(" ")];
  execFileSync("python3", args, { env: session.env, input: "yes\n" });
}

/**
 * Agrees a swap with the best bid, and gives its id.
 * @param {Agent} agent One that needs no approval.
 * @param {object} [order]
 * @returns {Promise<string>}
 */
export async function agree(agent, order = ORDER) {
  const { swap_handle, best_bid } = await agent.call("swap_quote", { ...order });
  return (await agent.call("swap_execute", { swap_handle, quote_id: best_bid.quote_id })).trade_id;
}

/**
 * @param {Session} session
 * @param {string} text
 */
export const cardWith = ({ page }, text) => page.getByRole("article").filter({ hasText: text });

/**
 * Takes the pointer out of the list, which may then change.
 * @param {Session} session
 */
export const lookAway = ({ page }) => page.mouse.move(2, 2);
