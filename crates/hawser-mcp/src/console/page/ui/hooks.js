// Hooks for time, for reading from the server, and for lists that change while they are read.

import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import { ApiError, coalesced } from "../api.js";

/**
 * The time in milliseconds, renewed at an interval.
 * @param {number} intervalMs
 */
export function useNow(intervalMs) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return now;
}

/**
 * Reads from the server, and again whenever `trigger` changes, one read at a time. The last value
 * stays meanwhile and after an error, so a component that may come to show something else needs a
 * `key`.
 * @template T
 * @param {() => Promise<T>} read
 * @param {unknown} [trigger]
 * @returns {{value?: T, error?: ApiError, refresh: () => void}}
 */
export function useRead(read, trigger) {
  const [state, setState] = useState(/** @type {{value?: T, error?: ApiError}} */ ({}));
  /** @type {{current: (() => Promise<T>) | undefined}} Empty once the component has gone. */
  const latest = useRef(read);
  latest.current = read;
  const load = async () => {
    try {
      if (latest.current) setState({ value: await latest.current() });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setState(({ value }) => ({ value, error }));
    }
  };
  const refresh = useMemo(() => coalesced(load), []);
  useEffect(() => void refresh(), [trigger]);
  useEffect(() => () => (latest.current = undefined), []);
  return { ...state, refresh };
}

/**
 * Keeps a list's rows in place while the pointer or the keyboard's focus is in it. They are still
 * brought up to date, but none comes or goes. Spread `listeners` on the element around them.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {boolean} [isPinned] Keeps them in place wherever the pointer and the focus are.
 */
export function useSteadyList(items, keyOf, isPinned = false) {
  const { isInUse, listeners } = useIsInUse();
  const [, redraw] = useState({});
  const current = new Map(items.map((item) => [keyOf(item), item]));
  const shown = useRef(items);
  const isHeld = (isPinned || isInUse) && shown.current.length > 0;
  shown.current = isHeld ? shown.current.map((old) => current.get(keyOf(old)) ?? old) : items;
  const shownKeys = new Set(shown.current.map(keyOf));
  return {
    rows: shown.current,
    /** Whether a row is kept only so that the others do not move. */
    isGone: (/** @type {T} */ item) => !current.has(keyOf(item)),
    /** How many items wait to be shown. */
    newCount: items.filter((item) => !shownKeys.has(keyOf(item))).length,
    /** Shows the list as it is now. */
    catchUp() {
      shown.current = items;
      redraw({});
    },
    listeners,
  };
}

/**
 * Whether the pointer or the keyboard's focus is in the element that has `listeners`. No event
 * tells when a focused or hovered element is removed, so each is checked against the document too.
 */
function useIsInUse() {
  const [hovered, setHovered] = useState(/** @type {Element | undefined} */ (undefined));
  const [focused, setFocused] = useState(/** @type {Element | undefined} */ (undefined));
  return {
    isInUse: Boolean(hovered?.isConnected || focused?.isConnected),
    listeners: {
      onPointerEnter: (/** @type {PointerEvent} */ { currentTarget }) =>
        setHovered(/** @type {Element} */ (currentTarget)),
      onPointerLeave: () => setHovered(undefined),
      onFocusIn: (/** @type {FocusEvent} */ { target }) =>
        setFocused(
          target instanceof Element && target.matches(":focus-visible") ? target : undefined,
        ),
      // A move within the list must not release it for a moment.
      onFocusOut: (/** @type {FocusEvent} */ { currentTarget, relatedTarget }) => {
        const list = /** @type {Element} */ (currentTarget);
        if (!list.contains(/** @type {Node | null} */ (relatedTarget))) setFocused(undefined);
      },
    },
  };
}
