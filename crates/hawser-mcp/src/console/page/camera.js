// Pan and zoom, by mouse, touch and keyboard.

/** @import { Point } from "./types.js" */

const SCALES = { least: 0.02, most: 2.5, mostFitted: 1.2 };
const FRAME = { x: 64, y: 84 };
/** A press that travels further than this is a drag, and no click. */
const SLOP = 4;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Camera {
  /** The point of the picture that is in the middle of the view, and its magnification. */
  now = { x: 0, y: 0, scale: 1 };
  goal = { ...this.now };
  size = { x: 1, y: 1 };
  /** Until the user moves it, it keeps the whole picture in view. */
  isFitting = true;
  wasDragged = false;
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  #redraw;

  /**
   * @param {SVGSVGElement} surface
   * @param {() => void} redraw
   * @param {boolean} ownsWheel Otherwise the wheel zooms only with Ctrl, and scrolls the page.
   */
  constructor(surface, redraw, ownsWheel) {
    this.#redraw = redraw;
    const local = (/** @type {MouseEvent} */ event) => {
      const { left, top } = surface.getBoundingClientRect();
      return { x: event.clientX - left, y: event.clientY - top };
    };
    surface.addEventListener("pointerdown", (event) => {
      this.wasDragged = false;
      if (event.button === 0) this.#pointers.set(event.pointerId, local(event));
    });
    addEventListener("pointermove", (event) => {
      if (this.#pointers.has(event.pointerId)) this.#drag(event.pointerId, local(event));
    });
    addEventListener("pointerup", (event) => this.#pointers.delete(event.pointerId));
    addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    const wheel = (/** @type {WheelEvent} */ event) => {
      if (!ownsWheel && !event.ctrlKey) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
      this.zoom(Math.exp(-Math.max(-200, Math.min(200, pixels)) / 450), local(event));
    };
    surface.addEventListener("wheel", wheel, { passive: false });
    surface.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      else if (arrow) this.#pan(arrow[0] * 80, arrow[1] * 80);
      else if (event.key === "+" || event.key === "=") this.zoom(1.4);
      else if (event.key === "-") this.zoom(1 / 1.4);
      else if (event.key === "0") this.fit();
      else return;
      event.preventDefault();
    });
  }

  /** @param {Point} place */
  project({ x, y }) {
    const { now, size } = this;
    return { x: (x - now.x) * now.scale + size.x / 2, y: (y - now.y) * now.scale + size.y / 2 };
  }

  /** @param {Point} spot */
  sees({ x, y }) {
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
      const [least, most] = [Math.min(...values), Math.max(...values)];
      const room = Math.max(this.size[axis] - 2 * FRAME[axis], 40);
      return { middle: (least + most) / 2, scale: room / (most - least) };
    };
    const [x, y] = [span("x"), span("y")];
    this.goal = { x: x.middle, y: y.middle, scale: Math.min(x.scale, y.scale, SCALES.mostFitted) };
  }

  /**
   * @param {number} factor
   * @param {Point} [spot] What stays where it is: by default, the middle.
   */
  zoom(factor, spot = { x: this.size.x / 2, y: this.size.y / 2 }) {
    const before = this.goal.scale;
    this.goal.scale = Math.min(Math.max(before * factor, SCALES.least), SCALES.most);
    const growth = this.goal.scale / before - 1;
    this.#pan((this.size.x / 2 - spot.x) * growth, (this.size.y / 2 - spot.y) * growth);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #pan(x, y) {
    this.goal.x -= x / this.goal.scale;
    this.goal.y -= y / this.goal.scale;
    this.isFitting = false;
    this.#redraw();
  }

  /**
   * @param {number} id
   * @param {Point} to
   */
  #drag(id, to) {
    const from = this.#pointers.get(id) ?? to;
    if (!this.wasDragged && Math.hypot(to.x - from.x, to.y - from.y) < SLOP) return;
    this.wasDragged = true;
    this.#pointers.set(id, to);
    const finger = [...this.#pointers].find(([other]) => other !== id)?.[1];
    if (finger) {
      const gap = (/** @type {Point} */ it) => Math.hypot(it.x - finger.x, it.y - finger.y) || 1;
      this.zoom(gap(to) / gap(from), finger);
    } else {
      this.#pan(to.x - from.x, to.y - from.y);
    }
    this.now = { ...this.goal };
  }

  /**
   * Goes `share` of the way to its goal, and gives the pixels that were left.
   * @param {number} share
   */
  advance(share) {
    const { now, goal } = this;
    const left = Math.hypot(goal.x - now.x, goal.y - now.y) * now.scale;
    const zoomLeft = Math.abs(goal.scale / now.scale - 1) * this.size.x;
    now.x += (goal.x - now.x) * share;
    now.y += (goal.y - now.y) * share;
    now.scale = 1 / (1 / now.scale + (1 / goal.scale - 1 / now.scale) * share);
    return left + zoomLeft;
  }
}
