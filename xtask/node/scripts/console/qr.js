// Reads a QR code off the page, with a decoder that is not Hawser's.

/* global OffscreenCanvas, Path2D */

import jsQR from "jsqr";

/** The side of the picture that is decoded, in pixels. */
const SIDE = 600;

/** @param {import("playwright-core").Locator} image An SVG with one path. */
export async function readQrCode(image) {
  await image.locator("path").waitFor();
  const shades = await image.evaluate((/** @type {SVGSVGElement} */ svg, side) => {
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(side, side).getContext("2d")
    );
    const { x, y, width } = svg.viewBox.baseVal;
    context.scale(side / width, side / width);
    context.translate(-x, -y);
    context.fill(new Path2D(svg.querySelector("path")?.getAttribute("d") ?? ""));
    const { data } = context.getImageData(0, 0, side, side);
    return Array.from({ length: side * side }, (_, pixel) =>
      data[4 * pixel + 3] ? "0" : "1",
    ).join("");
  }, SIDE);
  const pixels = Uint8ClampedArray.from(
    { length: 4 * shades.length },
    (_, at) => Number(shades[at >> 2]) * 255,
  );
  return jsQR.default(pixels, SIDE, SIDE)?.data;
}
