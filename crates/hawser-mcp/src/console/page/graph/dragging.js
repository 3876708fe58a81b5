// Dragging a node: to an empty place, which moves it, or onto another, which asks for a channel.

import { DRAG_THRESHOLD } from "./camera.js";
import { set, svg } from "./dom.js";

/** @import { Camera } from "./camera.js" */
/** @import { NodeShape } from "./shapes.js" */
/** @import { Point } from "../types.js" */

/**
 * @typedef {object} Editor What dragging asks for.
 * @property {(name: string, place: Point) => void} move
 * @property {(from: string, to: string) => void} link
 */

/** How far outside its rim a node still takes a drop, in pixels. */
const DROP_MARGIN = 8;

export class NodeDragging {
  /** The line to the node that would take the drop. */
  element = svg("line", { class: "proposal unseen" });
  /** @type {{pointer: number, start: Point, shape: NodeShape, target?: NodeShape} | undefined} */
  #drag;
  #camera;
  #shapes;
  #editor;
  #redraw;

  /**
   * @param {SVGSVGElement} surface
   * @param {Camera} camera
   * @param {() => Map<string, NodeShape>} shapes
   * @param {Editor} editor
   * @param {() => void} redraw
   */
  constructor(surface, camera, shapes, editor, redraw) {
    this.#camera = camera;
    this.#shapes = shapes;
    this.#editor = editor;
    this.#redraw = redraw;
    // It comes before the camera's listener, which would pan.
    surface.addEventListener("pointerdown", (event) => this.#press(event), { capture: true });
    surface.addEventListener("pointermove", (event) => this.#follow(surface, event));
    surface.addEventListener("pointerup", () => this.#drop());
    surface.addEventListener("pointercancel", () => this.#end());
  }

  /** @param {PointerEvent} event */
  #press(event) {
    // In a crowd of small nodes a drag pans, unless it starts on the chosen one.
    const draggable = ".node:not(.speck), .node.chosen";
    const hit = event.target instanceof Element ? event.target.closest(draggable) : null;
    const shape = this.#shapes().get(hit?.getAttribute("data-node") ?? "");
    if (!shape || shape.node.kind === "outside" || event.button !== 0 || !event.isPrimary) return;
    event.stopPropagation();
    this.#camera.wasDragged = false;
    this.#drag = { pointer: event.pointerId, start: this.#camera.spotOf(event), shape };
  }

  /**
   * @param {SVGSVGElement} surface
   * @param {PointerEvent} event
   */
  #follow(surface, event) {
    const drag = this.#drag;
    const camera = this.#camera;
    if (drag?.pointer !== event.pointerId) return;
    const spot = camera.spotOf(event);
    const distanceTo = (/** @type {Point} */ { x, y }) => Math.hypot(spot.x - x, spot.y - y);
    if (!camera.wasDragged && distanceTo(drag.start) < DRAG_THRESHOLD) return;
    surface.setPointerCapture(event.pointerId);
    camera.wasDragged = true;
    camera.isFitting = false;

    const { shape } = drag;
    const takesDrop = (/** @type {NodeShape} */ other) =>
      other !== shape &&
      [shape, other].every(({ node }) => node.kind === "lightning") &&
      distanceTo(other.spot) < other.radius + DROP_MARGIN;
    drag.target = [...this.#shapes().values()].find(takesDrop);
    // Over a target the node goes home, and a line shows the channel that a drop asks for.
    shape.heldAt = drag.target ? undefined : camera.unproject(spot);
    this.element.classList.toggle("unseen", !drag.target);
    const from = camera.project(shape.node);
    const to = drag.target?.spot ?? from;
    set(this.element, { x1: from.x, y1: from.y, x2: to.x, y2: to.y });
    this.#redraw();
  }

  #drop() {
    const { shape, target } = this.#drag ?? {};
    if (shape && target) this.#editor.link(shape.node.name, target.node.name);
    else if (shape?.heldAt) this.#editor.move(shape.node.name, shape.heldAt);
    this.#end();
  }

  #end() {
    if (this.#drag) this.#drag.shape.heldAt = undefined;
    this.#drag = undefined;
    this.element.classList.add("unseen");
    this.#redraw();
  }
}
