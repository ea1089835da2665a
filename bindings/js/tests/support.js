// Runs the command, temporary directories and loopback servers for the tests.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const SUPPORT_BOT = join(process.env.PROMPTC_CHECKOUT, "examples/support-bot");
export const WASM_PATH = fileURLToPath(import.meta.resolve("promptc-sdk/promptc.wasm"));
export const ADDON_PATH = join(dirname(WASM_PATH), `promptc-${process.platform}-${process.arch}.node`);
/** The test script runs some files a second time with `--no-addons`, which selects the WebAssembly module. */
export const HAS_ADDON = !process.env.NODE_OPTIONS?.includes("--no-addons");

/** Returns the addon's own exports, which include functions for tests. */
export function loadAddon() {
  return createRequire(import.meta.url)(ADDON_PATH);
}

export function runCommand(argv, { input = "", exitCode = 0 } = {}) {
  const result = spawnSync(process.env.PROMPTC, argv, { input, encoding: "utf8" });
  assert.equal(result.status, exitCode, result.stderr);
  return result.stdout;
}

/** Type-checks `files` in `directory`, and returns the errors as text. */
export function runTsc(directory, files) {
  const tsc = join(process.env.PROMPTC_CHECKOUT, "bindings/js/node_modules/typescript/bin/tsc");
  const argv = [tsc, "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", ...files];
  const { stdout, stderr } = spawnSync(process.execPath, argv, { cwd: directory, encoding: "utf8" });
  return stdout + stderr;
}

/** Formats `value` as the command does, so that a comparison covers key order. */
export function formatJson(value) {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** Writes `files` to a new directory within the host project, which the test script deletes. */
export function writeFiles(files) {
  const directory = mkdtempSync(join(process.cwd(), "fixture-"));
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), contents);
  }
  return directory;
}

/** Serves `handler` until the test `context` ends, and returns its URL. */
export async function startServer(context, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  context.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export function encodeSse(events) {
  return events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
}

/** Returns the events of a Chat Completions stream that has one character of `text` in each. */
export function createChatEvents(text, finishReason = "stop") {
  const deltas = Array.from(text, (content) => ({ choices: [{ index: 0, delta: { content } }] }));
  return [...deltas, { choices: [{ index: 0, delta: {}, finish_reason: finishReason }] }];
}
