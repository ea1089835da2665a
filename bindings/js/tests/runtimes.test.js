// In each runtime, the package returns the bytes that the command prints, and survives a stack overflow.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";

import { buildSync } from "esbuild";

import { CONVERSATION, runScenario } from "./scenario.js";
import { MODULE_FILES, SUPPORT_BOT, formatJson, runCommand, startServer, writeFiles } from "./support.js";

const require = createRequire(import.meta.url);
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

function checkResult({ builds, hasRestarted, system, reply }) {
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
  assert.ok(hasRestarted);
}

/** Bundles `code`, which can use `promptc`, `runScenario` and `input`, as a bundler for `conditions` does. */
function bundleScenario(code, conditions) {
  const imports = 'import * as promptc from "promptc-sdk"; import { runScenario } from "./scenario.js";';
  const stdin = { contents: `${imports} const input = ${JSON.stringify(INPUT)}; ${code}`, resolveDir: process.cwd() };
  return buildSync({ stdin, conditions, bundle: true, format: "esm", external: ["*.wasm"], write: false })
    .outputFiles[0].text;
}

test("the tarball is small, has no install script and is installed outside the checkout", () => {
  const { version, scripts, dependencies } = require("promptc-sdk/package.json");
  assert.ok(statSync(process.env.PROMPTC_TARBALL).size <= 3_000_000);
  assert.deepEqual([Object.keys(scripts), dependencies], [["build"], undefined]);
  assert.ok(!require.resolve("promptc-sdk").startsWith(process.env.PROMPTC_CHECKOUT));
  assert.equal(runCommand(["--version"]), `promptc ${version}\n`);
});

test("Node, as an ES module", async () => checkResult(await runScenario(await import("promptc-sdk"), INPUT)));

test("Node, as CommonJS", async () => {
  assert.match(require.resolve("promptc-sdk"), /\.cjs$/);
  checkResult(await runScenario(require("promptc-sdk"), INPUT));
});

test("Chromium", { timeout: 120_000 }, async (context) => {
  const script = bundleScenario(
    `const result = await runScenario(promptc, input).catch((error) => ({ error: error.stack }));
    await fetch("/result", { method: "POST", body: JSON.stringify(result) });`,
    ["browser"],
  );
  const files = {
    "/": ["text/html", '<script type="module" src="main.js"></script>'],
    "/main.js": ["text/javascript", script],
  };
  for (const [name, bytes] of Object.entries(MODULE_FILES)) files[`/${name}`] = ["application/wasm", bytes];
  const { promise, resolve, reject } = Promise.withResolvers();
  const url = await startServer(context, (request, response) => {
    if (request.url === "/result") resolve(json(request));
    else
      response.writeHead(200, { "Content-Type": files[request.url]?.[0] ?? "text/plain" }).end(files[request.url]?.[1]);
  });
  const flags =
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync no-proxy-server";
  const argv = [
    ...flags.split(" "),
    `user-data-dir=${writeFiles({})}`,
    ...(process.getuid?.() === 0 ? ["no-sandbox"] : []),
  ];
  const browser = spawn("chromium", [...argv.map((flag) => `--${flag}`), url], { stdio: "ignore" }).on("error", reject);
  context.after(() => browser.kill() && once(browser, "exit"));
  const result = await promise;
  assert.ifError(result.error);
  checkResult(result);
});

test("workerd", { timeout: 120_000 }, async () => {
  const modules = Object.keys(MODULE_FILES).map((name) => `(name = "${name}", wasm = embed "${name}")`);
  const directory = writeFiles({
    ...MODULE_FILES,
    "main.js": bundleScenario(
      "export default { test: async () => console.log(`RESULT ${JSON.stringify(await runScenario(promptc, input))}`) };",
      ["workerd", "worker", "browser"],
    ),
    "config.capnp": `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (services = [(name = "main", worker = (
        modules = [(name = "main.js", esModule = embed "main.js"), ${modules}],
        compatibilityDate = "2026-01-01"))]);`,
  });
  const options = { cwd: directory, maxBuffer: 64 << 20 };
  const { stdout } = await promisify(execFile)(require("workerd").default, ["test", "config.capnp"], options);
  checkResult(JSON.parse(stdout.match(/^RESULT (.*)$/m)[1]));
});
