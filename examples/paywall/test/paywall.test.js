// For node:test.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ARTICLE } from "../paywall.js";
import { openShop } from "./shop.js";

test("a reader who pays gets the article", async (t) => {
  const { get, pay, close } = await openShop(t);
  t.after(close);
  const { status, invoice } = await get();
  assert.equal(status, 402);
  const { preimage } = await pay(invoice);
  assert.deepEqual(await get(preimage), { status: 200, article: ARTICLE });
});

test("a made-up preimage gets an invoice", async (t) => {
  const { get, close } = await openShop(t);
  t.after(close);
  assert.equal((await get("ab".repeat(32))).status, 402);
});

test("the paywall says so when its node is down", async (t) => {
  const { network, get, close } = await openShop(t);
  t.after(close);
  await network.call("stop_node", { nodeName: "shop" });
  assert.equal((await get()).status, 503);
});
