// The features that need the addon return the bytes that the command prints, and the addon cannot end its process.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";

import { Pack, buildSoulMap, scanWorkspace } from "promptc-sdk";

import { formatJson, loadAddon, runCommand, writeFiles } from "./support.js";

process.env.XDG_CACHE_HOME = writeFiles({});

test("check", () => {
  const files = { "prompts/main.md": "Hello.\n", "components/unused.md": "Unused.\n" };
  const findings = Pack.fromFiles(files).check();
  assert.equal(findings[0].code, "unused-component");
  assert.equal(formatJson(findings), runCommand(["check", "--pack", writeFiles(files), "--format=json"], { exitCode: 1 }));
});

test("diff against a revision, for every model and for one", () => {
  const directory = writeFiles({ "prompts/main.md": "Be brief.\n" });
  const commit = "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm first";
  execSync(commit, { cwd: directory });
  writeFileSync(join(directory, "prompts/main.md"), "Be thorough.\n");
  const oldPack = Pack.open(directory, { revision: "HEAD" });
  const newPack = Pack.open(directory);
  for (const model of [undefined, "gpt-5"]) {
    const argv = ["diff", "--pack", directory, ...(model ? ["--model", model] : [])];
    const diff = newPack.diff(oldPack, model);
    assert.ok(diff.hasDifferences());
    assert.equal(diff.toText(), runCommand(argv));
    assert.equal(formatJson(diff), runCommand([...argv, "--format=json"]));
    assert.equal(diff.toMarkdown(), runCommand([...argv, "--format=markdown"]));
    assert.equal(diff.toHtml(), runCommand([...argv, "--format=html"]));
    assert.ok(!newPack.diff(newPack, model).hasDifferences());
  }
  assert.throws(() => newPack.diff("HEAD"), { name: "TypeError", message: "`old` must be a Pack, not String" });
});

test("the workspace scan and the Soul Map", () => {
  const workspace = writeFiles({
    "AGENTS.md": "Use tabs.\n",
    "cart.py": "def compute_total(items):\n    return sum(items)\n",
    "main.py": "from cart import compute_total\n\ndef print_total():\n    print(compute_total([1]))\n",
  });
  const inputs = scanWorkspace(pathToFileURL(workspace), { soulMap: true });
  assert.equal(formatJson(inputs), runCommand(["context", workspace, "--soul-map"]));
  const soulMap = buildSoulMap(workspace, { tokens: 200, focus: "cart.py", query: "total" });
  assert.match(soulMap, /compute_total/);
  assert.equal(`${soulMap}\n`, runCommand(["map", workspace, "--tokens=200", "--focus=cart.py", "--query=total"]));
  const prompt = Pack.builtin().build("gpt-5", { workspace, soulMap: true });
  const argv = ["build", "--pack=builtin", "--model=gpt-5", "--workspace", workspace, "--soul-map"];
  assert.equal(String(prompt), runCommand(argv));
  assert.throws(() => buildSoulMap(workspace, { token: 200 }), { code: "usage", message: /unknown key `token`/ });
});

test("a prompt that read a file does not see a later edit of it", () => {
  const directory = writeFiles({ "cwd.txt": "/old", "context.json": '{"cwd": "/old"}', "AGENTS.md": "Work in /old." });
  const pack = Pack.builtin();
  const prompts = [
    pack.build("gpt-5", { setFile: `cwd=${join(directory, "cwd.txt")}` }),
    pack.build("gpt-5", { context: join(directory, "context.json") }),
    pack.build("gpt-5", { workspace: directory }),
  ];
  for (const name of ["cwd.txt", "context.json", "AGENTS.md"]) writeFileSync(join(directory, name), "{}");
  // More prompts than their pool holds.
  for (let index = 0; index < 100; index++) pack.build("gpt-5");
  for (const prompt of prompts) assert.match(prompt.system, /\/old/);
});

test("a panic is an error with the code internal", () => {
  assert.throws(loadAddon().triggerPanic, (thrown) => {
    const [diagnostic] = JSON.parse(thrown).diagnostics;
    return diagnostic.code === "internal" && diagnostic.message === "promptc panicked: triggerPanic was called";
  });
  assert.equal(Pack.builtin().build("gpt-5").model, "gpt-5");
});

test("each copy of the package keeps working after another has loaded the addon", () => {
  const files = { "prompts/main.md": "Hello." };
  const earlierPack = Pack.fromFiles(files);
  const commonJsPack = createRequire(import.meta.url)("promptc-sdk").Pack.fromFiles(files);
  for (const pack of [earlierPack, commonJsPack, Pack.fromFiles(files)]) {
    assert.equal(pack.build("gpt-5").system, "Hello.");
    assert.ok(!pack.diff(pack.withInputs({})).hasDifferences());
  }
});

test("nesting does not depend on the stack of the calling thread", async () => {
  const script = `
    const { Pack } = require("promptc-sdk");
    const pack = Pack.fromFiles({ "prompts/main.md": "{{ " + "1 + ".repeat(490) + "1 }}" });
    require("node:worker_threads").parentPort.postMessage([pack.build("gpt-5").system, pack.check()]);`;
  const path = join(writeFiles({ "worker.cjs": script }), "worker.cjs");
  const [result] = await once(new Worker(path, { resourceLimits: { stackSizeMb: 0.5 } }), "message");
  assert.deepEqual(result, ["491", []]);
});
