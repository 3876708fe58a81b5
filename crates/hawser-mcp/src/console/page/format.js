// Numbers, times and names as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
/** A whole number as the page prints it, or plainly: `10000`, `10,000 sats`, `1.26M`. */
const TYPED_NUMBER =
  /^(\d+|[1-9]\d{0,2}(?:[, ]\d{3})+)(?:(?:\.(\d{1,2}))? ?([kKMB]))?(?: ?sats?)?$/;
/** @type {Record<string, number>} */
const ZEROS_OF = { "": 0, k: 3, K: 3, M: 6, B: 9 };
/** Control and bidirectional characters, which could reorder or hide part of a line. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** @param {number} number */
export const grouped = (number) => WHOLE.format(number);

/** @param {number} number */
export const brief = (number) => BRIEF.format(number).replace("K", "k");

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} amount */
export const sats = (amount) => counted(amount, "sat");

/**
 * @param {string} text
 * @param {number} most
 */
export const truncateEnd = (text, most) =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;

/**
 * Leaves out the middle of a long name, since names often differ only at one end.
 * @param {string} name
 * @param {number} most An odd number.
 */
export function truncateMiddle(name, most) {
  const half = (most - 1) / 2;
  return name.length > most ? `${name.slice(0, half)}…${name.slice(-half)}` : name;
}

/**
 * Cuts hashes, keys and channel points short.
 * @param {string} text
 */
export const shortenHashes = (text) => text.replace(/\b([0-9a-f]{8})[0-9a-f]{56,58}\b/g, "$1…");

/**
 * A tool's sentence, with its hashes cut short and its amounts grouped as the page's own are.
 * @param {string} text
 */
export const readable = (text) =>
  shortenHashes(text).replace(/(?<= )\d{4,15}(?= sats?\b| of its )/g, (it) => grouped(Number(it)));

/**
 * The time of day, with the date unless that is today.
 * @param {Date} moment
 */
export function when(moment) {
  const time = moment.toLocaleTimeString(undefined, { hourCycle: "h23" });
  if (moment.toDateString() === new Date().toDateString()) return time;
  return `${moment.toLocaleDateString(undefined, { dateStyle: "medium" })} ${time}`;
}

/**
 * Reads what {@link grouped}, {@link brief} and {@link sats} write. It gives nothing for `10.000`
 * or `1,5`, which people read in two ways.
 * @param {string} text
 */
export function parseWhole(text) {
  const [, whole, fraction = "", suffix = ""] = TYPED_NUMBER.exec(text.trim()) ?? [];
  const number = Number(whole?.replace(/\D/g, "") + fraction.padEnd(ZEROS_OF[suffix] ?? 0, "0"));
  return Number.isSafeInteger(number) ? number : undefined;
}

/**
 * `force_closing` as `force closing`.
 * @param {string} word
 */
export const plainWord = (word) => word.toLowerCase().replaceAll("_", " ");

/**
 * Writes each control character as its `\uXXXX` escape.
 * @param {string} text
 */
export function escapeControls(text) {
  return text.replace(
    CONTROL_CHARACTERS,
    (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
