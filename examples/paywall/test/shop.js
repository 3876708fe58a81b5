import { freshNetwork } from "hawser-mcp/testing";

import { startPaywall } from "../paywall.js";

/** Starts the paywall on the shop of a network that is this test's alone. */
export async function openShop(context) {
  const network = await freshNetwork(context, new URL("../network.yaml", import.meta.url));
  const { grpcAddress, tlsCertBase64, invoiceMacaroonBase64 } = network.node("shop");
  const paywall = await startPaywall({ socket: grpcAddress, cert: tlsCertBase64, macaroon: invoiceMacaroonBase64 });
  async function get(preimage) {
    const response = await fetch(paywall.url, { headers: preimage && { authorization: `Bearer ${preimage}` } });
    return { status: response.status, ...(await response.json()) };
  }
  const pay = (invoice) => network.call("pay_invoice", { fromNode: "reader", invoice });
  return { network, get, pay, close: paywall.close };
}
