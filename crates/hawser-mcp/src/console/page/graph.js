// The live graph. The lab decides where nodes belong; this glides them there and draws them.

import { Camera } from "./camera.js";
import { badge, button, fill, html, set, svg } from "./dom.js";
import { colourOf, counted, hopsOf, sats, wayOf } from "./format.js";
import { Floor } from "./labels.js";
import { ChannelShape, NodeShape, ROOMY } from "./shapes.js";

/** @import { Choice, Payment, Picture } from "./types.js" */

const GLIDE_MS = 110;
const NOTICE_MS = 4500;
const MOST_NAMES = 60;
const MOST_BALANCES = 22;
const STILLNESS = matchMedia("(prefers-reduced-motion: reduce)");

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
  #isDue = false;
  #mustSnap = true;
  #camera;

  /**
   * @param {(choice: Choice) => void} onChoice
   * @param {{ownsWheel: boolean}} options
   */
  constructor(onChoice, { ownsWheel }) {
    const camera = (this.#camera = new Camera(this.#surface, () => this.#request(), ownsWheel));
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
      this.#request();
    }).observe(this.element);
  }

  /**
   * Shows `picture`, and lights the routes of the payments that are new in it.
   * @param {Picture} picture
   */
  show(picture) {
    const before = this.#picture?.networkId === picture.networkId ? this.#picture : undefined;
    this.#picture = picture;
    if (!before) {
      [this.#nodes, this.#channels] = [new Map(), new Map()];
      this.#mustSnap = this.#camera.isFitting = true;
      fill(this.#notice);
    }
    this.#reconcile(picture);
    this.#surface.classList.toggle("crowd", picture.nodes.length > MOST_NAMES);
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
        .forEach((it) => this.#light(picture, it));
    this.choose(this.#choice);
  }

  /** @param {Picture} picture */
  #reconcile(picture) {
    const colours = new Map(picture.nodes.map(({ name }) => [name, colourOf(picture, name)]));
    const colour = (/** @type {string} */ name) => colours.get(name) ?? "";
    const [oldNodes, oldChannels, lanes] = [this.#nodes, this.#channels, new Map()];
    [this.#nodes, this.#channels] = [new Map(), new Map()];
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
    const [nodes, channels] = [[...this.#nodes.values()], [...this.#channels.values()]];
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
    if (picture && payment && choice !== this.#choice) this.#light(picture, payment);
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
    this.#request();
  }

  /** Brings what is chosen into view, if it is outside or too small to read. */
  approach() {
    const nodes = [...this.#focus].filter((shape) => shape instanceof NodeShape);
    const isLegible = this.#radius() >= ROOMY && nodes.every((it) => this.#camera.sees(it.spot));
    if (isLegible || nodes.length === 0) return;
    this.#camera.isFitting = false;
    this.#camera.frame(nodes.map((shape) => shape.node));
    this.#request();
  }

  /**
   * @param {Picture} picture
   * @param {Payment} payment
   */
  #light(picture, payment) {
    for (const hops of hopsOf(picture, payment)) {
      hops.forEach(({ channel, from }, turn) => {
        this.#channels.get(channel.point)?.light(from, turn, payment.status);
      });
    }
    const amount = html("strong", {}, sats(payment.amountMsat / 1000));
    const status = payment.status !== "succeeded" && badge(payment.status);
    fill(this.#notice, amount, html("span", {}, wayOf(picture, payment)), status);
    clearTimeout(this.#noticeTimer);
    this.#noticeTimer = setTimeout(() => fill(this.#notice), NOTICE_MS);
  }

  #radius() {
    return Math.min(Math.max(52 * this.#camera.now.scale, 5), 38);
  }

  #request(since = performance.now()) {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      const now = performance.now();
      this.#isDue = false;
      const isMoving = this.#advance(1 - Math.exp((since - now) / GLIDE_MS));
      this.#draw();
      this.element.classList.toggle("moving", isMoving);
      if (isMoving) this.#request(now);
    });
  }

  /**
   * Says whether anything is still on its way.
   * @param {number} usualShare
   */
  #advance(usualShare) {
    const camera = this.#camera;
    const share = this.#mustSnap || STILLNESS.matches ? 1 : usualShare;
    this.#mustSnap = false;
    camera.size = { x: this.element.clientWidth, y: this.element.clientHeight };
    if (camera.isFitting) camera.frame(this.#picture?.nodes ?? []);
    let left = camera.advance(share);
    for (const { place, node } of this.#nodes.values()) {
      left = Math.max(left, Math.hypot(node.x - place.x, node.y - place.y) * camera.now.scale);
      place.x += (node.x - place.x) * share;
      place.y += (node.y - place.y) * share;
    }
    return left > 0.3;
  }

  #draw() {
    const [camera, radius, floor] = [this.#camera, this.#radius(), new Floor()];
    const isNear = radius >= ROOMY;
    this.#surface.classList.toggle("far", !isNear);
    const line = isNear ? Math.min(radius / 6.5, 6) : Math.max(radius / 11, 1);
    set(this.#surface, { "--line": `${line.toFixed(1)}px` });
    for (const shape of this.#nodes.values()) {
      const isDim = this.#focus.size > 0 && !this.#focus.has(shape);
      // In a crowd, what is out of focus also shrinks, so as not to cover the rest.
      const isAside = isDim && this.#nodes.size > MOST_NAMES;
      shape.draw(camera.project(shape.place), isAside ? Math.min(radius, ROOMY - 1) : radius);
      if (camera.sees(shape.spot) && !isDim) floor.occupy(shape.spot, shape.radius);
    }
    for (const shape of this.#channels.values()) shape.draw();

    this.#label(floor, isNear);
  }

  /**
   * Writes what is in focus first, and the rest only where the view is not too busy for it.
   * @param {Floor} floor
   * @param {boolean} isNear Whether nodes hold their own names.
   */
  #label(floor, isNear) {
    const sees = (/** @type {NodeShape} */ shape) => this.#camera.sees(shape.spot);
    const nodes = [...this.#nodes.values()].sort((one, other) => other.degree - one.degree);
    const channels = [...this.#channels.values()];
    const isCrowded = nodes.filter(sees).length > MOST_NAMES;
    const isTangled = channels.filter(({ ends }) => ends.some(sees)).length > MOST_BALANCES;
    const isWanted = (/** @type {NodeShape | ChannelShape} */ shape) => {
      if (shape instanceof ChannelShape) return this.#focus.has(shape) || !isTangled;
      const standsOut = shape.degree > 5 || shape.degree === 0 || this.#focus.has(shape);
      return (!isNear || shape.hasLongName) && sees(shape) && (standsOut || !isCrowded);
    };
    for (const shape of new Set([...this.#focus, ...nodes, ...channels])) {
      shape.label(isWanted(shape) ? floor : undefined);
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
