// A streaming tool loop that switches provider after each turn.

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { Pack } from "promptc-sdk";

const pack = Pack.open(new URL("../support-bot", import.meta.url));
const endpoints = [
  ["claude-sonnet-4-5", new Anthropic().messages],
  ["gpt-5", new OpenAI().chat.completions],
];
const tools = { find_order: ({ number }) => `Order ${number} left on Monday.` };
const history = [{ role: "user", content: "Where is order 1042?" }];

for (let turn = 0; turn < 10; turn++) {
  const [model, endpoint] = endpoints[turn % endpoints.length];
  const prompt = pack.build(model, { inputs: { customer: "Noor", signed_in: true }, nativeTools: true });
  const stream = await endpoint.create(prompt.request({ conversation: history, stream: true }));
  let reply;
  for await (const event of prompt.parseStream(stream)) {
    if (event.type === "text") process.stdout.write(event.text);
    if (event.type === "done") reply = event.result;
  }
  console.log();
  // Each call needs a result, including one that is invalid or has no implementation.
  const results = reply.errors.map(({ id, message }) => ({ id, content: message, is_error: true }));
  for (const call of reply.calls) {
    const tool = tools[call.name];
    results.push({ id: call.id, content: tool?.(call.arguments) ?? "This tool is unavailable.", is_error: !tool });
  }
  if (results.length === 0) break;
  history.push(reply.message, { role: "tool", content: results.map((result) => ({ type: "tool_result", ...result })) });
}
