// The live graph. The lab gives each node's position; this animates the nodes there and draws them.

import { counted, sats } from "../format.js";
import { colourOf, isCut, latestPayments, nodeNamed } from "../picture.js";
import { paymentKey, paymentRemark, routeText } from "../picture.js";
import { ARROWS, Camera } from "./camera.js";
import { badge, button, fill, html, set, svg } from "./dom.js";
import { NodeDragging } from "./dragging.js";
import { LabelGrid } from "./labels.js";
import { ChannelShape, NAME_INSIDE_RADIUS, NodeShape } from "./shapes.js";

/** @import { Choice, Payment, Picture } from "../types.js" */
/** @import { Editor } from "./dragging.js" */

const EASING_MS = 110;
const NOTICE_MS = 4500;
const FAILURE_NOTICE_MS = 12_000;
/** How far one press of a key moves a node. */
const MOVE_STEP = 30;
const MAX_NAMES = 60;
const MAX_BALANCES = 22;
const REDUCED_MOTION = matchMedia("(prefers-reduced-motion: reduce)");

export class Graph {
  /** @type {Picture | undefined} */
  #picture;
  /** @type {Choice} */
  #choice = {};
  /** @type {Map<string, NodeShape>} */
  #nodes = new Map();
  /** @type {Map<string, ChannelShape>} */
  #channels = new Map();
  /** @type {Set<NodeShape | ChannelShape>} What the choice concerns. The rest is dimmed. */
  #focus = new Set();
  #layers = { channels: svg("g"), nodes: svg("g"), tags: svg("g", { "aria-hidden": "true" }) };
  #surface = svg("svg", { tabindex: 0, role: "img" }, Object.values(this.#layers));
  #notice = html("p", { class: "notice", role: "status" });
  /** @type {string | undefined} The key of the payment that was made a moment ago. */
  #justMade;
  #noticeTimer = 0;
  #isFramePending = false;
  #mustSnap = true;
  #camera;

  /**
   * @param {(choice: Choice) => void} onChoice
   * @param {{ownsWheel: boolean, editor?: Editor}} options
   */
  constructor(onChoice, { ownsWheel, editor }) {
    const camera = (this.#camera = new Camera(
      this.#surface,
      () => this.#requestFrame(),
      ownsWheel,
    ));
    const controls = html(
      "div",
      { class: "zoom" },
      button("−", () => camera.zoom(1 / 1.4), { "aria-label": "Zoom out" }),
      button("+", () => camera.zoom(1.4), { "aria-label": "Zoom in" }),
      button("Fit", () => camera.fit()),
    );
    const legend = html(
      "p",
      { class: "legend" },
      html("i", { "aria-hidden": "true" }),
      html("span", {}, "Each node's balance in its own colour, in sats."),
      editor && html("span", {}, "Drag a node to move it, or onto another for a channel."),
    );
    this.element = html("div", { class: "graph" }, this.#surface, this.#notice, legend, controls);
    this.#surface.addEventListener("click", ({ target }) => {
      const hit = target instanceof Element ? target.closest(".node, .channel") : null;
      const { node, channel } = hit instanceof SVGElement ? hit.dataset : {};
      if (!camera.wasDragged) onChoice({ node, channel });
    });
    if (editor) this.#allowEditing(editor);
    new ResizeObserver(() => {
      this.#mustSnap = true;
      this.#requestFrame();
    }).observe(this.element);
  }

  /**
   * Shows `picture`, and highlights the routes of the payments that are new in it.
   * @param {Picture} picture
   */
  show(picture) {
    const before = this.#picture?.networkId === picture.networkId ? this.#picture : undefined;
    this.#picture = picture;
    if (!before) {
      this.#nodes = new Map();
      this.#channels = new Map();
      this.#mustSnap = this.#camera.isFitting = true;
    }
    this.#reconcile(picture);
    this.#surface.classList.toggle("crowd", picture.nodes.length > MAX_NAMES);
    const size = `${counted(picture.nodes.length, "node")} and ${counted(picture.channels.length, "channel")}`;
    set(this.#surface, {
      "aria-label": `A graph of ${size}. Arrow keys pan, + and - zoom, 0 fits.`,
    });
    if (before) this.#announce(latestPayments(picture), latestPayments(before));
    this.choose(this.#choice);
  }

  /**
   * Highlights the payments that are new or have ended, and describes the last of them for a while.
   * @param {Payment[]} payments
   * @param {Payment[]} earlier
   */
  #announce(payments, earlier) {
    const statuses = new Map(earlier.map((it) => [paymentKey(it), it.status]));
    // After a restore, old payments come back into the list.
    const oldest = earlier.at(-1)?.sentAt ?? 0;
    const isNew = (/** @type {Payment} */ it) =>
      statuses.get(paymentKey(it)) !== it.status && it.sentAt >= oldest;
    const news = payments.filter(isNew);
    news.forEach((payment) => this.#highlight(payment));
    const [last] = news;
    if (!last) return;
    this.#justMade = paymentKey(last);
    clearTimeout(this.#noticeTimer);
    const forget = () => {
      this.#justMade = undefined;
      this.#describePayment();
    };
    this.#noticeTimer = setTimeout(forget, last.failure ? FAILURE_NOTICE_MS : NOTICE_MS);
  }

  /** @param {Picture} picture */
  #reconcile(picture) {
    const colour = (/** @type {string} */ name) => colourOf(picture, name);
    const oldNodes = this.#nodes;
    const oldChannels = this.#channels;
    const lanes = new Map();
    this.#nodes = new Map();
    this.#channels = new Map();
    for (const node of picture.nodes) {
      const shape = oldNodes.get(node.name) ?? new NodeShape(node);
      shape.update(node, colour(node.name));
      shape.degree = 0;
      this.#nodes.set(node.name, shape);
    }
    for (const channel of picture.channels) {
      const [near, far] = channel.ends.map((end) => this.#nodes.get(end.node));
      if (!near || !far) continue;
      const shape = oldChannels.get(channel.point) ?? new ChannelShape(channel, [near, far]);
      const pair = [near.node.name, far.node.name].sort().join(" ");
      shape.ends = [near, far];
      shape.lane = lanes.get(pair) ?? 0;
      lanes.set(pair, shape.lane + 1);
      shape.ends.forEach((end) => end.degree++);
      shape.update(channel, colour, isCut(picture, channel));
      this.#channels.set(channel.point, shape);
    }
    const nodes = [...this.#nodes.values()];
    const channels = [...this.#channels.values()];
    keepOnly(
      this.#layers.nodes,
      nodes.map((shape) => shape.element),
    );
    keepOnly(
      this.#layers.channels,
      channels.map((shape) => shape.element),
    );
    keepOnly(
      this.#layers.tags,
      [...nodes, ...channels].map((shape) => shape.tag),
    );
  }

  /**
   * Marks a node, a channel or a payment's route.
   * @param {Choice} choice
   */
  choose(choice) {
    const isNew = choice !== this.#choice;
    this.#choice = choice;
    const payment = this.#chosenPayment();
    if (payment && isNew) this.#highlight(payment);
    this.#describePayment();
    const route = new Set([...(payment?.route.flat() ?? []), payment?.failure?.channelPoint]);
    const channels = [...this.#channels.values()].filter(
      ({ channel: { point, ends } }) =>
        point === choice.channel ||
        route.has(point) ||
        ends.some((end) => end.node === choice.node),
    );
    const node = this.#nodes.get(choice.node ?? "");
    const names = [choice.node, payment?.from, payment?.to, ...(payment?.stops?.flat() ?? [])];
    this.#focus = new Set([
      ...names.flatMap((name) => this.#nodes.get(name ?? "") ?? []),
      ...channels.flatMap((it) => it.ends),
      ...channels,
    ]);
    for (const shape of [...this.#nodes.values(), ...this.#channels.values()]) {
      const isDim = this.#focus.size > 0 && !this.#focus.has(shape);
      const isChosen = node
        ? shape === node
        : shape instanceof ChannelShape && this.#focus.has(shape);
      shape.element.classList.toggle("dim", isDim);
      shape.element.classList.toggle("chosen", isChosen);
      shape.tag.classList.toggle("dim", isDim);
    }
    this.#requestFrame();
  }

  /** Brings what is chosen into view, if it is outside or too small to read. */
  revealChoice() {
    const nodes = [...this.#focus].filter((shape) => shape instanceof NodeShape);
    const isLegible =
      this.#radius() >= NAME_INSIDE_RADIUS && nodes.every((it) => this.#camera.isInView(it.spot));
    if (isLegible || nodes.length === 0) return;
    this.#camera.isFitting = false;
    this.#camera.frame(nodes.map((shape) => shape.node));
    this.#requestFrame();
  }

  /** Shows the whole network again. */
  fit() {
    this.#camera.fit();
  }

  /**
   * Lights up those of a payment's channels that are still there.
   * @param {Payment} payment
   */
  #highlight({ from, route, stops = [], status }) {
    route.forEach((points, part) => {
      const senders = [from, ...(stops[part] ?? [])];
      points.forEach((point, hop) =>
        this.#channels.get(point)?.highlight(senders[hop], hop, status),
      );
    });
  }

  /** Describes the chosen payment, or else one just made, and marks where it has failed or waits. */
  #describePayment() {
    const payment = this.#chosenPayment() ?? this.#paymentWith(this.#justMade);
    const { failure, waitsAt, status } = payment ?? {};
    const marked = failure ? failure.node : waitsAt;
    for (const [name, shape] of this.#nodes) shape.mark(name === marked ? status : undefined);
    for (const [point, { element }] of this.#channels)
      element.classList.toggle("at-fault", point === failure?.channelPoint);
    set(this.#notice, { "data-status": status });
    if (!payment) return fill(this.#notice);
    const remark = paymentRemark(payment);
    fill(
      this.#notice,
      html("strong", {}, sats(payment.amountMsat / 1000)),
      html("span", {}, routeText(payment)),
      payment.status !== "succeeded" && badge(payment.status),
      remark && html("small", {}, remark),
    );
  }

  /** The chosen payment as it is now, or as it was chosen once newer ones have taken its place. */
  #chosenPayment() {
    const { payment } = this.#choice;
    return payment && (this.#paymentWith(paymentKey(payment)) ?? payment);
  }

  /** @param {string} [key] */
  #paymentWith(key) {
    return this.#picture && latestPayments(this.#picture).find((it) => paymentKey(it) === key);
  }

  /**
   * Lets the user move nodes and ask for channels.
   * @param {Editor} editor
   */
  #allowEditing(editor) {
    /** @type {Editor["move"]} The node stays where it is put, while the lab is told. */
    const move = (name, place) => {
      Object.assign(this.#nodes.get(name)?.node ?? {}, place);
      this.#requestFrame();
      editor.move(name, place);
    };
    const dragging = new NodeDragging(
      this.#surface,
      this.#camera,
      () => this.#nodes,
      { move, link: editor.link },
      () => this.#requestFrame(),
    );
    this.#layers.nodes.before(dragging.element);
    this.#surface.addEventListener("keydown", (event) => {
      const [left, up] = ARROWS[event.key] ?? [];
      const node = this.#picture && nodeNamed(this.#picture, this.#choice.node);
      if (!event.shiftKey || left === undefined || up === undefined || !node?.record) return;
      event.preventDefault();
      move(node.name, { x: node.x - left * MOVE_STEP, y: node.y - up * MOVE_STEP });
    });
  }

  #radius() {
    return Math.min(Math.max(52 * this.#camera.current.scale, 5), 38);
  }

  #requestFrame(since = performance.now()) {
    if (this.#isFramePending) return;
    this.#isFramePending = true;
    requestAnimationFrame(() => {
      const now = performance.now();
      this.#isFramePending = false;
      const isMoving = this.#advance(1 - Math.exp((since - now) / EASING_MS));
      this.#draw();
      this.element.classList.toggle("moving", isMoving);
      if (isMoving) this.#requestFrame(now);
    });
  }

  /**
   * Moves the camera and the nodes one frame on, and says whether anything is still moving.
   * @param {number} easedShare
   */
  #advance(easedShare) {
    const camera = this.#camera;
    const share = this.#mustSnap || REDUCED_MOTION.matches ? 1 : easedShare;
    this.#mustSnap = false;
    camera.size = { x: this.element.clientWidth, y: this.element.clientHeight };
    if (camera.isFitting) camera.frame(this.#picture?.nodes ?? []);
    let left = camera.advance(share);
    for (const { place, node, heldAt } of this.#nodes.values()) {
      if (heldAt) {
        Object.assign(place, heldAt);
        continue;
      }
      left = Math.max(left, Math.hypot(node.x - place.x, node.y - place.y) * camera.current.scale);
      place.x += (node.x - place.x) * share;
      place.y += (node.y - place.y) * share;
    }
    return left > 0.3;
  }

  #draw() {
    const camera = this.#camera;
    const radius = this.#radius();
    const grid = new LabelGrid();
    const isNear = radius >= NAME_INSIDE_RADIUS;
    this.#surface.classList.toggle("far", !isNear);
    const line = isNear ? Math.min(radius / 6.5, 6) : Math.max(radius / 11, 1);
    set(this.#surface, { "--line": `${line.toFixed(1)}px` });
    for (const shape of this.#nodes.values()) {
      const isDim = this.#focus.size > 0 && !this.#focus.has(shape);
      // In a large graph a dimmed node also shrinks, so as not to cover the rest.
      const isShrunk = isDim && this.#nodes.size > MAX_NAMES;
      shape.draw(
        camera.project(shape.place),
        isShrunk ? Math.min(radius, NAME_INSIDE_RADIUS - 1) : radius,
      );
      if (camera.isInView(shape.spot) && !isDim) grid.occupy(shape.spot, shape.radius);
    }
    for (const shape of this.#channels.values()) shape.draw();

    this.#label(grid, isNear);
  }

  /**
   * Places the labels: first those in focus, and the rest only where there is room.
   * @param {LabelGrid} grid
   * @param {boolean} isNear Whether nodes hold their own names.
   */
  #label(grid, isNear) {
    const isInView = (/** @type {NodeShape} */ shape) => this.#camera.isInView(shape.spot);
    const nodes = [...this.#nodes.values()].sort((one, other) => other.degree - one.degree);
    const channels = [...this.#channels.values()];
    const hasManyNodes = nodes.filter(isInView).length > MAX_NAMES;
    const hasManyChannels =
      channels.filter(({ ends }) => ends.some(isInView)).length > MAX_BALANCES;
    const isWanted = (/** @type {NodeShape | ChannelShape} */ shape) => {
      if (shape instanceof ChannelShape) return this.#focus.has(shape) || !hasManyChannels;
      const standsOut = shape.degree > 5 || shape.degree === 0 || this.#focus.has(shape);
      return (!isNear || shape.hasLongName) && isInView(shape) && (standsOut || !hasManyNodes);
    };
    for (const shape of new Set([...this.#focus, ...nodes, ...channels])) {
      shape.label(isWanted(shape) ? grid : undefined);
    }
  }
}

/**
 * Leaves in place the elements that stay, so that their transitions run on.
 * @param {Element} layer
 * @param {Element[]} elements
 */
function keepOnly(layer, elements) {
  const kept = new Set(elements);
  [...layer.children].filter((child) => !kept.has(child)).forEach((child) => child.remove());
  layer.append(...elements.filter((element) => element.parentNode !== layer));
}
