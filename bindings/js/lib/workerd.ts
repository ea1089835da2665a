// The entry point for workerd, which compiles WebAssembly only as an imported module.

import { createInstance } from "./instance.js";
import wasmModule from "./promptc.wasm";
import { setPlatform } from "./runtime.js";

export * from "./index.js";

setPlatform({ createNative: () => createInstance(wasmModule) });
