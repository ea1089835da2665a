// Instantiates the WebAssembly module.

import { type WasmModule, createGlue } from "./native.js";

export function createInstance(module: WebAssembly.Module): WasmModule {
  const glue = createGlue();
  const { exports } = new WebAssembly.Instance(module, { "./promptc_bg.js": glue });
  glue.__wbg_set_wasm(exports);
  (exports.__wbindgen_start as () => void)();
  return glue;
}
