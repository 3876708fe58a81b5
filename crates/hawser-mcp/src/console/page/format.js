// Numbers, times and names as people read them.

/** @import { Channel, Payment, Picture } from "./types.js" */

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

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
 * The time of day, with the date unless that is today.
 * @param {Date} moment
 */
export function when(moment) {
  const time = moment.toLocaleTimeString(undefined, { hourCycle: "h23" });
  if (moment.toDateString() === new Date().toDateString()) return time;
  return `${moment.toLocaleDateString(undefined, { dateStyle: "medium" })} ${time}`;
}

/**
 * A node's colour, which its share of each channel has too.
 * @param {Picture} picture
 * @param {string} name
 */
export function colourOf(picture, name) {
  const node = picture.nodes.find((it) => it.name === name);
  return !node || node.kind === "bitcoin" ? "var(--neutral)" : `var(--node-${node.colour})`;
}

/**
 * The channels of each part of a payment, with the node that each is entered from and leads to.
 * A part ends early at a channel that has since closed.
 * @param {Picture} picture
 * @param {Payment} payment
 */
export function hopsOf(picture, payment) {
  return payment.route.map((points) => {
    /** @type {{channel: Channel, from: string, to: string}[]} */
    const hops = [];
    for (const point of points) {
      const channel = picture.channels.find((it) => it.point === point);
      const from = hops.at(-1)?.to ?? payment.from;
      const to = channel?.ends.find((end) => end.node !== from)?.node;
      if (!channel || !to) break;
      hops.push({ channel, from, to });
    }
    return hops;
  });
}

/**
 * `alice → bob → carol`.
 * @param {Picture} picture
 * @param {Payment} payment
 */
export function routeText(picture, payment) {
  const [first = [], ...others] = hopsOf(picture, payment);
  const isWhole = others.length === 0 && first.length === payment.route[0]?.length;
  const names = [payment.from, ...(isWhole ? first.map((hop) => hop.to) : [payment.to])];
  return (
    shortenHashes(names.join(" → ")) + (others.length ? `, in ${others.length + 1} parts` : "")
  );
}
