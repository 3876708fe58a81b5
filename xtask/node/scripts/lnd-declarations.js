// Holds the methods that Hawser declares against LND's protos and REST mappings.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";

import protobuf from "protobufjs";

/**
 * A declared field. It has `type` if it is a scalar, `values` if an enum and `fields` if a message.
 * @typedef {object} Field
 * @property {string} name
 * @property {number} tag
 * @property {boolean} isRepeated
 * @property {string | null} oneof
 * @property {string} [keyType]
 * @property {string} [type]
 * @property {Record<string, number>} [values]
 * @property {Field[]} [fields]
 */
/** @typedef {{ name: string, routes: string[], isStream: boolean, request: Field[], response: Field[] }} Method */

const [declarationsPath = "", folder = ""] = process.argv.slice(2);
assert(declarationsPath && folder, "usage: lnd-declarations.js DECLARATIONS LNRPC_FOLDER");
/** @type {Method[]} */
const methods = JSON.parse(readFileSync(declarationsPath, "utf8"));
const files = readdirSync(folder, { recursive: true, encoding: "utf8" });

const root = new protobuf.Root();
/** @type {(origin: string, file: string) => string} */
const inFolder = (_, file) => join(folder, file);
root.resolvePath = inFolder;
const protos = files.filter((file) => file.endsWith(".proto"));
root.loadSync(protos, { keepCase: true }).resolveAll();

/** @type {Set<string>} */
const faults = new Set();
/** @type {Set<protobuf.Field>} */
const checkedFields = new Set();

/**
 * @param {unknown} ours
 * @param {unknown} theirs
 * @param {string} what
 */
function compare(ours, theirs, what) {
  if (!isDeepStrictEqual(ours, theirs)) {
    faults.add(`${what}: ${JSON.stringify(ours)} here, ${JSON.stringify(theirs)} in LND`);
  }
}

/** Each method's routes, as `GET /v1/getinfo`, by its name with dots. */
function readRoutes() {
  const texts = files
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => readFileSync(join(folder, file), "utf8").replace(/^\s*#.*$/gm, ""));
  const rules = texts.flatMap((text) => text.split("- selector: ").slice(1));
  const bindings = /\b(get|post|put|delete): "(.+)"/g;
  return new Map(
    rules.map((rule) => [
      rule.split(/\s/)[0],
      [...rule.matchAll(bindings)].map(([, verb = "", path]) => `${verb.toUpperCase()} ${path}`),
    ]),
  );
}

/**
 * @param {Field[]} fields
 * @param {protobuf.Type | null} type
 * @param {boolean} isResponse
 */
function checkMessage(fields, type, isResponse) {
  assert(type);
  for (const field of fields) {
    const theirs = type.fieldsById[field.tag];
    compare(field.name, theirs?.name, `field ${field.tag} of ${type.fullName}`);
    if (theirs) checkField(field, theirs, isResponse);
  }
  // REST emits every field of a response, except the members of a oneof that are not set. A request
  // needs its enums, since a client may send a default by its name, which does not look unset.
  const needed = type.fieldsArray.filter((field) =>
    isResponse ? !field.partOf : field.resolvedType instanceof protobuf.Enum && !field.repeated,
  );
  for (const { id, fullName } of needed) {
    if (!fields.some((field) => field.tag === id)) faults.add(`${fullName} is not declared`);
  }
}

/**
 * @param {Field} field
 * @param {protobuf.Field} theirs
 * @param {boolean} isResponse
 */
function checkField(field, theirs, isResponse) {
  checkedFields.add(theirs);
  const { fullName, resolvedType } = theirs;
  const keyType = theirs instanceof protobuf.MapField ? theirs.keyType : undefined;
  compare(field.isRepeated, theirs.repeated, `whether ${fullName} repeats`);
  compare(field.keyType, keyType, `the key of ${fullName}`);
  compare(field.oneof, theirs.partOf?.name ?? null, `the oneof of ${fullName}`);
  if (field.fields && resolvedType instanceof protobuf.Type) {
    // A nested message without fields is one that is never filled in.
    if (field.fields.length > 0) checkMessage(field.fields, resolvedType, isResponse);
  } else if (field.values && resolvedType instanceof protobuf.Enum) {
    for (const [name, number] of Object.entries(field.values)) {
      compare(number, resolvedType.values[name], `${resolvedType.fullName}.${name}`);
    }
  } else {
    compare(field.type, theirs.type, `the type of ${fullName}`);
  }
}

/**
 * Whether a request for `route` would also match `template`.
 * @param {string} template
 * @param {string} route
 */
function captures(template, route) {
  const [wanted, given] = [template.split("/"), route.split("/")];
  const fits = wanted.every((part, index) => part.startsWith("{") || part === given[index]);
  return fits && wanted.length === given.length;
}

const routes = readRoutes();
const served = methods.flatMap((method) => method.routes);
for (const method of methods) {
  const name = method.name.replace("/", ".");
  const theirs = root.lookup(name);
  assert(theirs instanceof protobuf.Method, `${name} is not a method`);
  const streams = [Boolean(theirs.requestStream), Boolean(theirs.responseStream)];
  compare([false, method.isStream], streams, `which sides of ${name} stream`);
  compare(method.routes.toSorted(), routes.get(name)?.toSorted() ?? [], `the routes of ${name}`);
  checkMessage(method.request, theirs.resolvedRequestType, false);
  checkMessage(method.response, theirs.resolvedResponseType, true);
}
for (const route of [...routes.values()].flat().filter((route) => !served.includes(route))) {
  const captor = served.find((template) => captures(template, route));
  if (captor) faults.add(`${route} is not served, and would be taken for ${captor}`);
}

assert(methods.length > 0 && faults.size === 0, [...faults].join("\n"));
console.log(
  `${methods.length} methods, ${served.length} routes and ${checkedFields.size} fields agree`,
);
