// Damaged packs reach many error paths, which must agree with the command's.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

import { Pack, PromptcError } from "promptc-sdk";

import { SUPPORT_BOT, formatJson, runCommand, writeFiles } from "./support.js";

const MUTATION_COUNT = 200;
const FRAGMENTS = [
  ..."{ } [ ] \" ' : , - # = . é \\ \n \t 0 -1.5 {{ }} {% %} {# --- &a *a |".split(" "),
  "{{ 7 // 2 ** 3 }}",
  "{{ model.name[1:] | upper | replace('P', 'é') }}",
  "{% for a, b in {'k': [1, none]} | items %}{{ a ~ b }}{% else %}-{% endfor %}",
  "{% set x %} y {% endset %}{{ x | trim | center(9) }}",
  "{% macro m(a=1) %}{{ a }}{% endmacro %}{{ m(a=2.5) }}",
  "{% include 'role.md' %}",
];

function createGenerator(seed) {
  return (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
}

function buildInPackage(files) {
  try {
    const pack = Pack.fromFiles(files, { onNote() {} });
    return formatJson(pack.build("gpt-4.1", { inputs: { customer: "Noor", signed_in: true } }));
  } catch (error) {
    assert.ok(error instanceof PromptcError && error.code !== "internal", error);
    return error.diagnostics[0];
  }
}

test("a damaged pack gives the command's prompt or error", () => {
  const bundle = JSON.parse(runCommand(["bundle", "--pack", SUPPORT_BOT]));
  const paths = Object.keys(bundle);
  const getRandom = createGenerator(1);
  const flags = ["--model=gpt-4.1", "--set=customer=Noor", "--set=signed_in", "--format=json"];
  let errorCount = 0;
  for (let index = 0; index < MUTATION_COUNT; index++) {
    const path = paths[getRandom(paths.length)];
    const start = getRandom(bundle[path].length);
    const text =
      bundle[path].slice(0, start) + FRAGMENTS[getRandom(FRAGMENTS.length)] + bundle[path].slice(start + getRandom(3));
    const files = { ...bundle, [path]: text };
    const expected = spawnSync(process.env.PROMPTC, ["build", ...flags], { cwd: writeFiles(files), encoding: "utf8" });
    const actual = buildInPackage(files);
    if (typeof actual === "string") {
      assert.equal(actual, expected.stdout, text);
    } else {
      errorCount++;
      for (const part of [actual.message, actual.file && `${actual.file}:${actual.line}:`]) {
        assert.ok(expected.stderr.includes(part ?? ""), `${part}\n${expected.stderr}`);
      }
    }
  }
  assert.ok(errorCount > MUTATION_COUNT / 10 && errorCount < MUTATION_COUNT * 0.9, `${errorCount} errors`);
});
