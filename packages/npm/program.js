// The package's binary for this system.

import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const system = `${process.platform}-${process.arch}`;
const name = process.platform === "win32" ? "hawser.exe" : "hawser";

export const program = fileURLToPath(new URL(`bin/${system}/${name}`, import.meta.url));

/**
 * Says why the binary did not start, and what to do.
 * @param {Error} error
 * @returns {string}
 */
export function cannotRun(error) {
  const cause = existsSync(program)
    ? `Hawser's binary does not run here (${error.message}). On Linux it needs glibc.`
    : `This package has no binary for ${system}.`;
  return `${cause} Build Hawser from source with cargo.`;
}
