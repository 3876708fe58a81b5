// Keeps labels off each other and off the nodes. The first label to claim a cell gets it.

/** @import { Point } from "../types.js" */

const CELL = 6;

/** The cells of the screen that a node or a label already covers. */
export class LabelGrid {
  /** @type {Set<number>} */
  #taken = new Set();

  /**
   * Marks a node's disc as taken.
   * @param {Point} centre
   * @param {number} radius
   */
  occupy({ x, y }, radius) {
    const extent = radius * 0.8;
    for (let across = -extent; across <= extent; across += CELL / 2) {
      for (let down = -extent; down <= extent; down += CELL / 2) {
        this.#taken.add(cellAt(x + across, y + down));
      }
    }
  }

  /**
   * Takes the room for a line of text, unless some of it is taken.
   * @param {Point} centre
   * @param {number} characters
   * @param {number} [angle]
   */
  claim({ x, y }, characters, angle = 0) {
    const cos = Math.cos(angle);
    const sin = Math.sin(angle);
    const half = characters * 3.3;
    const cells = [];
    for (let along = -half; along <= half; along += CELL / 2) {
      for (const aside of [-4, 0, 4]) {
        cells.push(cellAt(x + along * cos - aside * sin, y + along * sin + aside * cos));
      }
    }
    if (cells.some((cell) => this.#taken.has(cell))) return false;
    cells.forEach((cell) => this.#taken.add(cell));
    return true;
  }
}

/**
 * @param {number} x
 * @param {number} y
 */
function cellAt(x, y) {
  return Math.floor(x / CELL) * 4096 + Math.floor(y / CELL);
}
