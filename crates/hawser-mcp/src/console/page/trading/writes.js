// A page of writes. While it is being read, new ones wait behind a button.

import { h } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { counted } from "../format.js";
import { badge, button, muted } from "../ui/elements.js";
import { useSteadyList } from "../ui/hooks.js";
import { HulyChanges } from "./changes.js";
import { localTime, serviceName } from "./parts.js";
import { argumentLine, isOnPaper, wasRefused, writeFacts } from "./write.js";

/** @import { Write } from "./types.js" */

/** @param {{writes: Write[]}} props */
export function Writes({ writes }) {
  const [openIds, setOpenIds] = useState(/** @type {string[]} */ ([]));
  const element = useRef(/** @type {HTMLDivElement | null} */ (null));
  const isScrolled = useIsScrolled();
  const hasOpenRow = useRef(false);
  const list = useSteadyList(writes, (write) => write.id, isScrolled || hasOpenRow.current);
  hasOpenRow.current = list.rows.some(({ id }) => openIds.includes(id));
  const showNew = () => {
    list.catchUp();
    element.current?.querySelector("summary")?.focus();
  };
  const row = (/** @type {Write} */ write) => {
    const { id } = write;
    const onToggle = (/** @type {ToggleEvent} */ { newState }) =>
      setOpenIds((ids) => (newState === "open" ? [...ids, id] : ids.filter((it) => it !== id)));
    return h(
      "details",
      { key: id, onToggle },
      summary(write),
      openIds.includes(id) && details(write),
    );
  };
  return h(
    "div",
    { ref: element, ...list.listeners },
    h(
      "div",
      { class: "news", role: "status" },
      list.newCount > 0 &&
        button(`Show ${counted(list.newCount, "new write")}`, showNew, { class: "primary" }),
    ),
    h("div", { class: "writes" }, list.rows.map(row)),
  );
}

function useIsScrolled() {
  const [isScrolled, setScrolled] = useState(false);
  useEffect(() => {
    const main = document.querySelector("main");
    const onScroll = () => setScrolled(Boolean(main?.scrollTop));
    main?.addEventListener("scroll", onScroll);
    return () => main?.removeEventListener("scroll", onScroll);
  }, []);
  return isScrolled;
}

/** @param {Write} write */
function summary(write) {
  const service = `${serviceName(write.service)}${isOnPaper(write) ? " (paper)" : ""} `;
  return h(
    "summary",
    {},
    h("span", { class: "when muted" }, localTime(write.at)),
    h("span", { class: "outcome" }, badge(write.outcome)),
    h("span", { class: "tool" }, muted(service), h("strong", {}, write.tool)),
    h("span", { class: "arguments muted" }, argumentLine(write)),
  );
}

/** @param {Write} write */
function details(write) {
  const mayHaveChanges = write.service === "huly" && !wasRefused(write);
  return h(
    "div",
    { class: "opened" },
    mayHaveChanges && h(HulyChanges, { write }),
    writeFacts(write),
  );
}
