// One node and one channel on the screen. They are drawn in pixels, so text keeps its size.

import { fill, set, svg } from "./dom.js";
import { brief, counted, grouped, plainWord, sats } from "../format.js";
import { shortenHashes, truncateEnd, truncateMiddle } from "../format.js";

/** @import { LabelGrid } from "./labels.js" */
/** @import { Channel, NetworkNode, Point } from "../types.js" */

/** From this radius on, a node has room for its name. */
export const NAME_INSIDE_RADIUS = 22;
const MAX_NAME_INSIDE = 9;
const HOP_MS = 380;
const HIGHLIGHT_MS = 3200;

export class NodeShape {
  degree = 0;
  spot = { x: 0, y: 0 };
  radius = 0;
  /** @type {Point | undefined} Where the user holds it, while it is dragged. */
  heldAt;
  #ring = svg("rect", { class: "ring" });
  #body = svg("rect", { class: "body" });
  #name = svg("text", { class: "name" });
  #caption = svg("text", { class: "caption", y: 15 });
  #tooltip = svg("title");
  /** Shown on its rim where a payment has failed or waits. */
  #mark = svg("g", { class: "mark" }, svg("circle", { r: 9 }), svg("path"));
  element = svg(
    "g",
    { class: "node" },
    this.#tooltip,
    this.#ring,
    this.#body,
    this.#name,
    this.#caption,
    this.#mark,
  );
  /** The name beside a node that is too small to hold it. */
  tag = svg("text", { class: "tag" });

  /** @param {NetworkNode} node */
  constructor(node) {
    this.node = node;
    /** The drawn position, which moves towards the node's own. */
    this.place = { x: node.x, y: node.y };
  }

  /**
   * @param {NetworkNode} node
   * @param {string} colour
   */
  update(node, colour) {
    this.node = node;
    const status = node.status.toLowerCase();
    const fault = node.fault && `will ${node.fault.kind}`;
    const caption = (status !== "started" && status) || fault || node.implementation || node.kind;
    this.element.classList.toggle("faulty", Boolean(fault));
    set(this.element, { "data-node": node.name, "data-status": status, "--colour": colour });
    fill(this.#tooltip, `${shortenHashes(node.name)} · ${caption}`);
    fill(this.#name, truncateMiddle(shortenHashes(node.name), MAX_NAME_INSIDE));
    fill(this.#caption, truncateEnd(caption, 11));
    fill(this.tag, truncateMiddle(shortenHashes(node.name), 21));
  }

  /** @param {string | undefined} status That of the payment that ends here, if it is to be marked. */
  mark(status) {
    set(this.element, { "data-mark": status });
    const d = status === "failed" ? "M-3.5-3.5l7 7m0-7l-7 7" : "M-2.5-4v8m5 0v-8";
    if (status) this.#mark.lastElementChild?.setAttribute("d", d);
  }

  get hasLongName() {
    return shortenHashes(this.node.name).length > MAX_NAME_INSIDE;
  }

  /**
   * @param {Point} spot
   * @param {number} usual The radius at this magnification.
   */
  draw(spot, usual) {
    const hasNameInside = usual >= NAME_INSIDE_RADIUS;
    const radius = hasNameInside
      ? usual
      : Math.min(usual * (0.16 + 0.11 * Math.sqrt(this.degree || 4)), 16);
    this.spot = spot;
    set(this.element, { transform: `translate(${spot.x} ${spot.y})` });
    this.element.classList.toggle("speck", !hasNameInside);
    if (radius === this.radius) return;
    this.radius = radius;
    const box = (/** @type {number} */ half) => {
      const rx = this.node.kind === "bitcoin" ? half * 0.34 : half;
      return { x: -half, y: -half, width: 2 * half, height: 2 * half, rx };
    };
    set(this.#body, box(radius));
    set(this.#ring, box(radius + 5));
    set(this.#mark, { transform: `translate(${radius * 0.75} ${-radius * 0.75})` });
    const hasCaption = radius >= 29;
    const letters = Math.max(Math.min(this.node.name.length, MAX_NAME_INSIDE), 5);
    const size = Math.min(14, (2.75 * radius) / letters);
    set(this.#name, { y: hasCaption ? 1 : size * 0.35, "font-size": size });
    this.#caption.classList.toggle("unseen", !hasCaption);
  }

  /** @param {LabelGrid | undefined} grid Without one, the tag is hidden. */
  label(grid) {
    const { length } = this.tag.textContent;
    const aside = this.radius + 8 + length * 3.3;
    const below = this.radius + 12;
    const ways = [
      { x: 0, y: below },
      { x: 0, y: -below },
      { x: aside, y: 0 },
      { x: -aside, y: 0 },
    ];
    const spots = ways.map(({ x, y }) => ({ x: this.spot.x + x, y: this.spot.y + y }));
    const spot = grid && spots.find((it) => grid.claim(it, length));
    this.tag.classList.toggle("unseen", !spot);
    if (spot) set(this.tag, spot);
  }
}

export class ChannelShape {
  /** @type {[Point, Point, Point]} A quadratic curve, from one node's rim to the other's. */
  #curve = [
    { x: 0, y: 0 },
    { x: 0, y: 0 },
    { x: 0, y: 0 },
  ];
  #paths = {
    glow: stroke("glow"),
    track: stroke("track"),
    near: stroke("share"),
    far: stroke("share"),
    dashes: svg("path", { class: "dashes" }),
    spark: stroke("spark"),
    target: stroke("target"),
  };
  #tooltip = svg("title");
  #texts = { near: svg("text"), far: svg("text"), remark: svg("text", { class: "remark" }) };
  #highlightTimer = 0;
  element = svg("g", { class: "channel" }, this.#tooltip, Object.values(this.#paths));
  tag = svg("g", { class: "tag" }, Object.values(this.#texts));
  /** 0 is straight. Further channels between the same nodes bow out to either side. */
  lane = 0;
  #isCut = false;

  /**
   * @param {Channel} channel
   * @param {[NodeShape, NodeShape]} ends
   */
  constructor(channel, ends) {
    this.channel = channel;
    this.ends = ends;
  }

  /**
   * @param {Channel} channel
   * @param {(name: string) => string} colour
   * @param {boolean} isCut Whether the link between its ends is.
   */
  update(channel, colour, isCut) {
    this.channel = channel;
    this.#isCut = isCut;
    const [near, far] = channel.ends;
    const nearShare = near.sats / channel.capacity;
    const farShare = far.sats / channel.capacity;
    // A notch keeps the two shares apart where their colours are alike.
    const notch = Math.min(nearShare, farShare) > 0.01 ? 0.5 : 0;
    const farStart = Math.max(100 - 100 * farShare + notch, 0);
    set(this.#paths.near, {
      "--colour": colour(near.node),
      "--dashes": `0 0 ${100 * nearShare - notch} 200`,
    });
    set(this.#paths.far, { "--colour": colour(far.node), "--dashes": `0 ${farStart} 100 200` });
    set(this.element, { "data-channel": channel.point, "data-state": channel.state });
    this.element.classList.toggle("pending", channel.pending > 0);
    const shares = channel.ends.map((end) => `${shortenHashes(end.node)} ${sats(end.sats)}`);
    fill(this.#tooltip, [...shares, this.#remark() || "active"].join(" · "));
  }

  #remark() {
    const { state, pending, isPrivate, blocksLeft, assets = [] } = this.channel;
    const words = [
      state !== "active" && (this.#isCut && state === "inactive" ? "link cut" : plainWord(state)),
      blocksLeft && `${counted(blocksLeft, "block")} left`,
      ...assets.map((asset) => truncateEnd(asset.name, 12)),
      pending > 0 && `${brief(pending)} pending`,
      isPrivate && "private",
    ];
    return words.filter(Boolean).join(" · ");
  }

  draw() {
    const [{ spot: a }, { spot: b }] = this.ends;
    const bow = Math.ceil(this.lane / 2) * (this.lane % 2 ? 0.3 : -0.3);
    const control = {
      x: (a.x + b.x) / 2 + (b.y - a.y) * bow,
      y: (a.y + b.y) / 2 - (b.x - a.x) * bow,
    };
    const rim = (/** @type {NodeShape} */ { spot: { x, y }, radius }) => {
      const share = radius / (Math.hypot(control.x - x, control.y - y) || 1);
      return { x: x + (control.x - x) * share, y: y + (control.y - y) * share };
    };
    const from = rim(this.ends[0]);
    const to = rim(this.ends[1]);
    this.#curve = [from, control, to];
    const d = `M${from.x} ${from.y}Q${control.x} ${control.y} ${to.x} ${to.y}`;
    for (const path of Object.values(this.#paths)) path.setAttribute("d", d);
  }

  /** @param {LabelGrid | undefined} grid Without one, the labels are hidden. */
  label(grid) {
    const [from, , to] = this.#curve;
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    const isShown = grid !== undefined && length > 72;
    this.tag.classList.toggle("unseen", !isShown);
    if (!isShown) return;
    const write = length > 170 ? grouped : brief;
    const near = write(this.channel.ends[0].sats);
    const far = write(this.channel.ends[1].sats);
    const inset = (/** @type {string} */ text) => Math.min((16 + text.length * 3.3) / length, 0.27);
    this.#placeLabel(grid, this.#texts.near, near, inset(near), -15);
    this.#placeLabel(grid, this.#texts.far, far, 1 - inset(far), -15);
    this.#placeLabel(grid, this.#texts.remark, this.#remark(), 0.5, 15);
  }

  /**
   * Writes along the curve, upright, and on its other side if the first is taken.
   * @param {LabelGrid} grid
   * @param {SVGTextElement} element
   * @param {string} text
   * @param {number} along
   * @param {number} below
   */
  #placeLabel(grid, element, text, along, below) {
    const here = this.#at(along);
    const ahead = this.#at(along + 0.01);
    const angle = Math.atan((ahead.y - here.y) / (ahead.x - here.x));
    const beside = (/** @type {number} */ by) => ({
      x: here.x - Math.sin(angle) * by,
      y: here.y + Math.cos(angle) * by,
    });
    const spot =
      text && [below, -below].map(beside).find((it) => grid.claim(it, text.length, angle));
    fill(element, spot && text);
    if (!spot) return;
    set(element, {
      transform: `translate(${spot.x} ${spot.y}) rotate(${(angle * 180) / Math.PI})`,
    });
  }

  /** @param {number} along */
  #at(along) {
    const [from, control, to] = this.#curve;
    const rest = 1 - along;
    const blend = (/** @type {"x" | "y"} */ axis) =>
      from[axis] * rest ** 2 + 2 * control[axis] * rest * along + to[axis] * along ** 2;
    return { x: blend("x"), y: blend("y") };
  }

  /**
   * Highlights the channel for a while, and animates the payment from the node `from`.
   * @param {string | undefined} from
   * @param {number} hop Its place in the route.
   * @param {string} status
   */
  highlight(from, hop, status) {
    set(this.element, { "data-lit": status });
    clearTimeout(this.#highlightTimer);
    const end = () => set(this.element, { "data-lit": undefined });
    this.#highlightTimer = setTimeout(end, HIGHLIGHT_MS + hop * HOP_MS);
    const frames = [0, -100].map((strokeDashoffset) => ({ strokeDashoffset, opacity: 1 }));
    const direction = this.channel.ends[0].node === from ? "normal" : "reverse";
    this.#paths.spark.animate(frames, { duration: HOP_MS, delay: hop * HOP_MS, direction });
  }
}

/** @param {string} role */
function stroke(role) {
  return svg("path", { class: role, pathLength: 100 });
}
