// The differences between two packs.

import type { AddonDiff } from "./native.js";
import { callNative } from "./runtime.js";
import type { JsonObject } from "./types.js";

/** The result of `Pack.diff`. */
export class Diff {
  readonly #diff: AddonDiff;

  /** @internal */
  constructor(diff: AddonDiff) {
    this.#diff = diff;
  }

  /** Returns whether any build differs or may differ. */
  hasDifferences(): boolean {
    return this.#diff.hasDifferences();
  }

  /** Returns the report of `promptc diff --format json`. */
  toJSON(): JsonObject {
    return JSON.parse(callNative(() => this.#diff.toJson()));
  }

  /** Returns the report as text, or a unified diff if a model was selected. */
  toText(): string {
    return callNative(() => this.#diff.toText());
  }

  /** Returns the report as GitHub Markdown. */
  toMarkdown(): string {
    return callNative(() => this.#diff.toMarkdown());
  }

  /** Returns the report as an HTML page. */
  toHtml(): string {
    return callNative(() => this.#diff.toHtml());
  }
}
