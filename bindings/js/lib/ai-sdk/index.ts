// Converts a prompt to the arguments of the AI SDK's `generateText` and `streamText`.

import {
  type LanguageModelMiddleware,
  type ModelMessage,
  type SystemModelMessage,
  type ToolChoice,
  type ToolSet,
  wrapLanguageModel,
} from "ai";

import type { Prompt } from "../prompt.js";
import type { Api, GenerationOptions, JsonObject, PromptTypes, Reasoning, RequestParts, TextBlock } from "../types.js";
import { createBreakpointMiddleware, getBreakpointOptions } from "./breakpoints.js";
import { type PromptOutput, createOutput } from "./output.js";
import { type ToolImplementations, createToolSet } from "./tools.js";
import { createXmlMiddleware } from "./xml.js";

export type { ToolImplementation, ToolImplementations } from "./tools.js";

type ProviderModel = Parameters<typeof wrapLanguageModel>[0]["model"];

export interface CallInput<Types extends PromptTypes> extends GenerationOptions {
  /** The provider's model, such as `anthropic(prompt.model)`. */
  model: ProviderModel;
  /** The history, which ends with the user's turn. */
  messages?: readonly ModelMessage[] | undefined;
  /** By tool name. A call of a tool that has none is returned to the caller. */
  tools?: ToolImplementations<Types> | undefined;
}

export interface CallOptions<Types extends PromptTypes> {
  model: ReturnType<typeof wrapLanguageModel>;
  instructions: SystemModelMessage[];
  messages: ModelMessage[];
  tools: ToolSet;
  toolChoice?: ToolChoice<ToolSet>;
  output?: PromptOutput<Types>;
  temperature?: number;
  topP?: number;
  maxOutputTokens?: number;
  stopSequences?: string[];
  reasoning?: Exclude<Reasoning, "off"> | "none";
  providerOptions: Record<string, JsonObject>;
}

/** Returns the arguments of `generateText` and `streamText` that send `prompt`, followed by `messages`. */
export function createCallOptions<Types extends PromptTypes>(
  prompt: Prompt<Types>,
  { model, messages = [], tools = {}, ...generation }: CallInput<NoInfer<Types>>,
): CallOptions<Types> {
  if (typeof model !== "object") throw new TypeError("`model` must be a provider's model object, not its id");
  const parts = prompt.requestParts({ api: getApi(prompt, model), ...generation });
  const { options } = parts;
  const middleware: LanguageModelMiddleware[] = [createBreakpointMiddleware(parts)];
  if (!prompt.nativeTools && parts.tools.length > 0) middleware.unshift(createXmlMiddleware(prompt, parts));
  const providerOptions = getBreakpointOptions(parts);
  const convertMessage = ({ role, text, has_breakpoint }: TextBlock): ModelMessage => {
    const content = [{ type: "text" as const, text, ...(has_breakpoint && { providerOptions }) }];
    return role === "user" ? { role, content } : { role: "assistant", content };
  };
  return omitUndefined({
    model: wrapLanguageModel({ model, middleware }),
    instructions: parts.system.map(({ text, has_breakpoint }) => ({
      role: "system",
      content: text,
      ...(has_breakpoint && { providerOptions }),
    })),
    messages: [...parts.leading.map(convertMessage), ...messages, ...parts.trailing.map(convertMessage)],
    tools: createToolSet(prompt, parts, tools),
    toolChoice: convertToolChoice(options.tool_choice),
    output: prompt.output ? createOutput(prompt, parts) : undefined,
    temperature: options.temperature,
    topP: options.top_p,
    maxOutputTokens: options.max_tokens,
    stopSequences: options.stop,
    reasoning: options.reasoning === "off" ? "none" : options.reasoning,
    providerOptions: createProviderOptions(parts),
  });
}

/** OpenAI has two APIs that accept different options, and the model object selects one. */
function getApi(prompt: Prompt<PromptTypes>, { provider }: ProviderModel): Api {
  if (provider.endsWith(".responses")) return "openai-responses";
  return provider.endsWith(".chat") && prompt.api === "openai-responses" ? "openai-chat" : prompt.api;
}

function convertToolChoice(choice: string | undefined): ToolChoice<ToolSet> | undefined {
  if (choice === undefined || choice === "auto" || choice === "none" || choice === "required") return choice;
  return { type: "tool", toolName: choice };
}

function createProviderOptions({ options, output }: RequestParts): Record<string, JsonObject> {
  return {
    openai: omitUndefined({ parallelToolCalls: options.parallel_tool_calls, strictJsonSchema: output?.strict }),
    anthropic: options.parallel_tool_calls === false ? { disableParallelToolUse: true } : {},
  };
}

/** An undefined key would replace the caller's own value when the object is spread. */
function omitUndefined<Value extends object>(value: Value): Value {
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== undefined)) as Value;
}
