// The WebAssembly instance, and the lifetime of the objects in its memory.
//
// The garbage collector cannot free those objects during a synchronous loop, and a trap leaves the instance unusable.
// So each object is only a cache of a pure function: when it has been evicted or its instance lost, it is recomputed.

import { PromptcError, createError } from "./errors.js";
import type { FileSystem } from "./file-system.js";
import { createInstance } from "./instance.js";
import type { Native, NativeObject } from "./native.js";

export interface Platform {
  getModule(part: number): WebAssembly.Module;
  openDirectory?(directory: string | URL): { fileSystem: FileSystem; path: string };
}

export let platform: Platform;
let instance: Native | undefined;

/** Each entry point calls it once. */
export function setPlatform(value: Platform): void {
  platform = value;
}

/** Runs `operation` on the instance, and converts what it throws. It must not run the caller's code. */
export function callNative<Result>(operation: (native: Native) => Result): Result {
  const native = (instance ??= createInstance(platform.getModule));
  try {
    return operation(native);
  } catch (thrown) {
    // No function is called before the instance is discarded, because the stack may still be exhausted.
    if (typeof thrown !== "string") {
      instance = undefined;
      throw createError("internal", `promptc crashed and was restarted: ${String(thrown)}`, { cause: thrown });
    }
    const { text, diagnostics } = JSON.parse(thrown);
    throw new PromptcError(text, diagnostics);
  }
}

/** The handles of one kind that own an object, in a ring: adding one releases the oldest. */
export class Pool {
  readonly #handles: Array<{ release(): void } | undefined> = [];
  #nextSlot = 0;

  constructor(readonly capacity: number) {}

  /** Returns the slot of `handle`. */
  addHandle(handle: { release(): void }): number {
    const slot = this.#nextSlot;
    this.#nextSlot = (slot + 1) % this.capacity;
    this.#handles[slot]?.release();
    this.#handles[slot] = handle;
    return slot;
  }

  clearSlot(slot: number): void {
    this.#handles[slot] = undefined;
  }
}

/** An object in WebAssembly memory. Its methods must be called within `callNative`. */
export class Handle<Value extends NativeObject> {
  readonly #pool: Pool;
  readonly #create: (native: Native, notes: string[]) => Value;
  #value: Value | undefined;
  #owner: Native | undefined;
  #slot: number | undefined;

  constructor(pool: Pool, create: (native: Native, notes: string[]) => Value) {
    this.#pool = pool;
    this.#create = create;
  }

  /** Returns the object, which stays valid until another handle of the pool creates one. */
  getValue(native: Native, notes: string[] = []): Value {
    if (this.#value === undefined || this.#owner !== native) {
      this.#slot ??= this.#pool.addHandle(this);
      this.#value = this.#create(native, notes);
      this.#owner = native;
    }
    return this.#value;
  }

  release(): void {
    if (this.#owner === instance) this.#value?.free();
    if (this.#slot !== undefined) this.#pool.clearSlot(this.#slot);
    this.#value = this.#owner = this.#slot = undefined;
  }
}
