// Builds `dist/`: this platform's addon, the WebAssembly module, an entry point for each runtime, and the declarations.
//
// Usage: node build.mjs [--profile CARGO_PROFILE] [--only addon|wasm]
// With `--only`, the other files in `dist/` are kept, such as the addons of other platforms.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { build } from "esbuild";

const WASM_TARGET = "wasm32-unknown-unknown";
/** Chromium instantiates a larger module only asynchronously, but recovery from a crash is synchronous. */
const MAX_MODULE_BYTES = 8_000_000;
const WASM_STACK_BYTES = 4 << 20;
const LIBRARY_NAMES = { darwin: "libpromptc_node.dylib", win32: "promptc_node.dll" };

const { profile, only } = parseArgs({
  options: { profile: { type: "string", default: "dist" }, only: { type: "string" } },
}).values;
if (![undefined, "addon", "wasm"].includes(only)) throw new Error(`--only takes addon or wasm, not ${only}`);

const packageDirectory = fileURLToPath(new URL(".", import.meta.url));
const targetDirectory = resolve(process.env.CARGO_TARGET_DIR ?? join(packageDirectory, "../../target"));
const profileDirectory = profile === "dev" ? "debug" : profile;
const glueDirectory = join(targetDirectory, WASM_TARGET, profileDirectory, "glue");
process.chdir(packageDirectory);

function runCargo(command, ...options) {
  execFileSync("cargo", [command, "--quiet", "--target-dir", targetDirectory, ...options], { stdio: "inherit" });
}

function buildAddon() {
  runCargo("build", "--package", "promptc-node", "--profile", profile);
  const library = join(targetDirectory, profileDirectory, LIBRARY_NAMES[process.platform] ?? "libpromptc_node.so");
  copyFileSync(library, `dist/promptc-${process.platform}-${process.arch}.node`);
}

function buildWasmModule() {
  const cargoOptions = ["--lib", "--target", WASM_TARGET, "--profile", profile];
  // Browsers download the module, so it is optimized for size.
  cargoOptions.push("--config", 'profile.dist.opt-level="s"');
  // `strip = true` would remove the section that tells wasm-bindgen which features the module uses.
  cargoOptions.push("--config", 'profile.dist.strip="debuginfo"');
  runCargo("rustc", ...cargoOptions, "--", `-Clink-arg=-zstack-size=${WASM_STACK_BYTES}`);
  const linkedModule = join(targetDirectory, WASM_TARGET, profileDirectory, "promptc_js.wasm");
  runCargo("run", "--bin", "bindgen", linkedModule, glueDirectory);
  copyFileSync(join(glueDirectory, "promptc_bg.wasm"), "dist/promptc.wasm");
  const { size } = statSync("dist/promptc.wasm");
  if (profile !== "dev" && size > MAX_MODULE_BYTES) {
    throw new Error(`promptc.wasm has ${size} bytes; the limit is ${MAX_MODULE_BYTES}`);
  }
}

/**
 * Implements `lib/native.d.ts`. The glue keeps its instance in a closure, so each instance gets its own copy. The
 * parameter hides `FinalizationRegistry`, whose callbacks would run on an instance that has crashed.
 */
const nativePlugin = {
  name: "native",
  setup(bundler) {
    bundler.onResolve({ filter: /\/native\.js$/ }, () => ({ path: "native", namespace: "glue" }));
    bundler.onLoad({ filter: /./, namespace: "glue" }, () => {
      const source = readFileSync(join(glueDirectory, "promptc_bg.js"), "utf8");
      const names = source.match(/(?<=^export (class|function) )\w+/gm);
      const body = `${source.replaceAll(/^export /gm, "")}; return { ${names} };`;
      return { contents: `export function createGlue(FinalizationRegistry) { ${body} }` };
    });
  },
};

function bundleEntry(entry, outputName) {
  return build({
    entryPoints: [`lib/${entry}.ts`],
    outfile: `dist/${outputName}`,
    bundle: true,
    format: outputName.endsWith(".cjs") ? "cjs" : "esm",
    platform: "node",
    target: "es2022",
    external: ["ai", "*.wasm"],
    plugins: [nativePlugin],
    // `lib/node.ts` handles it.
    logOverride: { "empty-import-meta": "silent" },
  });
}

async function buildTypeScript() {
  await Promise.all([
    bundleEntry("node", "node.js"),
    bundleEntry("node", "node.cjs"),
    bundleEntry("browser", "browser.js"),
    bundleEntry("workerd", "workerd.js"),
    bundleEntry("ai-sdk/index", "ai-sdk.js"),
    bundleEntry("ai-sdk/index", "ai-sdk.cjs"),
  ]);
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
  // Both module systems can import declarations that are CommonJS.
  writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
}

if (only === undefined) rmSync("dist", { recursive: true, force: true });
mkdirSync("dist", { recursive: true });
if (only !== "wasm") buildAddon();
if (only !== "addon") {
  buildWasmModule();
  await buildTypeScript();
  copyFileSync("../../LICENSE", "dist/LICENSE");
}
