// The entry point for browsers. Bundlers emit the file that `new URL` names.

import { createInstance } from "./instance.js";
import { setPlatform } from "./runtime.js";

export * from "./index.js";

const response = await fetch(new URL("./promptc.wasm", import.meta.url));
if (!response.ok) throw new Error(`cannot fetch ${response.url}: status ${response.status}`);
const wasmModule = await WebAssembly.compile(await response.arrayBuffer());

setPlatform({ createNative: () => createInstance(wasmModule) });
