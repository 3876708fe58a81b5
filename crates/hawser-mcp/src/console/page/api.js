// The console's server. Paths are relative, and so start with the token in the page's address.

/** An error envelope, or the lack of any answer. */
export class ApiError extends Error {
  /** @param {{code: string, message: string, recovery_hint: string}} error */
  constructor({ code, message, recovery_hint }) {
    super(message);
    this.code = code;
    this.hint = recovery_hint;
  }
}

/**
 * Runs one of the server's actions, and gives its result or throws an {@link ApiError}.
 * @param {string} action
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function request(action, body = {}) {
  const answer = await fetch(`api/${action}`, { method: "POST", body: JSON.stringify(body) })
    .then((response) => response.json())
    .catch(() => ({
      error: {
        code: "DISCONNECTED",
        message: "The console did not answer.",
        recovery_hint: "Run hawser console again, and look before you repeat anything.",
      },
    }));
  if (answer.error) throw new ApiError(answer.error);
  return answer.result;
}

/**
 * Calls one of the lab's tools.
 * @param {string} tool
 * @param {object} [args]
 */
export function call(tool, args = {}) {
  return request("call", { tool, arguments: args });
}

/**
 * Every item of a list that a tool gives in pages.
 * @param {string} tool
 * @param {string} key
 * @param {object} [args]
 * @returns {Promise<any[]>}
 */
export async function listAll(tool, key, args = {}) {
  const items = [];
  for (;;) {
    const page = await call(tool, { ...args, offset: items.length });
    items.push(...page[key]);
    if (!page.omitted) return items;
  }
}

/**
 * Follows the lab's events, but only while the page is visible: a browser allows a site only six
 * connections.
 * @param {(event: "changed" | "stopped") => void} onEvent
 */
export function followLab(onEvent) {
  /** @type {EventSource | undefined} */
  let source;
  const reconnect = () => {
    source?.close();
    source = document.hidden ? undefined : new EventSource("api/news");
    source?.addEventListener("message", ({ data }) => onEvent(JSON.parse(data)));
  };
  document.addEventListener("visibilitychange", reconnect);
  reconnect();
}

/**
 * Gives a function that runs `work`, or queues one more run if it is running. Two runs are
 * separated by a pause as long as the first took, so that open pages do not slow a busy lab.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  const state = { isRunning: false, isWanted: false };
  return async () => {
    state.isWanted = true;
    if (state.isRunning) return;
    state.isRunning = true;
    while (state.isWanted) {
      state.isWanted = false;
      const start = performance.now();
      await work().catch(reportError);
      await new Promise((resume) => setTimeout(resume, Math.min(performance.now() - start, 1000)));
    }
    state.isRunning = false;
  };
}
