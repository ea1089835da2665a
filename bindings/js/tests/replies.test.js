// Requests and replies in each form that a host has them.

import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";

import { Pack } from "promptc-sdk";

import { SUPPORT_BOT, createChatEvents, encodeSse, formatJson, runCommand } from "./support.js";

const TEXT = "Un café. <find_order><number>1042</number></find_order>";
const EVENTS = createChatEvents(TEXT);
const FLAGS = ["--pack", SUPPORT_BOT, "--model=gpt-4.1", "--set=customer=Noor", "--set=signed_in"];
const prompt = Pack.open(SUPPORT_BOT).build("gpt-4.1", { inputs: { customer: "Noor", signed_in: true } });

test("parse takes text, bytes, an object and a list of events", () => {
  const body = { choices: [{ message: { role: "assistant", content: TEXT }, finish_reason: "stop" }] };
  const bytes = new TextEncoder().encode(`  ${JSON.stringify(body)}`);
  const expected = runCommand(["parse", ...FLAGS], { input: JSON.stringify(body) });
  for (const response of [body, JSON.stringify(body), bytes.subarray(2), bytes.buffer, EVENTS, encodeSse(EVENTS)]) {
    assert.equal(formatJson(prompt.parse(response)), expected);
  }
});

test("parseStream gives the command's events for each kind of source", async () => {
  const lines = runCommand(["parse", "--stream", ...FLAGS], { input: encodeSse(EVENTS) })
    .trim()
    .split("\n");
  const singleBytes = Array.from(Buffer.from(encodeSse(EVENTS)), (byte) => Uint8Array.of(byte));
  const body = new Response(encodeSse(EVENTS)).body;
  const sources = [
    EVENTS,
    encodeSse(EVENTS),
    singleBytes,
    Readable.from(singleBytes),
    { getReader: () => body.getReader() },
  ];
  for (const source of sources) {
    const events = [];
    for await (const event of prompt.parseStream(source)) events.push(JSON.stringify(event));
    assert.deepEqual(events, lines);
  }
});

test("a stream that ends early, and a provider's error, throw", () => {
  assert.throws(() => Array.from(prompt.parseStream(EVENTS.slice(0, 5))), { code: "invalid-reply" });
  assert.throws(() => prompt.parse({ error: { message: "Overloaded" } }), { code: "provider-error" });
});

test("bytes in a conversation become Base64", () => {
  const createRequest = (data) =>
    prompt.requestText({
      conversation: [{ role: "user", content: [{ type: "image", media_type: "image/png", data }] }],
    });
  const image = Buffer.alloc(20_000, "\x89PNG", "latin1");
  for (const data of [image, new Uint8Array(image)])
    assert.equal(createRequest(data), createRequest(image.toString("base64")));
});

test("maxInputTokens counts tokens as the command does", () => {
  const conversation = Array.from({ length: 41 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: `Turn ${index} 東京`,
  }));
  const argv = ["build", ...FLAGS, "--format=request", "--conversation=-", "--max-input-tokens=550"];
  const body = prompt.request({ conversation, maxInputTokens: 550 });
  assert.ok(body.messages.length < conversation.length);
  assert.equal(formatJson(body), runCommand(argv, { input: JSON.stringify(conversation) }));
});
