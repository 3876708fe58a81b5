// The user's signer, as `hawser swaps --watch` runs it. It adds each request to a log.
// Usage: node signer.js EVM_RPC ESPLORA LOG < REQUEST

import assert from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";

import { Esplora } from "./bitcoin.js";
import { Evm } from "./evm.js";
import { USER } from "./parties.js";
import { sign } from "./wallet.js";

const [rpc, esplora, log] = process.argv.slice(2);
assert(rpc && esplora && log, "see the usage at the top of this file");

const request = JSON.parse(readFileSync(process.stdin.fd, "utf8"));
appendFileSync(log, `${JSON.stringify(request)}\n`);
const chains = { evm: new Evm(rpc), bitcoin: new Esplora(esplora) };
console.log(JSON.stringify(await sign(chains, USER, request.material)));
