// Diagnostics as exceptions, and notes as warnings.

import type { Diagnostic } from "./types.js";

const MAX_REMEMBERED_NOTES = 1000;
const printedNotes = new Set<string>();

/** A failed operation. `code`, `file`, `line` and `help` are those of the first of `diagnostics`. */
export class PromptcError extends Error {
  override readonly name = "PromptcError";
  readonly code: string;
  readonly file: string | undefined;
  readonly line: number | undefined;
  readonly help: string | undefined;
  readonly diagnostics: readonly Diagnostic[];

  constructor(text: string, diagnostics: readonly [Diagnostic, ...Diagnostic[]], options?: { cause?: unknown }) {
    super(text, options);
    this.code = diagnostics[0].code;
    this.file = diagnostics[0].file;
    this.line = diagnostics[0].line;
    this.help = diagnostics[0].help ?? undefined;
    this.diagnostics = diagnostics;
  }
}

export function createError(code: string, message: string, options?: { cause: unknown }): PromptcError {
  return new PromptcError(message, [{ code, severity: "error", message, help: null }], options);
}

/** Prints `note` unless it has been printed before. */
export function printNote(note: string): void {
  if (printedNotes.has(note)) return;
  if (printedNotes.size === MAX_REMEMBERED_NOTES) printedNotes.clear();
  printedNotes.add(note);
  console.warn(`promptc: ${note}`);
}
