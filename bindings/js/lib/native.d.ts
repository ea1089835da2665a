// The exports of the WebAssembly module in `src/` and of the addon in `../node/`. Structured values are JSON text,
// `notes` receives the notes, and an error is thrown as a string of JSON.

import type { FileSystem } from "./file-system.js";

export interface NativeObject {
  free(): void;
}

export interface NativePack extends NativeObject {
  withInputs(inputs: string): NativePack;
  buildPrompt(options: string, notes: string[]): NativePrompt;
}

export interface NativePrompt extends NativeObject {
  isReproducible(): boolean;
  getSystem(): string;
  toText(): string;
  toJson(): string;
  encodeRequest(options: string, notes: string[]): string;
  encodeRequestParts(options: string, notes: string[]): string;
  parseBytes(reply: Uint8Array, reasoning: string | undefined): string;
  parseBody(body: string, reasoning: string | undefined): string;
  createDecoder(reasoning: string | undefined): NativeDecoder;
}

export interface NativeDecoder extends NativeObject {
  pushBytes(chunk: Uint8Array): string;
  pushEvent(event: string): string;
  finishStream(): string;
}

/** What the WebAssembly module and the addon have in common. */
export interface Native {
  Pack: {
    loadBuiltin(): NativePack;
    loadFiles(files: string): NativePack;
  };
}

export interface WasmModule extends Native {
  Pack: Native["Pack"] & { loadFromFileSystem(fileSystem: FileSystem, directory: string): NativePack };
}

export interface Addon extends Native {
  Pack: Native["Pack"] & { loadDirectory(directory: string, revision: string | undefined): AddonPack };
  scanWorkspace(directory: string, options: string, notes: string[]): string;
  buildSoulMap(directory: string, options: string, notes: string[]): string;
}

export interface AddonPack extends NativePack {
  checkPack(): string;
  diffPack(old: AddonPack, options: string, verbose: boolean, notes: string[]): AddonDiff;
}

export interface AddonDiff {
  hasDifferences(): boolean;
  toJson(): string;
  toText(): string;
  toMarkdown(): string;
  toHtml(): string;
}

/** The output of wasm-bindgen, which serves one instance: its wrappers of the exports, and the functions it imports. */
export type Glue = WasmModule & WebAssembly.ModuleImports & { __wbg_set_wasm(exports: WebAssembly.Exports): void };

/** `build.mjs` generates it. */
export function createGlue(): Glue;
