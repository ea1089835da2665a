// Input values reach a template unchanged, from `build` and from `withInputs`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Pack } from "promptc-sdk";

const pack = Pack.fromFiles({
  "promptc.toml": "inputs.data.default = []\ninputs.name.default = 'unset'\npresets.named.name = 'preset'",
  "prompts/main.md": "{{ model.id }} {{ name }} {{ data | tojson }}",
  "prompts/title.md": "Title {{ name }}",
});

test("a value has the form that JSON.stringify gives it, and a Map is an object", () => {
  const data = [{ b: [2, "\u{1F534}"], a: null, omitted: undefined }, new Date(0), Object.create({ inherited: 1 })];
  const expected = `m unset ${JSON.stringify([...data, { key: 1 }])}`;
  const inputs = { data: [...data, new Map([["key", 1]])] };
  assert.equal(pack.build("m", { inputs }).system, expected);
  assert.equal(pack.withInputs(inputs).build("m").system, expected);
});

test("withInputs copies its values into a new pack", () => {
  const data = [1];
  const derivedPack = pack.withInputs({ data }).withInputs(new Map([["name", "a"]]));
  data.push(2);
  assert.equal(derivedPack.build("m").system, "m a [1]");
  assert.equal(pack.build("m").system, "m unset []");
  // Evicts the packs, so that they are created again.
  for (let index = 0; index < 100; index++) Pack.fromFiles({ "prompts/main.md": "Other." });
  assert.equal(derivedPack.build("m").system, "m a [1]");
});

test("each option of a build overrides withInputs", () => {
  const derivedPack = pack.withInputs({ name: "constant" });
  assert.equal(derivedPack.build("m", { preset: "named" }).system, "m preset []");
  assert.equal(derivedPack.build("m", { inputs: { name: "input" } }).system, "m input []");
  assert.equal(derivedPack.build("m", { inputs: { name: undefined } }).system, "m constant []");
});

test("withInputs validates at once, and keeps onNote", () => {
  assert.throws(() => pack.withInputs({ data: 1 }), { code: "invalid-input" });
  assert.throws(() => pack.withInputs({ dta: [] }), { message: /unknown input `dta`/ });
  const notes = [];
  const notedPack = Pack.builtin({ onNote: (note) => notes.push(note) });
  notedPack.withInputs({ cwd: "/srv" }).build("unlisted-model");
  assert.match(notes.join(), /the model `unlisted-model` is unknown/);
});

test("an evicted prompt is built again with its own options", () => {
  const builds = [
    { model: "m", options: { inputs: { name: "a" } }, expected: "m a []" },
    { model: "n", options: { prompt: "title", inputs: { name: "a" } }, expected: "Title a" },
    { model: "n", options: { inputs: new Map([["name", "b"]]) }, expected: "n b []" },
    { model: "n", options: { set: "name=c" }, expected: "n c []" },
    { model: "n", expected: "n unset []" },
  ];
  const prompts = builds.map(({ model, options }) => pack.build(model, options));
  for (let index = 0; index < 100; index++) pack.build("p", { inputs: { name: String(index) } });
  assert.deepEqual(
    prompts.map((prompt) => prompt.system),
    builds.map(({ expected }) => expected),
  );
});
