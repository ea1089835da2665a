// Calls the compiler: the addon, or else an instance of the WebAssembly module, which is replaced after a crash.

import { PromptcError, createError } from "./errors.js";
import type { FileSystem } from "./file-system.js";
import type { Addon, Native } from "./native.js";

export interface Platform {
  /** Returns the addon, or a new instance of the WebAssembly module. */
  createNative(): Native;
  addon?: Addon;
  /** Why the addon could not be loaded. */
  addonFailure?: string;
  node?: {
    convertToPath(location: string | URL): string;
    createFileSystem(): FileSystem;
  };
}

export let platform: Platform;
let native: Native | undefined;

/** Each entry point calls it once. */
export function setPlatform(value: Platform): void {
  platform = value;
}

/** Returns the current instance. Its functions must be called within `callNative`. */
export function getNative(): Native {
  return (native ??= platform.createNative());
}

/** Returns the addon, or throws an error that names `feature`. */
export function requireAddon(feature: string): Addon {
  if (platform.addon) return platform.addon;
  const reason = platform.addonFailure ?? "only Node can load it";
  throw createError("usage", `\`${feature}\` needs the native addon, but promptc runs as WebAssembly: ${reason}`);
}

/** Runs `operation`, and converts what the compiler throws. It must not run the caller's code. */
export function callNative<Result>(operation: () => Result): Result {
  // A failure to instantiate the module is not a crash.
  getNative();
  try {
    return operation();
  } catch (thrown) {
    if (typeof thrown === "string") {
      const { text, diagnostics } = JSON.parse(thrown);
      throw new PromptcError(text, diagnostics);
    }
    if (platform.addon) throw thrown;
    // No function is called before the instance is discarded, because the stack may still be exhausted.
    native = undefined;
    throw createError("internal", `promptc crashed and was restarted: ${String(thrown)}`, { cause: thrown });
  }
}

/** Like `callNative`, and then passes each note of `operation` to `onNote`. */
export function callWithNotes<Result>(onNote: (note: string) => void, operation: (notes: string[]) => Result): Result {
  const notes: string[] = [];
  const result = callNative(() => operation(notes));
  for (const note of notes) onNote(note);
  return result;
}
