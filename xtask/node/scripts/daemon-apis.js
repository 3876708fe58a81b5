// Holds a transcript of REST exchanges against the daemons' own protos.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import protobuf from "protobufjs";

/** @typedef {{ rpc: string, request: { target: string, body: unknown }, answers: unknown[] }} Exchange */

/** Fewer means that the tests no longer reach every call that the drivers make. */
const CALLS = 47;

const FILES = {
  "lnd-api": [
    "lightning.proto",
    "stateservice.proto",
    "invoicesrpc/invoices.proto",
    "routerrpc/router.proto",
  ],
  "tapd-api": [
    "taprootassets.proto",
    "mintrpc/mint.proto",
    "universerpc/universe.proto",
    "tapchannelrpc/tapchannel.proto",
  ],
  "litd-api": ["lit-sessions.proto", "lit-status.proto"],
};

const roots = Object.entries(FILES).map(([name, files]) => {
  const root = new protobuf.Root();
  root.resolvePath = (_, file) => join("node_modules/@lightningpolar", name, "protos", file);
  return root.loadSync(files, { keepCase: true });
});

/**
 * @param {string} rpc
 * @returns {protobuf.Method}
 */
function methodOf(rpc) {
  const method = roots.map((root) => root.lookup(rpc)).find((found) => found !== null);
  assert(method instanceof protobuf.Method, `${rpc} is not a method`);
  method.resolve();
  return method;
}

/**
 * @param {protobuf.Type | null} type
 * @param {unknown} message
 * @param {string} place
 */
function checkMessage(type, message, place) {
  assert(type && typeof message === "object" && !Array.isArray(message), `${place} is no message`);
  for (const [name, value] of Object.entries(message ?? {})) {
    /** @type {protobuf.Field | undefined} */
    const field = type.fields[name];
    assert(field, `${place} has no field ${name}`);
    field.resolve();
    assert.equal(Array.isArray(value), field.repeated, `whether ${place}.${name} is a list`);
    for (const item of field.repeated || field.map ? Object.values(value) : [value]) {
      checkValue(field, item, `${place}.${name}`);
    }
  }
}

/**
 * @param {protobuf.Field} field
 * @param {unknown} value
 * @param {string} place
 */
function checkValue(field, value, place) {
  const { type, resolvedType } = field;
  if (resolvedType instanceof protobuf.Type) {
    checkMessage(resolvedType, value, place);
  } else if (resolvedType instanceof protobuf.Enum) {
    assert(String(value) in resolvedType.values, `${place} cannot be ${value}`);
  } else {
    const kind = type === "bool" ? "boolean" : type.endsWith("32") ? "number" : "string";
    assert.equal(typeof value, kind, `${place} is a ${type}`);
    assert(!type.endsWith("64") || /^\d+$/.test(String(value)), `${place} is not a number`);
  }
}

/**
 * Whether a query parameter names a field, which may be within other fields.
 *
 * @param {protobuf.ReflectionObject | null} type
 * @param {string[]} path
 * @returns {boolean}
 */
function hasField(type, [name = "", ...rest]) {
  const field = type instanceof protobuf.Type ? type.fields[name] : undefined;
  field?.resolve();
  return field !== undefined && (rest.length === 0 || hasField(field.resolvedType, rest));
}

const seen = new Set();
for (const line of new Set(readFileSync(String(process.argv[2]), "utf8").trim().split("\n"))) {
  const { rpc, request, answers } = /** @type {Exchange} */ (JSON.parse(line));
  const { resolvedRequestType, resolvedResponseType } = methodOf(rpc);
  for (const name of new URLSearchParams(request.target.split("?")[1]).keys()) {
    assert(hasField(resolvedRequestType, name.split(".")), `${rpc} has no parameter ${name}`);
  }
  checkMessage(resolvedRequestType, request.body, `${rpc}'s request`);
  answers.forEach((answer) => checkMessage(resolvedResponseType, answer, `${rpc}'s answer`));
  seen.add(rpc);
}
assert(seen.size >= CALLS, `only ${seen.size} of ${CALLS} calls were made`);
console.log(`${seen.size} calls agree with the protos.`);
