// A prompt's tools as an AI SDK tool set, whose arguments promptc validates.

import { type Tool, type ToolExecuteFunction, type ToolSet, jsonSchema } from "ai";

import type { Prompt } from "../prompt.js";
import type { Call, JsonObject, PromptTypes, RequestParts } from "../types.js";

type Execute<Arguments> = ToolExecuteFunction<Arguments, unknown, JsonObject>;

/** A tool's `execute`, or the keys of an AI SDK tool, whose description and schema are replaced by the pack's. */
export type ToolImplementation<Arguments = JsonObject> =
  Execute<Arguments> | ({ execute?: Execute<Arguments> } & Partial<Omit<Tool, "execute">>);

type PackCall<Types extends PromptTypes> = Extract<Types["call"], { server: null }>;

/** By tool name, which is `server__tool` for an MCP tool. */
export type ToolImplementations<Types extends PromptTypes> = Call extends Types["call"]
  ? Record<string, ToolImplementation>
  : { [Item in PackCall<Types> as Item["name"]]?: ToolImplementation<Item["arguments"]> } & {
      [name: `${string}__${string}`]: ToolImplementation;
    };

/** Returns a Chat Completions response that has `message`. promptc parses every format for every model. */
export function createResponse(message: JsonObject, finishReason: string): JsonObject {
  return { choices: [{ message: { role: "assistant", ...message }, finish_reason: finishReason }] };
}

export function createToolSet(prompt: Prompt<PromptTypes>, parts: RequestParts, implementations: object): ToolSet {
  const byName = new Map<string, ToolImplementation>(Object.entries(implementations));
  const entries = parts.tools.map(({ name, wire_name, description, schema, strict }) => {
    const implementation = byName.get(name);
    // The middleware has already validated an XML call.
    const validate = prompt.nativeTools ? (value: unknown) => validateArguments(prompt, wire_name, value) : undefined;
    const tool = {
      ...(typeof implementation === "function" ? { execute: implementation } : implementation),
      description: description ?? undefined,
      inputSchema: jsonSchema(schema, { validate }),
      strict: strict || undefined,
    };
    return [wire_name, tool];
  });
  return Object.fromEntries(entries);
}

/** Returns the arguments with the keys and types of the tool's own schema. */
function validateArguments(prompt: Prompt<PromptTypes>, name: string, value: unknown) {
  const call = { id: "call", type: "function", function: { name, arguments: JSON.stringify(value) } };
  const { calls, errors } = prompt.parse(createResponse({ tool_calls: [call] }, "tool_calls"));
  return calls[0]
    ? { success: true as const, value: calls[0].arguments }
    : { success: false as const, error: new Error(errors[0]?.message) };
}
