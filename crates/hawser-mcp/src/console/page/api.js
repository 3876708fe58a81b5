// The console's server. Paths are relative, and so start with the token in the page's address.

/** An error envelope, or the lack of any answer. */
export class ApiError extends Error {
  /** @param {{code: string, message: string, recovery_hint?: string, details?: any}} error */
  constructor({ code, message, recovery_hint = "", details = {} }) {
    super(message);
    this.code = code;
    this.hint = recovery_hint;
    this.details = details;
    /** What earlier steps of the same work have done all the same. */
    this.doneBefore = "";
  }
}

/** @returns {never} */
function disconnected() {
  throw new ApiError({
    code: "DISCONNECTED",
    message: "The console did not answer.",
    recovery_hint: "Run hawser console again, and look before you repeat anything.",
  });
}

/**
 * @param {string} path
 * @param {BodyInit} body
 * @param {AbortSignal} [signal]
 */
function post(path, body, signal) {
  return fetch(`api/${path}`, { method: "POST", body, signal }).catch(disconnected);
}

/**
 * @param {Response} response
 * @returns {Promise<any>}
 */
async function resultOf(response) {
  const answer = await response.json().catch(disconnected);
  if (answer.error) throw new ApiError(answer.error);
  return answer.result;
}

/**
 * Runs one of the server's actions, and gives its result or throws an {@link ApiError}.
 * @param {string} action
 * @param {object} [body]
 * @param {{timeoutMs?: number}} [options]
 */
export async function request(action, body = {}, { timeoutMs } = {}) {
  const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : undefined;
  return resultOf(await post(action, JSON.stringify(body), signal));
}

/**
 * Sends one request at a time for each network and queue, across all tabs. A busy network answers
 * nothing, so its requests would otherwise take all six of the browser's connections, and leave
 * none for Cancel or for another network.
 * @template T
 * @param {"page" | "user"} queue Who asks.
 * @param {number | undefined} networkId
 * @param {() => Promise<T>} send
 * @param {AbortSignal} [signal] Ends the wait, if the request has not been sent.
 * @returns {Promise<T>}
 */
export async function queued(queue, networkId, send, signal) {
  if (networkId === undefined) return send();
  return navigator.locks.request(`${queue} ${networkId}`, { signal }, send);
}

/**
 * Calls one of the lab's tools on the page's own account. It starts no lab, so that an open page
 * does not undo `hawser lab stop`.
 * @param {string} tool
 * @param {Record<string, any>} [args]
 */
export function call(tool, args = {}) {
  const send = () => request("call", { tool, arguments: args, ifRunning: true });
  return queued("page", args.networkId, send);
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
 * Sends a file to `import_network_from_zip`.
 * @param {File} file
 * @param {object} args
 * @param {string} id
 */
export async function importFile(file, args, id) {
  const transfer = JSON.stringify({ id, fileName: file.name, arguments: args });
  return resultOf(await post(`import?${encodeURIComponent(transfer)}`, file));
}

/**
 * Fetches the zip that `export_network_to_zip` writes.
 * @param {number} networkId
 * @param {string} id
 * @returns {Promise<{zip: Blob, warning: string}>}
 */
export async function exportZip(networkId, id) {
  const transfer = { id, fileName: "network.zip", arguments: { networkId } };
  const response = await post("export", JSON.stringify(transfer));
  if (response.headers.get("content-type") !== "application/zip") return resultOf(response);
  const warning = decodeURIComponent(response.headers.get("hawser-warning") ?? "");
  return { zip: await response.blob().catch(disconnected), warning };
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
