// The exports of `src/`. A `Uint8Array` argument is JSON unless it is a reply, and `notes` receives the notes.

import type { FileSystem } from "./file-system.js";

export interface NativeObject {
  free(): void;
}

export interface NativePack extends NativeObject {
  storeOptions(options: string): void;
  storeInput(name: string, value: Uint8Array): number;
  buildPrompt(storedIndices: number[], notes: string[]): NativePrompt;
}

export interface NativePrompt extends NativeObject {
  getSystem(): string;
  toText(): string;
  toJson(): string;
  encodeRequest(options: Uint8Array, notes: string[]): string;
  encodeRequestParts(options: Uint8Array, notes: string[]): string;
  parseBytes(reply: Uint8Array, reasoning: string | undefined): string;
  parseBody(body: Uint8Array, reasoning: string | undefined): string;
  createDecoder(reasoning: string | undefined): NativeDecoder;
}

export interface NativeDecoder extends NativeObject {
  pushBytes(chunk: Uint8Array): string;
  pushEvent(event: Uint8Array): string;
  finishStream(): string;
}

export interface Native {
  Pack: {
    loadBuiltin(): NativePack;
    loadFiles(files: Uint8Array): NativePack;
    loadDirectory(fileSystem: FileSystem, directory: string): NativePack;
  };
}

/** The output of wasm-bindgen, which serves one instance: its wrappers of the exports, and the functions it imports. */
export type Glue = Native & WebAssembly.ModuleImports & { __wbg_set_wasm(exports: WebAssembly.Exports): void };

/** `build.mjs` generates it. */
export function createGlue(): Glue;
