// The connection to `hawser lab fixtures`, which speaks MCP on its standard streams. That server
// removes its temporary home when its input ends, so it needs no clean-up from this process.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

import { cannotRun, program } from "./program.js";

const META = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

/**
 * @typedef {object} Answer
 * @property {number} [id]
 * @property {{message: string}} [error]
 * @property {{isError?: boolean, content: [{text: string}], structuredContent: any}} result
 */

/** @type {typeof import("./types.js").ToolError} */
export const ToolError = class ToolError extends Error {
  name = "ToolError";

  /** @param {{code: string, message: string, recovery_hint?: string, details?: object}} error */
  constructor({ code, message, recovery_hint: hint, details = {} }) {
    super(hint ? `${message} ${hint}` : message);
    this.code = code;
    this.details = details;
  }
};

export class Server {
  // Detached, so that a signal to the tests' process group leaves it to clean up.
  #process = spawn(program, ["lab", "fixtures"], {
    stdio: ["pipe", "pipe", "inherit"],
    detached: true,
    windowsHide: true,
  });
  /** @type {Map<number | undefined, {resolve(answer: Answer): void, reject(error: Error): void}>} */
  #waiting = new Map();
  #lastId = 0;
  /** @type {Error | undefined} */
  #ended;

  constructor() {
    this.#process.on("error", (error) => this.#end(new Error(cannotRun(error))));
    this.#process.on("close", (code, signal) => this.#end(new Error(`Hawser exited (${signal ?? code}).`)));
    // A write to a server that has exited is reported by one of the events above.
    this.#process.stdin.on("error", () => {});
    createInterface({ input: this.#process.stdout }).on("line", (line) => {
      const answer = /** @type {Answer} */ (JSON.parse(line));
      this.#waiting.get(answer.id)?.resolve(answer);
    });
  }

  /**
   * Calls a tool, and gives its result.
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @returns {Promise<any>}
   */
  async call(name, args) {
    const { result, error } = await this.#request({ name, arguments: args, _meta: META });
    if (error) throw new ToolError({ code: "VALIDATION_ERROR", message: error.message });
    if (result.isError) throw new ToolError(JSON.parse(result.content[0].text).error);
    return result.structuredContent;
  }

  /**
   * @param {object} params
   * @returns {Promise<Answer>}
   */
  async #request(params) {
    if (this.#ended) throw this.#ended;
    const id = ++this.#lastId;
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { resolve, reject });
        this.#keepAliveWhileWaiting();
        this.#process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`);
      });
    } finally {
      this.#waiting.delete(id);
      this.#keepAliveWhileWaiting();
    }
  }

  /** An idle server must not keep this process from exiting. */
  #keepAliveWhileWaiting() {
    const pipes = /** @type {import("node:net").Socket[]} */ ([this.#process.stdin, this.#process.stdout]);
    for (const handle of [this.#process, ...pipes]) {
      if (this.#waiting.size > 0) handle.ref();
      else handle.unref();
    }
  }

  /** @param {Error} error */
  #end(error) {
    this.#ended ??= error;
    for (const { reject } of this.#waiting.values()) reject(this.#ended);
  }
}
