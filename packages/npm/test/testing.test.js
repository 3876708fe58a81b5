// Run against the installed package by `cargo xtask interop fixtures`.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { freshNetwork } from "hawser-mcp/testing";

function scenario(t, text) {
  const folder = mkdtempSync(join(tmpdir(), "scenario "));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "network.yaml"), `version: 1\n${text}`);
  return join(folder, "network.yaml");
}

/** The arguments with which `node` runs `body` as a test, and an environment outside this run. */
function inAnotherProcess(body) {
  const source = `import { test } from "node:test"; import { existsSync, writeSync } from "node:fs";
    import { freshNetwork } from "hawser-mcp/testing"; ${body}`;
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  return [process.execPath, ["--input-type=module", "--eval", source], { env, encoding: "utf8" }];
}

const height = async (network) => (await network.call("get_blockchain_info")).blocks;

test("forks that are made together have the same keys, and go their own ways", async (t) => {
  const [one, other] = await Promise.all([freshNetwork(t), freshNetwork(t)]);
  await one.call("mine_blocks", { blocks: 3 });
  assert.equal(await height(one), (await height(other)) + 3);
  const key = async (network) => (await network.call("get_node_info", { nodeName: "bob" })).info.pubkey;
  assert.equal(await key(one), await key(other));
  assert.notEqual(one.node("bob").grpcAddress, other.node("bob").grpcAddress);
});

test("a node's settings are its variables", async (t) => {
  const { env, node } = await freshNetwork(t);
  assert.equal(node("carol").tlsCertBase64, readFileSync(env.HAWSER_CAROL_TLS_CERT, "base64"));
  assert.match(node("backend1").rpcPort, /^\d+$/);
  assert.throws(() => node("dave"), /no node dave, only alice, backend1, bob, carol/);
});

test("only the ports that a scenario opens are opened", async (t) => {
  const network = await freshNetwork(t, scenario(t, "nodes: [{name: shop, ports: true}, payer]"));
  assert.match(network.node("shop").restUrl, /^https:\/\/127\.0\.0\.1:\d+$/);
  assert.equal(network.node("payer").restUrl, undefined);
});

test("a failure has the tool's code and details", async (t) => {
  const network = await freshNetwork(t);
  const payment = network.call("send_keysend", { fromNode: "alice", toNode: "bob", amount: 900_000 });
  await assert.rejects(payment, (error) => {
    assert.deepEqual([error.code, error.details.reason], ["INVALID_STATE", "not_enough_outbound"]);
    return true;
  });
  await assert.rejects(network.call("mine_block"), { code: "VALIDATION_ERROR", message: /mine_blocks/ });
  // The clean-up must not mind.
  await network.call("delete_network");
});

test("a bad scenario or a missing context is named", async (t) => {
  const failing = scenario(t, "steps: [{call: get_blockchain_info, expect: {chain: main}}]");
  await assert.rejects(freshNetwork(t, failing), /network\.yaml: Failed at line 2/);
  await assert.rejects(freshNetwork(t, "missing.yaml"), { code: "NOT_FOUND" });
  await assert.rejects(freshNetwork("network.yaml"), /the test's context/);
});

test("a failed test's network is removed before the next test", () => {
  const { status, stdout } = spawnSync(
    ...inAnotherProcess(`let certificate;
      test(async (t) => {
        certificate = (await freshNetwork(t)).node("alice").tlsCert;
        console.log("during:", existsSync(certificate));
        throw new Error("on purpose");
      });
      test(() => console.log("after:", existsSync(certificate)));`),
  );
  assert.equal(status, 1);
  assert.match(stdout, /during: true.*after: false/s);
});

test("a killed process leaves no home and no open port", { timeout: 60_000 }, async (t) => {
  const { stderr } = spawnSync(
    ...inAnotherProcess(`test(async (t) => {
      const { HAWSER_HOME, HAWSER_ALICE_GRPC_PORT } = (await freshNetwork(t)).env;
      writeSync(2, JSON.stringify([HAWSER_HOME, existsSync(HAWSER_HOME), HAWSER_ALICE_GRPC_PORT]));
      process.kill(process.pid, "SIGKILL");
    });`),
  );
  const [home, existed, port] = JSON.parse(stderr);
  assert.ok(existed);
  while (existsSync(home)) await setTimeout(20, undefined, { signal: t.signal });
  await assert.rejects(once(connect(Number(port), "127.0.0.1"), "connect"), { code: "ECONNREFUSED" });
});
