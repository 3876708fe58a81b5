// The chain: its clock and feerate, the mempool, and the blocks that hold transactions.

import { Fragment, h } from "preact";
import { useState } from "preact/hooks";

import { call } from "../../api.js";
import { counted, grouped, plainWord, sats, shortenHashes, when } from "../../format.js";
import { CopyButton } from "../../ui/copy.js";
import { button, buttons, facts, muted, note } from "../../ui/elements.js";
import { useRead, useSteadyList } from "../../ui/hooks.js";
import { Problem } from "../../ui/problem.js";
import { advanceTime, autoMine, mine } from "../forms/chain.js";

/** @import { Picture } from "../../types.js" */
/** @import { PanelProps } from "../panel.js" */

/** @typedef {{txid: string, purpose: string, fee: number, description: string}} Transaction */
/** @typedef {{height?: number, hash: string, time?: number, total: number, transactions: Transaction[]}} Block */

/** @param {PanelProps} props */
export function Chain({ picture }) {
  const [before, setBefore] = useState(/** @type {number | undefined} */ (undefined));
  const { height, time, satsPerVbyte } = picture;
  return h(
    Fragment,
    {},
    h(
      "section",
      { class: "spaced" },
      facts([
        ["Height", grouped(height)],
        ["Clock", when(new Date(time * 1000))],
        ["Feerate", satsPerVbyte && `${sats(satsPerVbyte)} a vbyte`],
      ]),
      buttons(
        button("Mine blocks", () => mine(picture)),
        button("Auto-mine", () => autoMine(picture)),
        button("Move time", () => advanceTime(picture)),
      ),
    ),
    h(Blocks, { key: before, picture, before, setBefore }),
  );
}

/** @param {{picture: Picture, before?: number, setBefore: (height?: number) => void}} props */
function Blocks({ picture, before, setBefore }) {
  /** @type {() => Promise<{mempool: Transaction[], mempoolTotal: number, blocks: Block[], omitted?: string}>} */
  const read = () => call("list_blocks", { networkId: picture.networkId, before });
  const { value, error } = useRead(read, picture);
  const { mempool = [], mempoolTotal = 0, blocks = [], omitted } = value ?? {};
  /** @type {Block[]} */
  const unconfirmed =
    mempoolTotal > 0 && !before
      ? [{ hash: "mempool", total: mempoolTotal, transactions: mempool }]
      : [];
  const { rows, newCount, catchUp, listeners } = useSteadyList(
    [...unconfirmed, ...blocks],
    (it) => it.hash,
  );
  if (error) return h("section", {}, h(Problem, { error }));
  return h(
    "section",
    { "aria-label": "Transactions", ...listeners },
    h("h3", {}, "Transactions"),
    newCount > 0 && button("Show newer", catchUp, { class: "quiet newer" }),
    value && rows.length === 0 && note("None yet, but for mining rewards."),
    rows.map(blockCard),
    buttons(
      before !== undefined && button("Latest", () => setBefore(undefined)),
      omitted && button("Older", () => setBefore(blocks.at(-1)?.height)),
    ),
  );
}

/** @param {Block} block */
function blockCard({ height, hash, time, total, transactions }) {
  const line = (/** @type {Transaction} */ { txid, purpose, fee, description }) =>
    h(
      "li",
      { key: txid },
      h("p", {}, shortenHashes(description)),
      h(
        "p",
        { class: "about" },
        muted(`${plainWord(purpose)} · fee ${sats(fee)} · `, h("code", {}, shortenHashes(txid))),
        h(CopyButton, { label: "transaction id", text: txid }),
      ),
    );
  return h(
    "div",
    { key: hash, class: height === undefined ? "block unconfirmed" : "block" },
    h(
      "h4",
      {},
      height === undefined ? "Mempool" : `Block ${grouped(height)}`,
      time !== undefined && muted(when(new Date(time * 1000))),
    ),
    h("ul", {}, transactions.map(line)),
    total > transactions.length &&
      note(`And ${counted(total - transactions.length, "more transaction")}.`),
  );
}
