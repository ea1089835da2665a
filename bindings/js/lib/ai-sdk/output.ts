// A prompt's `output` schema as an AI SDK output, which promptc validates.

import { NoObjectGeneratedError, Output } from "ai";

import type { Prompt } from "../prompt.js";
import type { PromptTypes, RequestParts } from "../types.js";
import { createResponse } from "./tools.js";

export type PromptOutput<Types extends PromptTypes> = [Types["output"]] extends [never]
  ? Output.Output<string, string, never>
  : Output.Output<Types["output"], unknown, never>;

export function createOutput<Types extends PromptTypes>(prompt: Prompt<Types>, { output }: RequestParts) {
  const specification: Output.Output<Types["output"], unknown, never> = {
    ...Output.json(),
    // Without structured output, the system prompt has an instruction.
    responseFormat: Promise.resolve(output ? { type: "json", schema: output.schema } : { type: "text" }),
    async parseCompleteOutput({ text }, context) {
      const reply = prompt.parse(createResponse({ content: text }, "stop"));
      if ("output" in reply) return reply.output;
      throw new NoObjectGeneratedError({ ...context, text, message: reply.errors[0]?.message });
    },
  };
  return specification as PromptOutput<Types>;
}
