// Runs the command, temporary directories and loopback servers for the tests.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";

export const SUPPORT_BOT = join(process.env.PROMPTC_CHECKOUT, "examples/support-bot");
/** The bytes of each part of the WebAssembly module, by file name. */
export const MODULE_FILES = Object.fromEntries(
  [0, 1, 2]
    .map((part) => `promptc-${part}.wasm`)
    .map((name) => [name, readFileSync(new URL(import.meta.resolve(`promptc-sdk/${name}`)))]),
);

export function runCommand(argv, { input = "", exitCode = 0 } = {}) {
  const result = spawnSync(process.env.PROMPTC, argv, { input, encoding: "utf8" });
  assert.equal(result.status, exitCode, result.stderr);
  return result.stdout;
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
