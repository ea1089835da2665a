// The entry point for Node. Each module is compiled on first use.

import { createFileSystem, readFromStart } from "./file-system.js";
import { setPlatform } from "./runtime.js";

export * from "./index.js";

// Importing a built-in module would evaluate its lazy properties, which loads more modules.
const fs = process.getBuiltinModule("node:fs");

/** Opens the file now, so that a deployment can replace it while this process runs. The result compiles it once. */
function openModule(url: URL): () => WebAssembly.Module {
  const descriptor = fs.openSync(url, "r");
  let module: WebAssembly.Module | undefined;
  return () => {
    if (module) return module;
    module = new WebAssembly.Module(readFromStart(fs, descriptor, Infinity));
    fs.closeSync(descriptor);
    return module;
  };
}

// Tools that trace the files of a deployment recognize only a literal URL.
const modules = [
  openModule(new URL("./promptc-0.wasm", import.meta.url)),
  openModule(new URL("./promptc-1.wasm", import.meta.url)),
  openModule(new URL("./promptc-2.wasm", import.meta.url)),
];

setPlatform({
  getModule: (part) => modules[part]!(),
  openDirectory: (directory) => ({
    fileSystem: createFileSystem(fs),
    path: typeof directory === "string" ? directory : process.getBuiltinModule("node:url").fileURLToPath(directory),
  }),
});
