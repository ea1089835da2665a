// The entry point for Node. It loads the addon of this platform, or else the WebAssembly module.

import { createError } from "./errors.js";
import { createFileSystem } from "./file-system.js";
import { createInstance } from "./instance.js";
import type { Addon } from "./native.js";
import { type Platform, setPlatform } from "./runtime.js";

export * from "./index.js";

// Unlike `import` and `require`, this call works in each output format of a bundler.
const fs = process.getBuiltinModule("node:fs");
const { fileURLToPath, pathToFileURL } = process.getBuiltinModule("node:url");

// `import.meta` is empty in CommonJS. Tools that trace the files of a deployment recognize only the first form.
const wasmUrl = import.meta.url
  ? new URL("./promptc.wasm", import.meta.url)
  : new URL("./promptc.wasm", pathToFileURL(__filename));

function loadAddon(): Addon {
  const path = fileURLToPath(new URL(`./promptc-${process.platform}-${process.arch}.node`, wasmUrl));
  if (!fs.existsSync(path)) throw new Error(`${path} does not exist`);
  // A bundler would try to resolve the argument of `require`.
  const addonModule = { exports: {} };
  process.dlopen(addonModule, path);
  return addonModule.exports as Addon;
}

function loadCompiler(): Platform {
  let addonFailure: string;
  try {
    const addon = loadAddon();
    return { createNative: () => addon, addon };
  } catch (error) {
    addonFailure = (error as Error).message;
  }
  if (!fs.existsSync(wasmUrl)) {
    throw createError(
      "io",
      `cannot load promptc: ${addonFailure}, and ${fileURLToPath(wasmUrl)} does not exist. In a bundler, mark ` +
        "`promptc-sdk` as external, or copy the `.node` and `.wasm` files of `promptc-sdk/dist` beside the output",
    );
  }
  const wasmModule = new WebAssembly.Module(fs.readFileSync(wasmUrl));
  return { createNative: () => createInstance(wasmModule), addonFailure };
}

setPlatform({
  ...loadCompiler(),
  node: {
    convertToPath: (location) => (typeof location === "string" ? location : fileURLToPath(location)),
    createFileSystem: () => createFileSystem(fs),
  },
});
