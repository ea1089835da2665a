// Builds `dist/`: the parts of the WebAssembly module, an entry point for each runtime, and the type declarations.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const TARGET = "wasm32-unknown-unknown";
/** Chromium instantiates a larger module only asynchronously, but recovery from a crash is synchronous. */
const MAX_MODULE_BYTES = 8_000_000;
const MODULE_NAMES = ["promptc-0.wasm", "promptc-1.wasm", "promptc-2.wasm"];
const STACK_BYTES = 4 << 20;

const packageDirectory = fileURLToPath(new URL(".", import.meta.url));
const targetDirectory = resolve(process.env.CARGO_TARGET_DIR ?? join(packageDirectory, "../../target"), "wasm");
const glueDirectory = join(targetDirectory, "glue");
process.chdir(packageDirectory);

function runCargo(command, ...options) {
  execFileSync("cargo", [command, "--quiet", "--target-dir", targetDirectory, ...options], { stdio: "inherit" });
}

function runPostlink(...argv) {
  runCargo("run", "--bin", "postlink", ...argv);
}

/** Returns the path of the linked module. */
function compileModule() {
  const flags = [
    "-Ctarget-feature=+simd128",
    `-Clink-arg=-zstack-size=${STACK_BYTES}`,
    // It lets postlink find the vocabulary.
    "-Clink-arg=--no-merge-data-segments",
    // LLVM inlines any function that has one caller, and an engine then compiles it even if it never runs. That bonus
    // is a constant, so these options multiply the costs by 50, and set thresholds on that scale.
    "-Cllvm-args=-inline-instr-cost=250 -inline-call-penalty=1250 -inline-threshold=2500 -inlinehint-threshold=7500",
  ];
  // The tarball must stay under 3 MB. postlink needs sections that `strip = true` would remove.
  const levels = { memchr: 2, "regex-automata": "z", fst: "z" };
  const settings = [
    'profile.release.opt-level="s"',
    ...Object.entries(levels).map(([name, it]) => `profile.release.package.${name}.opt-level=${JSON.stringify(it)}`),
    'profile.release.strip="debuginfo"',
    `target.${TARGET}.rustflags=${JSON.stringify(flags)}`,
  ];
  runCargo("build", "--lib", "--target", TARGET, "--release", ...settings.flatMap((setting) => ["--config", setting]));
  return join(targetDirectory, TARGET, "release", "promptc_js.wasm");
}

/** Profiles the module through `dist/node.js`, and writes its parts. */
function splitModule() {
  // The instrumented module is whole, so it never requests a later part.
  for (const name of MODULE_NAMES) copyFileSync(join(glueDirectory, "instrumented.wasm"), `dist/${name}`);
  execFileSync(process.execPath, ["profile/main.mjs", glueDirectory], { stdio: "inherit" });
  runPostlink("split", glueDirectory);
  for (const name of MODULE_NAMES) {
    const bytes = readFileSync(join(glueDirectory, name));
    // The constructor throws if the module is invalid.
    void new WebAssembly.Module(bytes);
    if (bytes.length > MAX_MODULE_BYTES) {
      throw new Error(`${name} has ${bytes.length} bytes; the limit is ${MAX_MODULE_BYTES}`);
    }
    writeFileSync(`dist/${name}`, bytes);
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

function bundleEntry(entry, outfile) {
  const commonJs = {
    format: "cjs",
    define: { "import.meta.url": "moduleUrl" },
    banner: { js: '"use strict";\nconst moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
  };
  return build({
    entryPoints: [`lib/${entry}.ts`],
    outfile: `dist/${outfile}`,
    bundle: true,
    platform: "node",
    target: "es2022",
    external: ["ai", "*.wasm"],
    plugins: [nativePlugin],
    ...(outfile.endsWith(".cjs") ? commonJs : { format: "esm" }),
  });
}

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
runPostlink("bind", compileModule(), glueDirectory);
await Promise.all([
  bundleEntry("node", "node.js"),
  bundleEntry("node", "node.cjs"),
  bundleEntry("browser", "browser.js"),
  bundleEntry("workerd", "workerd.js"),
  bundleEntry("ai-sdk/index", "ai-sdk.js"),
  bundleEntry("ai-sdk/index", "ai-sdk.cjs"),
]);
splitModule();
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
// Both module systems can import declarations that are CommonJS.
writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
copyFileSync("../../LICENSE", "dist/LICENSE");
