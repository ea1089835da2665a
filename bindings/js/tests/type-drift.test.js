// The types in `types.ts` agree with the compiler: options with their schemas, and results with real values.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Pack } from "promptc-sdk";

import { loadAddon, runTsc, writeFiles } from "./support.js";

const SAMPLES = JSON.parse(readFileSync(join(process.env.PROMPTC_CHECKOUT, "bindings/samples.json"), "utf8"));

/** Returns a statement that compiles only if the members of `union` are exactly `names`. */
function formatUnionCheck(union, names) {
  const record = Object.fromEntries(names.map((name) => [name, true]));
  return `(${JSON.stringify(record)}) satisfies Record<${union}, true>;`;
}

function checkStatements(statements) {
  const directory = writeFiles({ "main.ts": ['import type * as sdk from "promptc-sdk";', ...statements].join("\n") });
  assert.equal(runTsc(directory, ["main.ts"]), "");
}

function listOptionNames(schema) {
  const keys = Object.keys(schema.properties).map((key) => (key === "as" ? "route_as" : key));
  return keys.map((key) => key.replaceAll(/_(.)/g, (_, letter) => letter.toUpperCase()));
}

function listEnumValues(schema) {
  return schema.enum ?? schema.oneOf?.flatMap(listEnumValues) ?? [schema.const];
}

function getDiagnostics(files) {
  try {
    Pack.fromFiles(files);
  } catch (error) {
    return error.diagnostics;
  }
  return assert.fail("the pack has no error");
}

test("options have the keys and choices of their schemas", () => {
  const { build, request } = JSON.parse(loadAddon().encodeOptionSchemas());
  checkStatements([
    formatUnionCheck('keyof sdk.BuildOptions | "model" | "prompt"', listOptionNames(build)),
    formatUnionCheck("keyof sdk.RequestOptions", listOptionNames(request)),
    formatUnionCheck("sdk.Api", listEnumValues(request.$defs.Api)),
    formatUnionCheck("sdk.Reasoning", listEnumValues(request.$defs.Reasoning)),
  ]);
});

test("each result has its type, and each declared key and choice occurs", () => {
  const prompt = Pack.fromFiles(SAMPLES.files).build("gpt-5", { inputs: SAMPLES.inputs });
  const replies = SAMPLES.replies.map((reply) => prompt.parse(reply));
  const events = Array.from(prompt.parseStream(SAMPLES.stream));
  const parts = prompt.requestParts();
  const results = {
    PromptJson: [prompt.toJSON()],
    RequestParts: [parts],
    TextBlock: parts.system,
    Reply: replies,
    Call: replies.flatMap((reply) => reply.calls),
    CallError: replies.flatMap((reply) => reply.errors),
    Diagnostic: getDiagnostics(SAMPLES.broken_files),
  };
  const stopReasons = replies.map((reply) => reply.stop);
  const eventTypes = events.map((event) => event.type);
  const statements = [
    `(${JSON.stringify(events)}) satisfies sdk.StreamEvent[];`,
    formatUnionCheck('sdk.StreamEvent["type"]', eventTypes),
    formatUnionCheck('NonNullable<sdk.Reply["stop"]>', stopReasons),
  ];
  for (const [name, values] of Object.entries(results)) {
    statements.push(`(${JSON.stringify(values)}) satisfies sdk.${name}[];`);
    statements.push(formatUnionCheck(`keyof sdk.${name}`, values.flatMap(Object.keys)));
  }
  checkStatements(statements);
});
