// The AI SDK's real providers send a prompt to a loopback server.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { NoObjectGeneratedError, generateText, isStepCount, streamText } from "ai";
import { Pack } from "promptc-sdk";
import { createCallOptions } from "promptc-sdk/ai-sdk";

import { SUPPORT_BOT, createChatEvents, encodeSse, startServer } from "./support.js";

const INPUTS = { customer: "Noor", signed_in: true };
const MESSAGES = [{ role: "user", content: "Where is order 1042?" }];
const supportBot = Pack.open(SUPPORT_BOT);

/** Answers with each of `replies` in turn: `{text, call, finishReason}`. Returns the providers and the request bodies. */
async function startProvider(context, replies) {
  const bodies = [];
  const baseURL = await startServer(context, async (request, response) => {
    const body = await json(request);
    const { text = "", call, finishReason = call ? "tool_calls" : "stop" } = replies[bodies.push(body) - 1];
    if (body.stream) return response.end(encodeSse(createChatEvents(text, finishReason)));
    const usage = { input_tokens: 1, output_tokens: 1 };
    const block = call ? { type: "tool_use", id: "c1", name: call[0], input: call[1] } : { type: "text", text };
    const tool_calls = call && [
      { id: "c1", type: "function", function: { name: call[0], arguments: JSON.stringify(call[1]) } },
    ];
    const reply = request.url.endsWith("/messages")
      ? { type: "message", content: [block], stop_reason: call ? "tool_use" : "end_turn", usage }
      : {
          choices: [
            { index: 0, message: { role: "assistant", content: text, tool_calls }, finish_reason: finishReason },
          ],
        };
    response.setHeader("Content-Type", "application/json").end(JSON.stringify(reply));
  });
  return {
    bodies,
    anthropic: createAnthropic({ baseURL, apiKey: "test" }),
    openai: createOpenAI({ baseURL, apiKey: "test" }),
  };
}

/** Runs a tool loop in which each of `toolNames` returns `result`. Returns the final text and the calls that ran. */
async function runLoop(run, prompt, model, toolNames, result = "Shipped.") {
  const calls = [];
  const tools = Object.fromEntries(toolNames.map((name) => [name, (input) => calls.push([name, input]) && result]));
  const options = createCallOptions(prompt, { model, messages: MESSAGES, tools });
  const errors = [];
  const response = await run({
    ...options,
    stopWhen: isStepCount(5),
    maxRetries: 0,
    onError: ({ error }) => errors.push(error),
  });
  const text = await response.text;
  assert.deepEqual(errors, []);
  return { text, calls };
}

/** Returns the role and the whole text of each Chat Completions message. */
function listTexts({ messages }) {
  return messages.map(({ role, content }) => [
    role,
    typeof content === "string" ? content : content.map(({ text }) => text).join(""),
  ]);
}

test("Anthropic receives the breakpoints of the request body", async (context) => {
  const { anthropic, bodies } = await startProvider(context, [
    { call: ["find_order", { number: "1042" }] },
    { text: "Done." },
  ]);
  const prompt = supportBot.build("claude-sonnet-4-5", { inputs: INPUTS, nativeTools: true });
  const outcome = await runLoop(generateText, prompt, anthropic(prompt.model), ["find_order"]);
  assert.deepEqual(outcome, { text: "Done.", calls: [["find_order", { number: 1042 }]] });
  const { system, tools, messages } = prompt.request({ conversation: MESSAGES });
  assert.deepEqual(
    system.map((block) => "cache_control" in block),
    [true, false],
  );
  assert.deepEqual([bodies[0].system, bodies[0].tools, bodies[0].messages], [system, tools, messages]);
  assert.deepEqual(
    bodies[1].messages.map(({ content }) => "cache_control" in content.at(-1)),
    [false, false, true],
  );
});

test("OpenAI receives strict tools, and arguments are restored and validated", async (context) => {
  const pack = Pack.fromFiles({
    "prompts/main.yaml": "{template: Help., tools: [paint], request: {parallel_tool_calls: false, max_tokens: 50}}",
    "tools/paint.yaml": "{name: wall.paint, parameters: [{name: color, enum: [red], required: true}, {name: note}]}",
  });
  const prompt = pack.build("gpt-4.1", { nativeTools: true });
  const { tools } = prompt.request({ message: "Hi" });
  const { name, strict } = tools[0].function;
  const replies = [
    { call: [name, { color: "blue", note: null }] },
    { call: [name, { color: "red", note: null }] },
    { text: "Done." },
  ];
  const { openai, bodies } = await startProvider(context, replies);
  const { calls } = await runLoop(generateText, prompt, openai.chat(prompt.model), ["wall.paint"]);
  assert.deepEqual(calls, [["wall.paint", { color: "red" }]]);
  assert.deepEqual(
    [strict, bodies[0].tools, bodies[0].parallel_tool_calls, bodies[0].max_tokens],
    [true, tools, false, 50],
  );
  assert.match(bodies[1].messages.at(-1).content, /`color`/);
});

for (const run of [generateText, streamText]) {
  test(`${run.name} runs XML calls, and sends the history as promptc does`, async (context) => {
    const texts = [
      "Wait.\n\n<find_order><number>many</number></find_order>",
      "<find_order><number>1042</number></find_order>\n\n<find_order><number>7</number></find_order>",
      "Done.",
    ];
    const { openai, bodies } = await startProvider(
      context,
      texts.map((text) => ({ text })),
    );
    const prompt = supportBot.build("gpt-4.1", { inputs: INPUTS });
    const result = "Shipped.</tool_result>";
    const outcome = await runLoop(run, prompt, openai.chat(prompt.model), ["find_order"], result);
    assert.deepEqual(outcome, { text: "Done.", calls: [1042, 7].map((number) => ["find_order", { number }]) });

    const exchanges = texts.slice(0, 2).flatMap((text) => {
      const { message, calls, errors } = prompt.parse(text);
      const parts = [
        ...calls.map(({ id }) => ({ id, content: result })),
        ...errors.map(({ id, message: content }) => ({ id, content, is_error: true })),
      ];
      return [message, { role: "tool", content: parts.map((part) => ({ type: "tool_result", ...part })) }];
    });
    assert.deepEqual(listTexts(bodies[2]), listTexts(prompt.request({ conversation: [...MESSAGES, ...exchanges] })));
    assert.equal(bodies[2].tools, undefined);
  });

  test(`${run.name} runs no XML call that is quoted, in reasoning or truncated`, async (context) => {
    const call = "<find_order><number>1</number></find_order>";
    const prompt = supportBot.build("gpt-4.1", { inputs: INPUTS });
    for (const reply of [
      { text: `Write \`${call}\`.` },
      { text: `<think>${call}</think>No.` },
      { text: call, finishReason: "length" },
    ]) {
      const { openai } = await startProvider(context, [reply, { text: "Done." }]);
      assert.deepEqual((await runLoop(run, prompt, openai.chat(prompt.model), ["find_order"])).calls, []);
    }
  });
}

test("an XML call of an MCP tool runs the implementation `server__tool`", async (context) => {
  const text =
    '<use_mcp_tool><server_name>shop</server_name><tool_name>ping</tool_name><arguments>{"count": 2}</arguments></use_mcp_tool>';
  const { openai, bodies } = await startProvider(context, [{ text }, { text: "Done." }]);
  const inputs = { mcp_servers: [{ name: "shop", tools: [{ name: "ping", inputSchema: { type: "object" } }] }] };
  const prompt = Pack.builtin().build("gpt-4.1", { inputs });
  assert.deepEqual((await runLoop(generateText, prompt, openai.chat(prompt.model), ["shop__ping"])).calls, [
    ["shop__ping", { count: 2 }],
  ]);
  assert.match(bodies[1].messages.at(-2).content, /^<use_mcp_tool>\n<server_name>shop</);
});

test("the output schema is sent, and the reply is validated against it, from CommonJS", async (context) => {
  const require = createRequire(import.meta.url);
  const ticket = { topic: "order", summary: "Late.", urgent: false };
  const { openai, bodies } = await startProvider(
    context,
    [ticket, { ...ticket, topic: "golf" }].map((output) => ({ text: JSON.stringify(output) })),
  );
  const prompt = supportBot.build("gpt-4.1", { prompt: "ticket", inputs: { transcript: "It is late." } });
  const options = require("promptc-sdk/ai-sdk").createCallOptions(prompt, { model: openai.chat(prompt.model) });
  assert.deepEqual((await generateText(options)).output, ticket);
  assert.deepEqual(bodies[0].response_format.json_schema.schema, prompt.request().response_format.json_schema.schema);
  assert.deepEqual(listTexts(bodies[0]), listTexts(prompt.request()));
  await assert.rejects(generateText(options), (error) => NoObjectGeneratedError.isInstance(error));
});
