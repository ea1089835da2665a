// Each failure is an ordinary exception that leaves the module usable, and each note is reported.

import assert from "node:assert/strict";
import { afterEach, test } from "node:test";

import { Pack, PromptcError, buildSoulMap, scanWorkspace } from "promptc-sdk";

import { HAS_ADDON, createChatEvents } from "./support.js";

// The package does not export its WebAssembly instance, whose function `triggerPanic` a test needs.
let instance;
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(target, argv) {
    instance = new target(...argv);
    return instance;
  },
});

const pack = Pack.fromFiles({ "prompts/main.md": "Work in {{ cwd }}." });
afterEach(() => assert.equal(pack.build("gpt-5", { inputs: { cwd: "/srv" } }).system, "Work in /srv."));

function catchError(operation) {
  try {
    operation();
  } catch (error) {
    return error;
  }
  return assert.fail("no error was thrown");
}

test("a broken pack reports each diagnostic", () => {
  const files = { "variants/generic.yaml": "description: Any\ntols: []", "tools/search.yaml": "wen: web" };
  const error = catchError(() => Pack.fromFiles(files));
  assert.ok(error instanceof PromptcError && error instanceof Error);
  assert.deepEqual([error.code, error.file, error.line], ["invalid-file", "variants/generic.yaml", 2]);
  assert.deepEqual(
    error.diagnostics.map(({ file }) => file),
    Object.keys(files),
  );
});

test("a message names an option as the caller spells it", () => {
  const prompt = pack.build("gpt-5");
  const cases = [
    [() => pack.build(), "pass `model` or `variant`"],
    [() => pack.build(5), "invalid `model`: invalid type: integer `5`, expected a string"],
    [() => pack.build("gpt-5", { inputs: [] }), "invalid `inputs`: invalid type: sequence, expected a map"],
    [() => pack.build("gpt-5", { routeAs: 5 }), "invalid `routeAs`: invalid type: integer `5`, expected a string"],
    [() => prompt.request({ maxTokens: "5" }), 'invalid `maxTokens`: invalid type: string "5", expected a nonzero u32'],
    [() => prompt.request({ conversation: "/etc/passwd" }), "`conversation` must be a list of messages, not a string"],
    [
      () => prompt.request({ conversation: [], messages: [{}] }),
      "`conversation` and `messages` cannot be used together",
    ],
  ];
  for (const [operation, expected] of cases) assert.equal(catchError(operation).diagnostics[0].message, expected);
  assert.equal(catchError(() => prompt.request({ maxToken: 5 })).help.split("?")[0], "did you mean `maxTokens`");
});

test("a value of a wrong type is a TypeError", () => {
  const cycle = [];
  cycle.push(cycle);
  const values = [Number.NaN, 1n, () => {}, Symbol(), new Set(["a"]), Promise.resolve("a"), cycle];
  const operations = [
    ...values.map((cwd) => () => pack.build("gpt-5", { inputs: { cwd } })),
    () => new Pack("prompts"),
    () => Pack.open(5),
    () => Pack.fromFiles(["prompts/main.md"]),
    () => Pack.fromFiles({ "prompts/main.md": Buffer.from("Hello") }),
    () => pack.build("gpt-5", "main"),
    () => pack.withInputs(["cwd"]),
    () => pack.build("gpt-5").parse(Promise.resolve({})),
    () => pack.build("gpt-5").parse(new Response("{}")),
    () => pack.build("gpt-5").parseStream(5),
  ];
  for (const operation of operations) assert.throws(operation, TypeError, String(operation));
});

test("half of a surrogate pair becomes U+FFFD", () => {
  assert.equal(pack.build("gpt-5", { inputs: { cwd: "\u{1F534}".slice(0, 1) } }).system, "Work in \ufffd.");
});

test("unbounded recursion in a template or in a value is refused as by the command", () => {
  const recursive = Pack.fromFiles({ "prompts/main.md": "{% macro loop() %}{{ loop() }}{% endmacro %}{{ loop() }}" });
  assert.equal(catchError(() => recursive.build("gpt-5")).code, "template-error");
  const cwd = JSON.parse("[".repeat(200) + "]".repeat(200));
  assert.match(catchError(() => pack.build("gpt-5", { inputs: { cwd } })).message, /recursion limit exceeded/);
});

test("after a panic, earlier prompts and streams continue in a new instance", { skip: HAS_ADDON }, () => {
  const prompt = pack.build("gpt-4.1", { inputs: { cwd: "/home" } });
  const stream = prompt.parseStream(createChatEvents("Hi"));
  assert.deepEqual(stream.next().value, { type: "text", text: "H" });

  // The glue decodes each result within the call, so this panics in the middle of an operation.
  const crashedInstance = instance;
  const { decode } = TextDecoder.prototype;
  TextDecoder.prototype.decode = () => {
    TextDecoder.prototype.decode = decode;
    instance.exports.triggerPanic();
  };
  const error = catchError(() => prompt.toJSON());
  assert.equal(error.code, "internal");
  assert.match(error.message, /^promptc crashed and was restarted: Error: panicked at .*\ntriggerPanic was called$/);

  assert.equal(Array.from(stream).at(-1).result.text, "Hi");
  assert.equal(prompt.system, "Work in /home.");
  assert.notEqual(instance, crashedInstance);
});

test("without the addon, each feature that needs it says so", { skip: HAS_ADDON }, () => {
  const operations = {
    check: () => pack.check(),
    diff: () => pack.diff(pack),
    scanWorkspace,
    buildSoulMap,
    revision: () => Pack.open(".", { revision: "HEAD" }),
    workspace: () => pack.build("gpt-5", { workspace: true }),
  };
  for (const [name, operation] of Object.entries(operations)) {
    const message = new RegExp(`^\`${name}\` needs the native addon, but promptc runs as WebAssembly: .*disabled`);
    assert.throws(operation, { code: "usage", message });
  }
});

test("notes go to onNote, or else once to console.warn", (context) => {
  const expected = "the request lacks the user's turn: give `message` or `conversation`, or append one";
  const notes = [];
  const warn = context.mock.method(console, "warn", () => {});
  for (const options of [{ onNote: (note) => notes.push(note) }, undefined]) {
    const prompt = Pack.fromFiles({ "prompts/main.md": "Hello." }, options).build("gpt-5");
    prompt.request();
    prompt.request();
  }
  assert.deepEqual(notes, [expected, expected]);
  assert.deepEqual(
    warn.mock.calls.map((call) => call.arguments),
    [[`promptc: ${expected}`]],
  );
});
