// Loading packs, and the memory that builds use.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { Pack } from "promptc-sdk";

import { HAS_ADDON, formatJson, runCommand, writeFiles } from "./support.js";

test("open follows extends and symbolic links, and decodes files as the command does", () => {
  const directory = writeFiles({
    "base/variants/generic.yaml": "components: [ROLE, RULES]",
    "base/components/role.md": Buffer.from("\ufeffCafé\r\nopen", "utf16le"),
    "base/shared.md": "Be brief.",
    "top/promptc.toml": "extends = '../base'",
    "top/components/rules.md": "\ufeff{{ inherited }}\r\nBe kind.",
  });
  symlinkSync("../shared.md", join(directory, "base/components/rules.md"));
  const expected = runCommand(["build", "--pack", join(directory, "top"), "--model=gpt-5", "--format=json"]);
  for (const location of [join(directory, "top"), pathToFileURL(join(directory, "top"))]) {
    assert.equal(formatJson(Pack.open(location).build("gpt-5")), expected);
  }
});

test("open refuses a symbolic link that leaves the pack, and a file above the size limit", () => {
  const directory = writeFiles({
    "secret.md": "Secret",
    "pack/prompts/title.md": "",
    "large/prompts/main.md": "a".repeat(5 << 20),
  });
  symlinkSync("../../secret.md", join(directory, "pack/prompts/main.md"));
  assert.throws(() => Pack.open(join(directory, "pack")), {
    code: "io",
    message: /the symbolic link `prompts\/main.md` does not/,
  });
  assert.throws(() => Pack.open(join(directory, "large")).build("gpt-5"), { code: "limit-exceeded" });
  assert.throws(() => Pack.open(join(directory, "absent")), { code: "io", message: /absent/ });
});

test("a pack and its prompt stay a snapshot after they are evicted", () => {
  const directory = writeFiles({ "prompts/main.md": "Work in {{ cwd }}." });
  const inputs = { cwd: "/srv" };
  const pack = Pack.open(directory);
  const prompt = pack.build("gpt-5", { inputs });
  inputs.cwd = "/tmp";
  writeFileSync(join(directory, "prompts/main.md"), "Edited.");
  for (let index = 0; index < 100; index++) assert.equal(Pack.open(directory).build("gpt-5").system, "Edited.");
  assert.deepEqual([prompt.system, pack.build("gpt-5", { inputs }).system], ["Work in /srv.", "Work in /tmp."]);
});

test("each key of the JSON format is a property", () => {
  const prompt = Pack.builtin().build("deployment-1", { routeAs: "claude-sonnet-4-5", nativeTools: true });
  assert.deepEqual([prompt.model, prompt.family], ["deployment-1", "claude"]);
  for (const [key, value] of Object.entries(prompt.toJSON())) {
    assert.deepEqual(prompt[{ request: "options", native_tools: "nativeTools" }[key] ?? key], value, key);
  }
});

test("a synchronous loop does not keep the prompts that it builds", () => {
  // The prompts have 200 MB of text in total.
  const script = `
    const { Pack } = require("promptc-sdk");
    const pack = Pack.fromFiles({ "prompts/main.md": "Work in {{ cwd }}. ${"Be brief. ".repeat(2000)}" });
    for (const count of [1000, 10_000]) {
      for (let index = 0; index < count; index++) {
        const prompt = pack.build("gpt-5", { inputs: { cwd: "/srv/" + count + index } });
        if (index % 50 > 0) continue;
        prompt.request({ message: prompt.hash });
        Array.from(prompt.parseStream(["Reply " + index]));
        try { pack.build("gpt-5", { inputs: { ["unknown_" + index]: 1 } }); } catch {}
      }
      gc(); gc();
      // "external" includes the WebAssembly memory. The resident size would also include its compiled code.
      const { rss, heapUsed, external } = process.memoryUsage();
      console.log(${HAS_ADDON ? "rss" : "heapUsed + external"});
    }`;
  const output = execFileSync(process.execPath, ["--expose-gc", "--input-type=commonjs", "-e", script], {
    encoding: "utf8",
  });
  const [initialBytes, finalBytes] = output.split("\n").map(Number);
  // Node frees the small wrapper of each of the addon's objects only after the loop.
  const maxGrowthBytes = HAS_ADDON ? 20_000_000 : 2_000_000;
  assert.ok(initialBytes > 8_000_000 && finalBytes - initialBytes < maxGrowthBytes, output);
});
