// What an app needs to reach a node: addresses, credentials in each form, and commands to try.

import { Fragment, h } from "preact";
import { useState } from "preact/hooks";

import { call, queued, request } from "../../api.js";
import { plainWord } from "../../format.js";
import { isBuiltIn, isRunning } from "../../picture.js";
import { CopyButton, copyable } from "../../ui/copy.js";
import { button, buttons, note, section, tabs } from "../../ui/elements.js";
import { useRead } from "../../ui/hooks.js";
import { Problem } from "../../ui/problem.js";
import { toolButton } from "../actions.js";
import { addSession } from "../forms/assets.js";
import { showCode } from "../forms/coins.js";
import { blockedPortsOf } from "./conditions.js";
import { snippetsFor } from "./snippets.js";

/** @import { NetworkNode, Picture } from "../../types.js" */
/** @import { NodeProps } from "./node.js" */

/** @typedef {Record<string, string>} Settings By names such as `grpc_address`. */

/** @type {Record<string, string>} */
const PORT_LABELS = {
  grpc: "gRPC",
  rest: "REST",
  rpc: "JSON-RPC",
  p2p: "peer port",
  nwc: "NWC relay",
  zmqBlock: "ZMQ blocks",
  zmqTx: "ZMQ txs",
  esplora: "Esplora",
  electrum: "Electrum",
};
/** The strings that hold all that an app needs, and so are worth a QR code. */
const CONNECTION_STRINGS = {
  lndconnect_uri: "lndconnect",
  lndconnect_rest_uri: "lndconnect REST",
  nwc_url: "NWC",
  lightning_address: "Lightning address",
};
/** Each form of a file, with the suffix of its setting. */
const FILE_FORMS = { Path: "", Hex: "_hex", Base64: "_base64" };

/** @param {NodeProps} props */
export function Connect({ picture, node }) {
  const nodeName = node.name;
  const blocked = blockedPortsOf(picture, node);
  const open = (/** @type {string} */ label) =>
    buttons(toolButton(picture, label, "open_ports", { nodeName }, { class: "primary" }));
  if (blocked.length > 0) {
    const error = `Another program has taken port ${blocked.join(", ")}, so what answers there is not ${nodeName}.`;
    return h("section", { class: "spaced" }, h(Problem, { error }), open("Use free ports"));
  }
  if (Object.keys(node.record?.ports ?? {}).length === 0) {
    const served =
      node.kind === "bitcoin"
        ? "bitcoind's JSON-RPC and ZMQ, Esplora and Electrum"
        : "LND's gRPC and REST, Nostr Wallet Connect and a peer port";
    return h(
      "section",
      { class: "spaced" },
      note(`${nodeName} can serve ${served} on 127.0.0.1.`),
      open("Open ports"),
    );
  }
  return h(OpenPorts, { picture, node });
}

/** @param {{picture: Picture, node: NetworkNode}} props */
function OpenPorts({ picture, node }) {
  const nodeName = node.name;
  const { networkId } = picture;
  /** @type {() => Promise<{settings: Settings, exports: string}>} */
  const read = () =>
    queued("page", networkId, () => request("connection", { networkId, nodeName }));
  const { value, error } = useRead(read, JSON.stringify(node.record));
  if (error) return h("section", {}, h(Problem, { error }));
  if (!value) return undefined;
  const { settings, exports } = value;
  const snippets = { ...snippetsFor(node.implementation, settings), Variables: exports };
  return h(
    Fragment,
    {},
    section(
      "Addresses",
      !isRunning(node) && note(`${nodeName} is not running.`),
      addresses(node, settings),
    ),
    h(Credentials, { picture, nodeName, settings }),
    h(Snippets, { snippets }),
    node.implementation === "litd" && isRunning(node) && h(Sessions, { picture, node }),
    isBuiltIn(node) &&
      h("section", {}, buttons(toolButton(picture, "Close ports", "close_ports", { nodeName }))),
  );
}

/**
 * @param {NetworkNode} node
 * @param {Settings} settings
 */
function addresses({ pubkey, record }, settings) {
  const ports = Object.entries(record?.ports ?? {}).map(([protocol, port]) => {
    const address = `127.0.0.1:${port}`;
    if (protocol === "p2p" && pubkey) return copyable("peer URI", `${pubkey}@${address}`);
    const url = protocol === "rest" ? settings.rest_url : undefined;
    return copyable(PORT_LABELS[protocol] ?? protocol, url ?? address);
  });
  return [ports, settings.wallet_url && copyable("wallet", settings.wallet_url)];
}

/** @param {{picture: Picture, nodeName: string, settings: Settings}} props */
function Credentials({ picture, nodeName, settings }) {
  const [form, setForm] = useState(/** @type {keyof FILE_FORMS} */ ("Path"));
  const forms = /** @type {(keyof FILE_FORMS)[]} */ (Object.keys(FILE_FORMS));
  const files = Object.keys(settings).filter((key) => `${key}_hex` in settings);
  const file = (/** @type {string} */ key) =>
    copyable(plainWord(key).replace("tls", "TLS"), settings[key + FILE_FORMS[form]] ?? "");
  const strings = Object.entries(CONNECTION_STRINGS).map(([key, label]) => {
    const text = settings[key];
    const show = () => showCode(picture, `${label} of ${nodeName}`, label, text ?? "");
    return (
      text &&
      copyable(
        label,
        text,
        button("QR", show, { class: "quiet", "aria-label": `QR code of ${label}` }),
      )
    );
  });
  return section(
    "Credentials",
    settings.user && copyable("user", settings.user),
    settings.pass && copyable("password", settings.pass),
    strings,
    files.length > 0 && tabs("Form of the files", forms, form, setForm),
    files.map(file),
  );
}

/** @param {{snippets: Record<string, string>}} props */
function Snippets({ snippets }) {
  const names = Object.keys(snippets);
  const [name, setName] = useState(names[0] ?? "");
  const text = snippets[name] ?? "";
  return section(
    "Try it in a shell",
    h(
      "div",
      { class: "copyable" },
      h("div", { class: "grow" }, tabs("Snippet", names, name, setName)),
      h(CopyButton, { label: "snippet", text }),
    ),
    h("pre", { class: "snippet", tabIndex: 0, role: "region", "aria-label": "Snippet" }, text),
  );
}

/** @param {{picture: Picture, node: NetworkNode}} props */
function Sessions({ picture, node }) {
  const nodeName = node.name;
  /** @type {() => Promise<{sessions: {label: string, state: string, pairingPhrase: string, localPublicKey: string}[]}>} */
  const read = () => call("list_litd_sessions", { networkId: picture.networkId, nodeName });
  const { value, error } = useRead(read, picture);
  const live = value?.sessions.filter(({ state }) => !/revoked|expired/i.test(state)) ?? [];
  const rows = live.map(({ label, pairingPhrase, localPublicKey }) => {
    const attributes = { class: "quiet", "aria-label": `Revoke ${label}` };
    const revoke = toolButton(
      picture,
      "Revoke",
      "revoke_litd_session",
      { nodeName, localPublicKey },
      attributes,
    );
    return h(Fragment, { key: localPublicKey }, copyable(label, pairingPhrase, revoke));
  });
  return section(
    "Lightning Node Connect",
    error && h(Problem, { error }),
    rows,
    buttons(button("Add session", () => addSession(picture, node))),
  );
}
