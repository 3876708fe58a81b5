#!/usr/bin/env node
// The npm package's command. It runs the package's binary for this system on the same standard
// streams, so no message passes through Node.

import { spawn } from "node:child_process";
import { constants } from "node:os";

import { cannotRun, program } from "./program.js";

const isWindows = process.platform === "win32";
const hawser = spawn(program, process.argv.slice(2), { stdio: "inherit" });

hawser.on("error", (error) => {
  console.error(`error: ${cannotRun(error)}`);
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
