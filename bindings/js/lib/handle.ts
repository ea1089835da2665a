// The lifetime of the compiler's objects.
//
// No finalizer runs during a synchronous loop, and a crash loses every object of a WebAssembly instance. So a pool
// bounds the number of objects, and an object that was evicted or lost is computed again.

import type { Native, NativeObject } from "./native.js";
import { getNative } from "./runtime.js";

interface PoolEntry {
  release(): void;
}

/** The handles of one kind that own an object. Above its capacity, it releases the least recently used. */
export class Pool {
  /** From the least to the most recently used. */
  readonly #entries = new Set<PoolEntry>();

  constructor(readonly capacity: number) {}

  markUsed(entry: PoolEntry): void {
    this.#entries.delete(entry);
    this.#entries.add(entry);
    if (this.#entries.size <= this.capacity) return;
    const [leastRecentlyUsed] = this.#entries;
    leastRecentlyUsed!.release();
  }

  removeEntry(entry: PoolEntry): void {
    this.#entries.delete(entry);
  }
}

/** An object of the compiler. `getValue` and `release` must be called within `callNative`. */
export class Handle<Value extends NativeObject> {
  readonly #create: (notes: string[]) => Value;
  #pool: Pool | undefined;
  #value: Value | undefined;
  #owner: Native | undefined;

  constructor(pool: Pool, create: (notes: string[]) => Value) {
    this.#pool = pool;
    this.#create = create;
  }

  /** Returns the object. `notes` receives the notes of its creation. */
  getValue(notes: string[] = []): Value {
    if (this.#value === undefined || this.#owner !== getNative()) {
      this.#value = this.#create(notes);
      this.#owner = getNative();
    }
    this.#pool?.markUsed(this);
    return this.#value;
  }

  /** Leaves an object of the addon to the garbage collector, because it depends on files that can change. */
  pin(): void {
    this.#pool?.removeEntry(this);
    this.#pool = undefined;
  }

  release(): void {
    const value = this.#value;
    this.#value = undefined;
    this.#pool?.removeEntry(this);
    if (this.#owner === getNative()) value?.free();
    this.#owner = undefined;
  }
}
