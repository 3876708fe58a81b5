// Pan and zoom, by mouse, touch and keyboard.

/** @import { Point } from "../types.js" */

const SCALES = { min: 0.004, max: 2.5, maxFitted: 1.2 };
const MARGIN = { x: 64, y: 84 };
/** A press that travels further than this is a drag, and no click. */
export const DRAG_THRESHOLD = 4;
/** @type {Record<string, [number, number]>} */
export const ARROWS = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

export class Camera {
  /** The point of the picture that is in the middle of the view, and its magnification. */
  current = { x: 0, y: 0, scale: 1 };
  target = { ...this.current };
  size = { x: 1, y: 1 };
  /** Until the user moves it, it keeps the whole picture in view. */
  isFitting = true;
  wasDragged = false;
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  #surface;
  #redraw;

  /**
   * @param {SVGSVGElement} surface
   * @param {() => void} redraw
   * @param {boolean} ownsWheel Otherwise the wheel zooms only with Ctrl, and scrolls the page.
   */
  constructor(surface, redraw, ownsWheel) {
    this.#redraw = redraw;
    this.#surface = surface;
    surface.addEventListener("pointerdown", (event) => {
      this.wasDragged = false;
      if (event.button === 0) this.#pointers.set(event.pointerId, this.spotOf(event));
    });
    surface.addEventListener("pointermove", (event) => {
      if (event.buttons === 0) this.#pointers.delete(event.pointerId);
      if (this.#pointers.has(event.pointerId)) this.#drag(event.pointerId, this.spotOf(event));
    });
    surface.addEventListener("pointerup", (event) => this.#pointers.delete(event.pointerId));
    surface.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    const wheel = (/** @type {WheelEvent} */ event) => {
      if (!ownsWheel && !event.ctrlKey) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
      this.zoom(Math.exp(-Math.max(-200, Math.min(200, pixels)) / 450), this.spotOf(event));
    };
    surface.addEventListener("wheel", wheel, { passive: false });
    surface.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      else if (arrow && !event.shiftKey) this.#pan(arrow[0] * 80, arrow[1] * 80);
      else if (event.key === "+" || event.key === "=") this.zoom(1.4);
      else if (event.key === "-") this.zoom(1 / 1.4);
      else if (event.key === "0") this.fit();
      else return;
      event.preventDefault();
    });
  }

  /** @param {Point} place */
  project({ x, y }) {
    const { current, size } = this;
    return {
      x: (x - current.x) * current.scale + size.x / 2,
      y: (y - current.y) * current.scale + size.y / 2,
    };
  }

  /** @param {Point} spot */
  unproject({ x, y }) {
    const { current, size } = this;
    return {
      x: Math.round((x - size.x / 2) / current.scale + current.x),
      y: Math.round((y - size.y / 2) / current.scale + current.y),
    };
  }

  /**
   * Where in the view the pointer is.
   * @param {MouseEvent} event
   */
  spotOf(event) {
    const { left, top } = this.#surface.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** @param {Point} spot */
  isInView({ x, y }) {
    return x > 0 && y > 0 && x < this.size.x && y < this.size.y;
  }

  fit() {
    this.isFitting = true;
    this.#redraw();
  }

  /**
   * Aims to have all of `places` in view.
   * @param {Point[]} places
   */
  frame(places) {
    if (places.length === 0) return;
    const span = (/** @type {"x" | "y"} */ axis) => {
      const values = places.map((place) => place[axis]);
      const min = Math.min(...values);
      const max = Math.max(...values);
      const room = this.size[axis] - 2 * Math.min(MARGIN[axis], this.size[axis] / 7);
      return { middle: (min + max) / 2, scale: room / (max - min) };
    };
    const x = span("x");
    const y = span("y");
    this.target = { x: x.middle, y: y.middle, scale: Math.min(x.scale, y.scale, SCALES.maxFitted) };
  }

  /**
   * @param {number} factor
   * @param {Point} [spot] What stays where it is: by default, the middle.
   */
  zoom(factor, spot = { x: this.size.x / 2, y: this.size.y / 2 }) {
    const before = this.target.scale;
    this.target.scale = Math.min(Math.max(before * factor, SCALES.min), SCALES.max);
    const growth = this.target.scale / before - 1;
    this.#pan((this.size.x / 2 - spot.x) * growth, (this.size.y / 2 - spot.y) * growth);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #pan(x, y) {
    this.target.x -= x / this.target.scale;
    this.target.y -= y / this.target.scale;
    this.isFitting = false;
    this.#redraw();
  }

  /**
   * @param {number} id
   * @param {Point} to
   */
  #drag(id, to) {
    const from = this.#pointers.get(id) ?? to;
    if (!this.wasDragged && Math.hypot(to.x - from.x, to.y - from.y) < DRAG_THRESHOLD) return;
    this.wasDragged = true;
    this.#surface.setPointerCapture(id);
    this.#pointers.set(id, to);
    const finger = [...this.#pointers].find(([other]) => other !== id)?.[1];
    if (finger) {
      const gap = (/** @type {Point} */ it) => Math.hypot(it.x - finger.x, it.y - finger.y) || 1;
      this.zoom(gap(to) / gap(from), finger);
    } else {
      this.#pan(to.x - from.x, to.y - from.y);
    }
    this.current = { ...this.target };
  }

  /**
   * Goes `share` of the way to its target, and gives the pixels that were left.
   * @param {number} share
   */
  advance(share) {
    const { current, target } = this;
    const left = Math.hypot(target.x - current.x, target.y - current.y) * current.scale;
    const zoomLeft = Math.abs(target.scale / current.scale - 1) * this.size.x;
    current.x += (target.x - current.x) * share;
    current.y += (target.y - current.y) * share;
    current.scale = 1 / (1 / current.scale + (1 / target.scale - 1 / current.scale) * share);
    return left + zoomLeft;
  }
}
