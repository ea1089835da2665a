// The entry point for browsers. Bundlers emit each file that `new URL` names.

import { setPlatform } from "./runtime.js";

export * from "./index.js";

async function fetchModule(url: URL): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${response.url}: status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

// A call is synchronous, so it could not wait for a part.
const modules = await Promise.all([
  fetchModule(new URL("./promptc-0.wasm", import.meta.url)),
  fetchModule(new URL("./promptc-1.wasm", import.meta.url)),
  fetchModule(new URL("./promptc-2.wasm", import.meta.url)),
]);
setPlatform({ getModule: (part) => modules[part]! });
