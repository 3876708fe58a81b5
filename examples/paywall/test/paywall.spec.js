// For Vitest.

import { expect, test } from "vitest";

import { ARTICLE } from "../paywall.js";
import { openShop } from "./shop.js";

// The first test also builds the scenario, which on a busy machine can outlast Vitest's 5 seconds.
const options = { concurrent: true, timeout: 60_000 };

test("an invoice can be paid once the router is back", options, async (context) => {
  const { network, get, pay, close } = await openShop(context);
  context.onTestFinished(close);
  const { invoice } = await get();
  await network.call("stop_node", { nodeName: "router" });
  await expect(pay(invoice)).rejects.toMatchObject({ details: { reason: "no_route" } });
  await network.call("start_node", { nodeName: "router" });
  const { preimage } = await pay(invoice);
  expect(await get(preimage)).toEqual({ status: 200, article: ARTICLE });
});

test("paying the shop for something else does not buy the article", options, async (context) => {
  const { network, get, pay, close } = await openShop(context);
  context.onTestFinished(close);
  const { invoice } = await network.call("create_invoice", { nodeName: "shop", amount: 1 });
  const { preimage } = await pay(invoice);
  expect((await get(preimage)).status).toBe(402);
});
