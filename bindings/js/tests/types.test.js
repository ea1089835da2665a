// With the output of `promptc types`, tsc accepts right calls and rejects wrong ones. The manual's examples run.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { SUPPORT_BOT, runCommand, runTsc, writeFiles } from "./support.js";

const CHECKOUT = process.env.PROMPTC_CHECKOUT;

// tsc must reject exactly the lines that end with `// error`.
const HOST = `
import { Pack } from "promptc-sdk";
import { createCallOptions } from "promptc-sdk/ai-sdk";
import { generateText, streamText } from "ai";
import { openai } from "@ai-sdk/openai";
import type { Prompts } from "./support-bot.js";
import type { Prompts as Unusual } from "./unusual.js";
import type { Prompts as Builtin } from "./builtin.js";

const pack = Pack.open<Prompts>("support-bot");
const prompt = pack.build("gpt-5", { inputs: { customer: "Noor", channel: "chat", git: { branch: "main" } } });
pack.build("gpt-5", { inputs: { customer: "Noor", chanel: "chat" } }); // error
pack.build("gpt-5", { inputs: { customer: "Noor", channel: "phone" } }); // error
pack.build("gpt-5", { inputs: { channel: "chat" } }); // error
pack.build("gpt-5"); // error
pack.build("gpt-5", { prompt: "tickets", inputs: { transcript: "" } }); // error
pack.build("gpt-5", { prompt: "ticket", inputs: { customer: "Noor" } }); // error
prompt.request({ max_tokens: 5 }); // error
const ticket = pack.build("gpt-5", { prompt: "ticket", inputs: { transcript: "" }, nativeTools: true });
ticket.parse("").output?.topic satisfies "order" | "refund" | "repair" | "other" | undefined;
ticket.parse("").output?.urgent satisfies string | undefined; // error
for (const call of prompt.parse("").calls) {
  if (call.server === null && call.name === "find_order") call.arguments.number satisfies number;
  if (call.server === null && call.name === "find_order") call.arguments.number satisfies string; // error
  if (call.name === "find_order") call.arguments.numbr; // error
}
const noorPack = pack.withInputs({ customer: "Noor" });
noorPack.build("gpt-5").parse("").calls satisfies ReturnType<typeof prompt.parse>["calls"];
noorPack.withInputs({ channel: "chat" }).build("gpt-5", { inputs: { customer: "Ali" } });
noorPack.build("gpt-5", { prompt: "ticket" }); // error
noorPack.build("gpt-5", { inputs: { chanel: "chat" } }); // error
pack.withInputs({ channel: "chat" }).build("gpt-5"); // error
pack.withInputs({ channel: "phone" }); // error
pack.withInputs({ chanel: "chat" }); // error
Pack.builtin().withInputs({ any: 1 }) satisfies Pack;
pack.diff(Pack.builtin(), "gpt-5", { inputs: { customer: "Noor" } }).hasDifferences() satisfies boolean;
Pack.builtin<Builtin>().build("gpt-5").system satisfies string;
Pack.builtin<Builtin>().build("gpt-5", { inputs: { mode: "plna" } }); // error
Pack.builtin().build("gpt-5", { prompt: "any", inputs: { any: 1 } }).parse("").calls[0]?.arguments.any;
Pack.open<Unusual>("unusual").build("gpt-5", { inputs: { class: 'a"b\\\\', ratio: 0.5 } });
Pack.open<Unusual>("unusual").build("gpt-5", { inputs: { class: "ab" } }); // error

export async function runAgent() {
  const model = openai("gpt-5");
  streamText(createCallOptions(prompt, { model, tools: { find_order: ({ number }) => number.toFixed() } }));
  createCallOptions(prompt, { model, tools: { find_order: { needsApproval: true, execute: ({ number }) => number } } });
  createCallOptions(prompt, { model, tools: { find_order: ({ numbr }) => numbr } }); // error
  createCallOptions(prompt, { model, tools: { find_ordr: () => "" } }); // error
  createCallOptions(Pack.builtin().build("gpt-5"), { model, tools: { read_file: ({ path }) => path } });
  (await generateText(createCallOptions(ticket, { model }))).output.urgent satisfies boolean;
  (await generateText(createCallOptions(ticket, { model }))).output.urgent satisfies string; // error
}
`;

test("tsc rejects exactly the invalid lines, in an ES module and in CommonJS", () => {
  const generateTypes = (pack) => runCommand(["types", "typescript", "--pack", pack]);
  const directory = writeFiles({
    "package.json": "{}",
    "support-bot.ts": generateTypes(SUPPORT_BOT),
    "unusual.ts": generateTypes(join(CHECKOUT, "tests/fixtures/unusual-names")),
    "builtin.ts": generateTypes("builtin"),
    "host.cts": HOST,
    "host.mts": HOST,
  });
  const stdout = runTsc(directory, ["host.cts", "host.mts"]);
  const rejected = new Set(Array.from(stdout.matchAll(/^(\S+?)\((\d+),/gm), ([, file, line]) => `${file}:${line}`));
  const lines = HOST.split("\n").flatMap((line, index) => (line.endsWith("// error") ? [index + 1] : []));
  assert.deepEqual(
    [...rejected],
    ["host.cts", "host.mts"].flatMap((file) => lines.map((line) => `${file}:${line}`)),
    stdout,
  );
});

test("the manual's JavaScript blocks run", () => {
  const blocks = Array.from(readFileSync(join(CHECKOUT, "docs/javascript.md"), "utf8").matchAll(/```js\n(.*?)```/gs));
  assert.ok(blocks.length > 0);
  const directory = writeFiles({ "manual.js": blocks.map(([, code]) => code).join("\n") });
  symlinkSync(join(CHECKOUT, "examples"), join(directory, "examples"));
  execFileSync(process.execPath, ["manual.js"], { cwd: directory });
});
