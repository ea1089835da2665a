// Workspace scans and the Soul Map. Both need the addon.

import { printNote } from "./errors.js";
import { checkObject, encodeJson } from "./json.js";
import { callWithNotes, platform, requireAddon } from "./runtime.js";
import type { JsonObject, PackOptions, ScanOptions, SoulMapOptions } from "./types.js";

/** Returns the inputs that come from the project in `directory`, as `promptc context` prints them. */
export function scanWorkspace(directory: string | URL = ".", options: ScanOptions & PackOptions = {}): JsonObject {
  return JSON.parse(runScan("scanWorkspace", directory, options));
}

/** Returns a ranked outline of the code in `directory`. */
export function buildSoulMap(directory: string | URL = ".", options: SoulMapOptions & PackOptions = {}): string {
  return runScan("buildSoulMap", directory, options);
}

function runScan(method: "scanWorkspace" | "buildSoulMap", directory: string | URL, options: PackOptions): string {
  const addon = requireAddon(method);
  checkObject("options", options);
  const { onNote = printNote, ...scanOptions } = options;
  const path = platform.node!.convertToPath(directory);
  const json = encodeJson(scanOptions);
  return callWithNotes(onNote, (notes) => addon[method](path, json, notes));
}
