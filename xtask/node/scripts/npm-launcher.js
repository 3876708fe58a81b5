#!/usr/bin/env node
// The npm package's command. It runs the package's binary for this system on the same standard
// streams, so no message passes through Node.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const isWindows = process.platform === "win32";
const system = `${process.platform}-${process.arch}`;
const program = fileURLToPath(new URL(`bin/${system}/hawser${isWindows ? ".exe" : ""}`, import.meta.url));

const hawser = spawn(program, process.argv.slice(2), { stdio: "inherit" });

hawser.on("error", (error) => {
  const cause = existsSync(program)
    ? `Hawser's binary does not run here (${error.message}). On Linux it needs glibc.`
    : `This package has no binary for ${system}.`;
  console.error(`error: ${cause} Build Hawser from source with cargo.`);
  process.exit(1);
});

// Hawser finishes the writes under way before it exits, and this process waits for that. On
// Windows the console has told Hawser already, and `kill` would end it at once.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => isWindows || hawser.kill(signal));
}

hawser.on("exit", (code, signal) => {
  process.exit(signal ? 128 + constants.signals[signal] : code);
});
