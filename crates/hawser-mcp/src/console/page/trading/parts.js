// The small parts that these views share: countdowns, meters, callouts and the server's sentences.

import { h } from "preact";

import { when } from "../format.js";
import { useNow } from "../ui/hooks.js";

/** @import { ComponentChildren } from "preact" */

/** The share of a limit from which its meter warns. */
const NEARLY_FULL = 0.8;
const URGENT_SECONDS = 60;
/** Text in backticks, or a time in UTC. */
const MARKED = /(`[^`\n]+`|\b\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?Z| \d\d:\d\d UTC))/;

/** @type {Record<string, string>} */
const SERVICE_NAMES = { hashlock: "Hashlock", huly: "Huly", polar: "Polar" };

/** @param {string} service */
export const serviceName = (service) => SERVICE_NAMES[service] ?? service;

/** @param {string} moment */
export const localTime = (moment) => h("time", { datetime: moment }, when(new Date(moment)));

/**
 * `9:05` under an hour, and otherwise `3 h 12 min` or `2 d 5 h`.
 * @param {number} seconds
 */
export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

/**
 * @param {object} props
 * @param {string} props.to
 * @param {string} props.lead The words before the time left.
 * @param {string} props.passed The words once none is left.
 * @param {number} [props.clockAhead] By how many seconds the clock of `to` is ahead of the real one.
 * @param {number} [props.urgentUnder] The seconds left from which it is marked.
 */
export function Countdown({ to, lead, passed, clockAhead = 0, urgentUnder = URGENT_SECONDS }) {
  useNow(1000);
  const left = Math.floor((Date.parse(to) - Date.now()) / 1000) - clockAhead;
  const attributes = { datetime: to, title: when(new Date(to)), "data-urgent": left < urgentUnder };
  return h(
    "time",
    { class: "countdown", ...attributes },
    left < 0 ? passed : `${lead} ${duration(left)}`,
  );
}

/**
 * A sentence that was written for a terminal, with its commands as code and its times local.
 * @param {string} text
 */
export function prose(text) {
  return text.split(MARKED).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return h("code", {}, part.slice(1, -1));
    const moment = part.replace(" UTC", ":00Z").replace(" ", "T");
    return Number.isNaN(Date.parse(moment)) ? part : localTime(moment);
  });
}

/**
 * A bar for a figure that the words beside it give too.
 * @param {string} used
 * @param {string} limit
 */
export function meter(used, limit) {
  const share = Number(used) / Number(limit);
  const level = share >= 1 ? "full" : share >= NEARLY_FULL ? "high" : "low";
  const bar = h("span", { style: { width: `${Math.min(share, 1) * 100}%` } });
  return h("span", { class: "meter", "data-level": level }, bar);
}

/**
 * @param {"good" | "wary" | "bad" | "plain"} tone
 * @param {...ComponentChildren} content
 */
export const callout = (tone, ...content) => h("p", { class: `callout ${tone}` }, ...content);
