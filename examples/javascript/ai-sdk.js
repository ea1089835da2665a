// The AI SDK runs the tool loop: first with native calls, then for a model that writes its calls as XML.

import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { isStepCount, streamText } from "ai";
import { Pack } from "promptc-sdk";
import { createCallOptions } from "promptc-sdk/ai-sdk";

const pack = Pack.open(new URL("../support-bot", import.meta.url));
const tools = { find_order: ({ number }) => `Order ${number} left on Monday.` };
const messages = [{ role: "user", content: "Where is order 1042?" }];

for (const [model, nativeTools] of [
  [anthropic("claude-sonnet-4-5"), true],
  [openai.chat("gpt-4.1"), false],
]) {
  const prompt = pack.build(model.modelId, { inputs: { customer: "Noor", signed_in: true }, nativeTools });
  const result = streamText({ ...createCallOptions(prompt, { model, messages, tools }), stopWhen: isStepCount(10) });
  console.log(await result.text);
}
