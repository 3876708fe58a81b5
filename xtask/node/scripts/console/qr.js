// Reads a QR code off the page, with a decoder that is not Hawser's.

/* global OffscreenCanvas, Path2D */

import decodeQR from "qr/decode.js";

const PIXELS_IN_MODULE = 3;

/** @param {import("playwright-core").Locator} image An SVG with one path. */
export async function readQrCode(image) {
  await image.locator("path").waitFor();
  const shades = await image.evaluate((/** @type {SVGSVGElement} */ svg, scale) => {
    const { x, y, width } = svg.viewBox.baseVal;
    const side = width * scale;
    const canvas = new OffscreenCanvas(side, side);
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(scale, scale);
    context.translate(-x, -y);
    context.fill(new Path2D(svg.querySelector("path")?.getAttribute("d") ?? ""));
    const opacities = context.getImageData(0, 0, side, side).data.filter((_, at) => at % 4 === 3);
    return opacities.map((opacity) => (opacity ? 0 : 1)).join("");
  }, PIXELS_IN_MODULE);
  const side = Math.sqrt(shades.length);
  const pixels = new Uint8ClampedArray(4 * shades.length).map(
    (_, at) => Number(shades[at >> 2]) * 255,
  );
  return decodeQR({ width: side, height: side, data: pixels });
}
