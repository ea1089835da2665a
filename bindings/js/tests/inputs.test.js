// A pack sends only the arguments that differ from those of its last build.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Pack } from "promptc-sdk";

const FILES = {
  "promptc.toml": "inputs.data.default = []\ninputs.name.default = 'unset'",
  "prompts/main.md": "{{ model.id }} {{ name }} {{ data | tojson }}",
  "prompts/title.md": "Title {{ name }}",
};

test("each build sees the current value of an input that is edited in place", () => {
  const pack = Pack.fromFiles(FILES);
  const data = [{ a: 1, b: [2, "c"] }];
  const edits = [
    () => {},
    () => (data[0].a = "1"),
    () => data[0].b.push(null),
    () => data[0].b.pop(),
    () => (data[0] = { b: data[0].b, a: "1" }),
    () => (data[0].d = {}),
    () => (data[0].d = []),
    () => (data[0].d = [[], []]),
    () => (data[0].d = [[[]]]),
    () => (data[0].d = undefined),
    () => delete data[0].b,
    () => Object.defineProperty(data[0], "toJSON", { value: () => ({ a: "converted" }) }),
    () => (data[0] = new Date(0)),
    () => data[0].setTime(1),
    () => (data[0] = {}),
    () => (data[0] = Object.assign(Object.create({ inherited: 1 }), { own: 2 })),
    () => (data[0] = { own: 2, inherited: 1 }),
    () => (data[0] = Object.assign(Object.create({ inherited: 1 }), { own: 2 })),
    () => (data.length = 0),
  ];
  for (const edit of edits) {
    edit();
    const expected = `m unset ${JSON.stringify(data)}`;
    for (const build of ["first", "repeated"]) {
      assert.equal(pack.build("m", { inputs: { data } }).system, expected, `${build} build after ${edit}`);
    }
  }
});

test("text is passed whole at every length", () => {
  const pack = Pack.fromFiles(FILES);
  for (let length = 0; length < 1100; length++) {
    const name = `${"a".repeat(length)}\u{1F534}`;
    assert.equal(pack.build("m", { inputs: { name } }).system, `m ${name} []`);
  }
});

test("an empty object does not hide a later value of another type", () => {
  const pack = Pack.fromFiles(FILES);
  const build = (item) => pack.build("m", { inputs: { data: [item] } }).system;
  assert.deepEqual([{}, new Map([["a", 1]]), {}].map(build), ["m unset [{}]", 'm unset [{"a":1}]', "m unset [{}]"]);
  assert.throws(() => build(new Set()), TypeError);
});

test("a build keeps no option or input of an earlier one, even after an error", () => {
  const pack = Pack.fromFiles(FILES);
  const builds = [
    ["m", { inputs: { name: "a" } }, "m a []"],
    ["n", { inputs: { name: "a" } }, "n a []"],
    ["n", { prompt: "title", inputs: { name: "a" } }, "Title a"],
    ["n", { inputs: { name: undefined } }, "n unset []"],
    ["n", { inputs: new Map([["name", "b"]]) }, "n b []"],
    ["n", { set: "name=c" }, "n c []"],
    ["n", undefined, "n unset []"],
  ];
  const prompts = builds.map(([model, options]) => {
    assert.throws(() => pack.build(model, { ...options, unknown: 1 }), { code: "usage" });
    assert.throws(() => pack.build("o", { inputs: { name: "z", data: 1 } }), { code: "invalid-input" });
    return pack.build(model, options);
  });
  // Evicts the prompts, so that they are built again.
  for (let index = 0; index < 100; index++) pack.build("p", { inputs: { name: String(index) } });
  assert.deepEqual(
    prompts.map((prompt) => prompt.system),
    builds.map(([, , expected]) => expected),
  );
});
