// The live graph. The lab gives each node's position; this animates the nodes there and draws them.

import { Camera } from "./camera.js";
import { badge, button, fill, html, set, svg } from "./dom.js";
import { colourOf, counted, hopsOf, routeText, sats } from "./format.js";
import { LabelGrid } from "./labels.js";
import { ChannelShape, NAME_INSIDE_RADIUS, NodeShape } from "./shapes.js";

/** @import { Choice, Payment, Picture } from "./types.js" */

const EASING_MS = 110;
const NOTICE_MS = 4500;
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
  #noticeTimer = 0;
  #isFramePending = false;
  #mustSnap = true;
  #camera;

  /**
   * @param {(choice: Choice) => void} onChoice
   * @param {{ownsWheel: boolean}} options
   */
  constructor(onChoice, { ownsWheel }) {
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
      "Each node's balance in its own colour, in sats",
    );
    this.element = html("div", { class: "graph" }, this.#surface, this.#notice, legend, controls);
    this.#surface.addEventListener("click", ({ target }) => {
      const hit = target instanceof Element ? target.closest(".node, .channel") : null;
      const { node, channel } = hit instanceof SVGElement ? hit.dataset : {};
      if (!camera.wasDragged) onChoice({ node, channel });
    });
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
      fill(this.#notice);
    }
    this.#reconcile(picture);
    this.#surface.classList.toggle("crowd", picture.nodes.length > MAX_NAMES);
    const size = `${counted(picture.nodes.length, "node")} and ${counted(picture.channels.length, "channel")}`;
    set(this.#surface, {
      "aria-label": `A graph of ${size}. Arrow keys pan, + and - zoom, 0 fits.`,
    });
    const isNew = (/** @type {Payment} */ { number, status }) =>
      !before?.payments.some((old) => old.number === number && old.status === status);
    if (before)
      picture.payments
        .filter(isNew)
        .reverse()
        .forEach((it) => this.#highlight(picture, it));
    this.choose(this.#choice);
  }

  /** @param {Picture} picture */
  #reconcile(picture) {
    const colours = new Map(picture.nodes.map(({ name }) => [name, colourOf(picture, name)]));
    const colour = (/** @type {string} */ name) => colours.get(name) ?? "";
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
      shape.update(channel, colour);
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
    const picture = this.#picture;
    const payment = picture?.payments.find(({ number }) => number === choice.payment);
    if (picture && payment && choice !== this.#choice) this.#highlight(picture, payment);
    this.#choice = choice;
    const route = new Set(payment?.route.flat());
    const channels = [...this.#channels.values()].filter(
      ({ channel: { point, ends } }) =>
        point === choice.channel ||
        route.has(point) ||
        ends.some((end) => end.node === choice.node),
    );
    const node = this.#nodes.get(choice.node ?? "");
    this.#focus = new Set([
      ...(node ? [node] : []),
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

  /**
   * @param {Picture} picture
   * @param {Payment} payment
   */
  #highlight(picture, payment) {
    for (const hops of hopsOf(picture, payment)) {
      hops.forEach(({ channel, from }, hop) => {
        this.#channels.get(channel.point)?.highlight(from, hop, payment.status);
      });
    }
    const amount = html("strong", {}, sats(payment.amountMsat / 1000));
    const status = payment.status !== "succeeded" && badge(payment.status);
    fill(this.#notice, amount, html("span", {}, routeText(picture, payment)), status);
    clearTimeout(this.#noticeTimer);
    this.#noticeTimer = setTimeout(() => fill(this.#notice), NOTICE_MS);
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
    for (const { place, node } of this.#nodes.values()) {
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
