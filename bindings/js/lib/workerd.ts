// The entry point for workerd, which compiles WebAssembly only as an imported module.

import part0 from "./promptc-0.wasm";
import part1 from "./promptc-1.wasm";
import part2 from "./promptc-2.wasm";
import { setPlatform } from "./runtime.js";

export * from "./index.js";

setPlatform({ getModule: (part) => [part0, part1, part2][part]! });
