// In each runtime and through each bundler, the package returns the bytes that the command prints, and survives a
// stack overflow.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";

import { buildSync } from "esbuild";
import * as vite from "vite";

import { CONVERSATION, runScenario } from "./scenario.js";
import { ADDON_PATH, SUPPORT_BOT, WASM_PATH, formatJson, runCommand, writeFiles } from "./support.js";

const require = createRequire(import.meta.url);
const runProgram = promisify(execFile);
const MAX_OUTPUT_BYTES = 64 << 20;
const INPUT = {
  bundle: JSON.parse(runCommand(["bundle", "--pack", SUPPORT_BOT])),
  variants: JSON.parse(runCommand(["list", "variants", "--pack=builtin", "--format=json"])).map(({ id }) => id),
};
const EXPECTED_BUILDS = INPUT.variants.flatMap((variant) =>
  [false, true].map((isNative) => {
    const argv = [
      "build",
      "--pack=builtin",
      "--variant",
      variant,
      "--set=cwd=/srv/café",
      `--set=native_tools=${isNative}`,
    ];
    const requestFlags = ["--format=request", "--conversation=-", "--stream", "--temperature=0.7"];
    const body = runCommand([...argv, ...requestFlags], { input: JSON.stringify(CONVERSATION) });
    return { text: runCommand(argv), json: runCommand([...argv, "--format=json"]), body };
  }),
);

function checkResult({ builds, hasRestarted, system, reply }, { isWasm }) {
  assert.deepEqual(
    builds.map((build) => ({ text: build.text, json: formatJson(build.json), body: formatJson(build.body) })),
    EXPECTED_BUILDS,
  );
  const flags = ["--pack", SUPPORT_BOT, "--model=gpt-4.1", "--set=customer=Noor", "--set=signed_in"];
  assert.equal(`${system}\n`, runCommand(["build", ...flags, "--format=system"]));
  assert.equal(
    formatJson(reply),
    runCommand(["parse", ...flags], { input: "<find_order><number>7</number></find_order>" }),
  );
  assert.equal(hasRestarted, isWasm);
}

/** Returns a module that runs `code`, which can call `run` for the result of the scenario. */
function createEntry(code) {
  return `import * as promptc from "promptc-sdk";
    import { runScenario } from "../scenario.js";
    const run = () => runScenario(promptc, ${JSON.stringify(INPUT)});
    ${code}`;
}

const NODE_ENTRY = createEntry("run().then((result) => console.log(JSON.stringify(result)));");
const BROWSER_FILES = {
  "index.html": '<script type="module" src="/entry.js"></script>',
  "entry.js": createEntry(`const result = await run().catch((error) => ({ error: error.stack }));
    await fetch("/result", { method: "POST", body: JSON.stringify(result) });`),
};

function copyFile(path, directory) {
  copyFileSync(path, join(directory, basename(path)));
}

async function runInNode(path) {
  const { stdout } = await runProgram(process.execPath, [path], { maxBuffer: MAX_OUTPUT_BYTES });
  return JSON.parse(stdout);
}

/** Opens the page of the Vite server that `startServer` returns, and returns the result that the page posts. */
async function runInChromium(context, root, startServer) {
  const { promise, resolve, reject } = Promise.withResolvers();
  function receiveResult(server) {
    server.middlewares.use("/result", (request) => resolve(json(request)));
  }
  const address = { host: "127.0.0.1", port: 0 };
  const plugins = [{ name: "result", configureServer: receiveResult, configurePreviewServer: receiveResult }];
  const server = await startServer({ root, plugins, logLevel: "error", server: address, preview: address });
  context.after(() => server.close());
  const flags = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    // An unoptimized module exceeds the limit, which `build.mjs` checks for an optimized one.
    "--enable-features=WebAssemblyUnlimitedSyncCompilation",
    `--user-data-dir=${writeFiles({})}`,
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ];
  const browser = spawn("chromium", [...flags, server.resolvedUrls.local[0]], { stdio: "ignore" }).on("error", reject);
  context.after(() => browser.kill() && once(browser, "exit"));
  const result = await promise;
  assert.ifError(result.error);
  return result;
}

test("the tarball has no install script and is installed outside the checkout", () => {
  const { version, scripts, dependencies } = require("promptc-sdk/package.json");
  assert.deepEqual([Object.keys(scripts), dependencies], [["build"], undefined]);
  assert.ok(!require.resolve("promptc-sdk").startsWith(process.env.PROMPTC_CHECKOUT));
  assert.equal(runCommand(["--version"]), `promptc ${version}\n`);
});

test("Node, as an ES module and as CommonJS in one process", async () => {
  assert.match(require.resolve("promptc-sdk"), /\.cjs$/);
  for (const promptc of [await import("promptc-sdk"), require("promptc-sdk")]) {
    checkResult(await runScenario(promptc, INPUT), { isWasm: false });
  }
});

for (const [format, outputName] of Object.entries({ esm: "main.mjs", cjs: "main.cjs" })) {
  test(`esbuild for Node, as ${format}: with no file, with the module, and with the addon`, async () => {
    const directory = writeFiles({ "entry.js": NODE_ENTRY });
    const outfile = join(directory, outputName);
    const entryPoints = [join(directory, "entry.js")];
    assert.deepEqual(buildSync({ entryPoints, outfile, format, bundle: true, platform: "node" }).warnings, []);
    await assert.rejects(runInNode(outfile), /PromptcError: cannot load promptc: .* mark `promptc-sdk` as external/);
    copyFile(WASM_PATH, directory);
    checkResult(await runInNode(outfile), { isWasm: true });
    copyFile(ADDON_PATH, directory);
    checkResult(await runInNode(outfile), { isWasm: false });
  });
}

test("Vite for Node", async () => {
  const root = writeFiles({ "entry.js": NODE_ENTRY });
  await vite.build({ root, logLevel: "error", build: { ssr: "entry.js" } });
  checkResult(await runInNode(join(root, "dist/entry.js")), { isWasm: false });
});

test("Vite's build, in Chromium", { timeout: 180_000 }, async (context) => {
  const root = writeFiles(BROWSER_FILES);
  await vite.build({ root, logLevel: "error" });
  checkResult(await runInChromium(context, root, vite.preview), { isWasm: true });
});

test("Vite's development server, in Chromium", { timeout: 180_000 }, async (context) => {
  const startServer = async (config) => (await vite.createServer(config)).listen();
  checkResult(await runInChromium(context, writeFiles(BROWSER_FILES), startServer), { isWasm: true });
});

test("esbuild for workerd", { timeout: 180_000 }, async () => {
  const directory = writeFiles({
    "promptc.wasm": readFileSync(WASM_PATH),
    "entry.js": createEntry("export default { test: async () => console.log(`RESULT ${JSON.stringify(await run())}`) };"),
    "config.capnp": `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (services = [(name = "main", worker = (
        modules = [(name = "main.js", esModule = embed "main.js"), (name = "promptc.wasm", wasm = embed "promptc.wasm")],
        compatibilityDate = "2026-01-01"))]);`,
  });
  buildSync({
    entryPoints: [join(directory, "entry.js")],
    outfile: join(directory, "main.js"),
    conditions: ["workerd", "worker", "browser"],
    bundle: true,
    format: "esm",
    external: ["*.wasm"],
  });
  const options = { cwd: directory, maxBuffer: MAX_OUTPUT_BYTES };
  const { stdout } = await runProgram(require("workerd").default, ["test", "config.capnp"], options);
  checkResult(JSON.parse(stdout.match(/^RESULT (.*)$/m)[1]), { isWasm: true });
});
