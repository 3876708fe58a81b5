// Opens an MCPB bundle with the format's own library, as a desktop client does, and talks to it.
// Usage: HAWSER_HOME=EMPTY_FOLDER node open-bundle.js BUNDLE EMPTY_FOLDER VERSION

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";

import { getMcpConfigForManifest, unpackExtension, v0_3 } from "@anthropic-ai/mcpb";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [bundle, folder, version] = process.argv.slice(2);
const home = process.env.HAWSER_HOME;
assert(bundle && folder && version && home);

assert(await unpackExtension({ mcpbPath: bundle, outputDir: folder, silent: true }));
const manifest = v0_3.McpbManifestSchema.parse(JSON.parse(readFileSync(path.join(folder, "manifest.json"), "utf8")));
assert.equal(manifest.version, version);

// The rest of the form is left empty, so its placeholders reach the server unfilled.
const launch = await getMcpConfigForManifest({
  manifest,
  extensionPath: folder,
  systemDirs: {},
  userConfig: { hawser_home: home },
  pathSeparator: path.sep,
});
assert(launch);
assert.equal(launch.env?.HAWSER_HOME, home);

const client = new Client({ name: "interop", version: "0" });
await client.connect(new StdioClientTransport(launch));
try {
  assert.equal(client.getServerVersion()?.version, version);
  const result = await client.callTool({ name: "lab_list_networks", arguments: {} });
  assert(!result.isError, JSON.stringify(result));
} finally {
  await client.close();
}
console.log("The bundle's manifest is valid, and its server answers.");
