// What a person can do to a network. Each is a call of the tool that an agent would use.

import { call, listAll } from "./api.js";
import { checkbox, errorContent, input, openForm, select, toast } from "./dialog.js";
import { facts, fill, html } from "./dom.js";
import { sats, shortenHashes, when } from "./format.js";

/** @import { Child } from "./dom.js" */
/** @import { Channel, Picture } from "./types.js" */

const NUMERIC = { inputmode: "numeric" };
const NO_CHANNELS = "no channels";
/** The version of a node that runs inside Hawser. */
const EMBEDDED = "embedded";
const NOT_OFFERED = ["btcd"];

/** @param {...Child} fields */
const sideBySide = (...fields) => html("div", { class: "pair" }, fields);

/** @param {string} text */
const note = (text) => html("p", { class: "muted" }, text);

/**
 * The choice of a payer or opener, and of the node at the other end.
 * @param {Picture} picture
 * @param {string} [first]
 */
function twoNodes({ nodes }, first) {
  const names = nodes.filter((node) => node.kind === "lightning").map((node) => node.name);
  const from = names.find((name) => name === first) ?? names[0];
  const to = names.findLast((name) => name !== from);
  return { from: select("From", "fromNode", names, from), to: select("To", "toNode", names, to) };
}

export function createNetwork() {
  const shapes = ["line", "ring", "star", "scale-free", NO_CHANNELS];
  openForm({
    title: "New network",
    content: [
      input("Name", "name", { value: "playground" }),
      sideBySide(
        input("Lightning nodes", "count", { type: "number", min: 1, max: 24999, value: 3 }),
        select("Shape", "kind", shapes),
      ),
    ],
    verb: "Create and start",
    async work({ name, count, kind }) {
      const nodes = Number(count);
      if (nodes < 2 && kind !== NO_CHANNELS)
        throw new Error(`A ${kind} needs two nodes or more. For one, choose "${NO_CHANNELS}".`);
      const scenario = { version: 1, name, shape: { kind, nodes } };
      const kinds = [{ implementation: "bitcoind" }, { implementation: "ldk", count: nodes }];
      if (kind === NO_CHANNELS) {
        const { network } = await call("create_network", { name, nodes: kinds });
        await call("start_network", { networkId: network.id });
        location.hash = `networks/${network.id}`;
      } else {
        const { network } = await call("run_scenario", {
          yaml: JSON.stringify(scenario),
          keep: true,
        });
        location.hash = `networks/${network.id}`;
      }
      return {};
    },
  });
}

/** @param {Picture} picture */
export function deleteNetwork({ networkId, name }) {
  openForm({
    title: `Delete network ${networkId}, ${name}?`,
    content: [note("Its chain, keys, channels and snapshots go with it. This cannot be undone.")],
    verb: "Delete",
    isDangerous: true,
    work: () => call("delete_network", { networkId }),
  });
}

/** @param {Picture} picture */
export async function addNode({ networkId }) {
  /** @type {{versions: Record<string, string[]>}} */
  const { versions } = await call("list_node_versions");
  const networks = await listAll("list_networks", "networks");
  const isDocker = networks.some((it) => it.id === networkId && it.launcher === "docker");
  const runnable = Object.keys(versions).filter((name) =>
    isDocker ? versions[name]?.some((it) => it !== EMBEDDED) : !NOT_OFFERED.includes(name),
  );
  const builtIn = runnable.filter((name) => versions[name]?.includes(EMBEDDED)).join(" and ");
  openForm({
    title: "Add a node",
    content: [
      select("Implementation", "implementation", runnable, "ldk"),
      !isDocker && note(`${builtIn} are built in. The others need their program installed.`),
    ],
    verb: "Add",
    work: (values) => call("add_node", { networkId, ...values }),
  });
  return {};
}

/** @param {Picture} picture */
export function mine({ networkId }) {
  openForm({
    title: "Mine",
    content: [input("Blocks", "blocks", { ...NUMERIC, value: 6 })],
    verb: "Mine",
    work: (values) => call("mine_blocks", { networkId, ...values }),
  });
}

/**
 * @param {Picture} picture
 * @param {string} [opener]
 */
export function openChannel(picture, opener) {
  const { from, to } = twoNodes(picture, opener);
  openForm({
    title: "Open a channel",
    content: [
      sideBySide(from, to),
      sideBySide(
        input("Capacity, in sats", "sats", { ...NUMERIC, value: 250000 }),
        input("Of that, the peer starts with", "pushSats", {
          ...NUMERIC,
          required: false,
          placeholder: 0,
        }),
      ),
      checkbox("Private: keep it out of gossip", "isPrivate"),
      note("The opener is funded if need be, and six blocks are mined."),
    ],
    verb: "Open",
    work: (values) => call("open_channel", { networkId: picture.networkId, ...values }),
  });
}

/**
 * @param {Picture} picture
 * @param {Channel} channel
 */
export function closeChannel({ networkId, nodes }, { point, ends }) {
  const own = nodes.filter(
    (it) => it.kind !== "outside" && ends.some((end) => end.node === it.name),
  );
  openForm({
    title: `Close the channel between ${shortenHashes(ends.map((end) => end.node).join(" and "))}?`,
    content: [
      select(
        "Closed by",
        "nodeName",
        own.map((node) => node.name),
      ),
      checkbox("By force, without the peer. The closer's coins stay locked for a while", "force"),
    ],
    verb: "Close channel",
    isDangerous: true,
    work: (values) => call("close_channel", { networkId, channelPoint: point, ...values }),
  });
}

/**
 * Pays a pasted invoice, or else one that the payee makes for the occasion.
 * @param {Picture} picture
 * @param {string} [payer]
 */
export function pay(picture, payer) {
  const { networkId } = picture;
  const { from, to } = twoNodes(picture, payer);
  const amount = input("Amount, in sats", "amount", { ...NUMERIC, value: 10000 });
  const preview = html("div", { "aria-live": "polite" });
  const decode = (/** @type {string} */ invoice) =>
    call("decode_invoice", { networkId, invoice }).catch((error) => error);
  const oninput = async (/** @type {{target: HTMLInputElement}} */ { target }) => {
    const invoice = target.value.trim();
    // A required field that is empty and hidden would stop the form without a word.
    amount.control?.toggleAttribute("required", invoice === "");
    const read = invoice && (await decode(invoice));
    if (invoice !== target.value.trim()) return;
    to.hidden = invoice !== "";
    amount.hidden = Boolean(read.amountMsat);
    if (!invoice) return fill(preview);
    if (read instanceof Error) return fill(preview, note(read.message));
    fill(
      preview,
      facts([
        ["To", shortenHashes(read.payee ?? read.destination ?? "")],
        ["Amount", read.amountMsat && sats(read.amountMsat / 1000)],
        ["Memo", read.memo],
        ["Expires", read.expiresAt && when(new Date(read.expiresAt * 1000))],
      ]),
    );
  };
  const pasted = input("Or an invoice or offer", "invoice", {
    required: false,
    placeholder: "lnbcrt…",
    oninput,
  });
  openForm({
    title: "Pay",
    content: [sideBySide(from, to), amount, pasted, preview],
    verb: "Pay",
    async work({ fromNode, toNode, amount: typed, invoice }) {
      // The preview may not have come yet.
      const read = invoice ? await decode(invoice) : { payee: toNode };
      if (read.payee === fromNode)
        throw new Error(`${fromNode} would be paying itself. Choose another node to pay from.`);
      const toPay =
        invoice ??
        (await call("create_invoice", { networkId, nodeName: toNode, amount: typed })).invoice;
      const open = invoice && !read.amountMsat ? typed : undefined;
      return call("pay_invoice", { networkId, fromNode, invoice: toPay, amount: open });
    },
  });
}

/** @param {Picture} picture */
export function saveSnapshot({ networkId, height }) {
  openForm({
    title: "Save a snapshot",
    content: [input("Name", "snapshot", { value: `block-${height}` })],
    verb: "Save",
    work: (values) => call("save_snapshot", { networkId, ...values }),
  });
}

/** @param {Picture} picture */
export async function restoreSnapshot({ networkId }) {
  const saved = await listAll("list_snapshots", "snapshots", { networkId });
  if (saved.length === 0) return { message: "This network has no snapshot yet." };
  openForm({
    title: "Restore a snapshot?",
    content: [
      select("Snapshot", "snapshot", saved.map((it) => it.snapshot).reverse()),
      note("Everything since then is lost, except the other snapshots."),
    ],
    verb: "Restore",
    isDangerous: true,
    work: (values) => call("restore_snapshot", { networkId, ...values }),
  });
  return {};
}

/** @param {Picture} picture */
export async function downloadPicture({ networkId }) {
  const { svg } = await call("show_network", { networkId, format: "svg" });
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  html("a", { href, download: `network-${networkId}.svg` }).click();
  URL.revokeObjectURL(href);
  return {};
}

/** @param {string} text */
export function copy(text) {
  navigator.clipboard.writeText(text).then(
    () => toast(["Copied."]),
    (error) => toast(errorContent(error), "bad"),
  );
}
