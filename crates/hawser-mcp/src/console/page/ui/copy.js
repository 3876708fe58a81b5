// Text that is to be taken elsewhere: by the clipboard, by a QR code or as a file.

import { h } from "preact";
import { useState } from "preact/hooks";

import { request } from "../api.js";
import { button, muted, note } from "./elements.js";
import { useRead } from "./hooks.js";
import { reportFailure } from "./toast.js";

const COPIED_MS = 1500;
/** The blank border that a scanner needs, in modules. */
const QUIET_ZONE = 4;

/** @param {{label: string, text: string}} props */
export function CopyButton({ label, text }) {
  const [isCopied, setCopied] = useState(false);
  const confirm = () => {
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  const copy = () => navigator.clipboard.writeText(text).then(confirm, reportFailure);
  const words = isCopied ? "Copied" : "Copy";
  return button(words, copy, { class: "quiet copy", "aria-label": `${words} ${label}` });
}

/**
 * One line: a label, the start of the text, and buttons.
 * @param {string} label
 * @param {string} text
 * @param {import("preact").ComponentChildren} [extra] Another button.
 */
export function copyable(label, text, extra) {
  return h(
    "div",
    { class: "copyable", key: label },
    muted(label),
    h("code", { title: text }, text),
    extra,
    h(CopyButton, { label, text }),
  );
}

/** @param {{label: string, text: string}} props */
export function QrCode({ label, text }) {
  /** @type {{value?: {size: number, path: string}, error?: Error}} */
  const { value, error } = useRead(() => request("qr", { text }), text);
  if (error) return note(error.message);
  const side = (value?.size ?? 0) + 2 * QUIET_ZONE;
  const viewBox = `${-QUIET_ZONE} ${-QUIET_ZONE} ${side} ${side}`;
  const attributes = { class: "qr", role: "img", "aria-label": `QR code of the ${label}`, viewBox };
  return h("svg", attributes, value && h("path", { d: value.path }));
}

/**
 * Has the browser save a file.
 * @param {string} name
 * @param {Blob} content
 */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
