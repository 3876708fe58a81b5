// Sells one article over HTTP, with an LND node. Nothing here knows that the node may be Hawser's.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import { authenticatedLndGrpc, createInvoice, getInvoice } from "lightning";

export const ARTICLE = "A hawser is a thick rope for mooring or towing a ship.";
export const PRICE_SATS = 100;
const DESCRIPTION = "One article";

/** @typedef {import("lightning").AuthenticatedLnd} Lnd */

/**
 * Serves the paywall on loopback.
 * @param {{socket?: string, cert?: string, macaroon?: string}} node An invoice macaroon is enough.
 * @param {number} [port]
 * @returns {Promise<{url: string, close: () => void}>}
 */
export async function startPaywall(node, port = 0) {
  const { lnd } = authenticatedLndGrpc(node);
  const server = createServer(async (request, response) => {
    const unavailable = { status: 503, body: { error: "The Lightning node does not answer." } };
    const { status, body } = await answer(lnd, request.headers.authorization).catch(() => unavailable);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${address.port}/`, close: () => server.close().closeAllConnections() };
}

/**
 * The article for whoever shows the preimage of a paid invoice, and a new invoice for anyone else.
 * @param {Lnd} lnd
 * @param {string} [authorization]
 * @returns {Promise<{status: number, body: object}>}
 */
async function answer(lnd, authorization = "") {
  const preimage = /^Bearer ([0-9a-f]{64})$/.exec(authorization)?.[1];
  if (preimage && (await isPaid(lnd, preimage))) return { status: 200, body: { article: ARTICLE } };
  const { request } = await createInvoice({ lnd, tokens: PRICE_SATS, description: DESCRIPTION });
  return { status: 402, body: { invoice: request } };
}

/**
 * Whether `preimage` is the proof of a payment for the article, and not for something else.
 * @param {Lnd} lnd
 * @param {string} preimage
 * @returns {Promise<boolean>}
 */
async function isPaid(lnd, preimage) {
  const id = createHash("sha256").update(preimage, "hex").digest("hex");
  try {
    const invoice = await getInvoice({ lnd, id });
    return invoice.is_confirmed && invoice.description === DESCRIPTION;
  } catch (error) {
    // The library's errors are lists of a status, a name and the cause.
    const NOT_FOUND = 5;
    if (Array.isArray(error) && error[2]?.err?.code === NOT_FOUND) return false;
    throw error;
  }
}
