// Middleware that turns the calls in a model's text into tool calls.

import { type LanguageModelMiddleware, generateId } from "ai";

import type { Prompt } from "../prompt.js";
import type { StreamDecoder } from "../stream.js";
import type { JsonObject, PromptTypes, Reply, RequestParts, StreamEvent } from "../types.js";
import type { Content, FinishReason, StreamPart } from "./model-types.js";
import { createResponse } from "./tools.js";
import { convertHistory } from "./xml-history.js";

type ToolCall = Extract<Content, { type: "tool-call" }>;

/** Any other reason is an abnormal end, after which promptc returns no call to run. */
const CHAT_FINISH_REASONS: Partial<Record<FinishReason["unified"], string>> = {
  stop: "stop",
  "tool-calls": "stop",
  length: "length",
};

export function createXmlMiddleware(prompt: Prompt<PromptTypes>, parts: RequestParts): LanguageModelMiddleware {
  const parseOptions = { reasoning: parts.options.reasoning };
  return {
    async transformParams({ params }) {
      const foreignTool = params.tools?.find((tool) => parts.tools.every(({ wire_name }) => wire_name !== tool.name));
      if (foreignTool)
        throw new TypeError(`the tool \`${foreignTool.name}\` is not in the prompt, whose calls are XML`);
      return { ...params, tools: undefined, toolChoice: undefined, prompt: convertHistory(prompt, parts, params.prompt) };
    },

    async wrapGenerate({ doGenerate }) {
      const result = await doGenerate();
      const joinText = (type: Content["type"]) =>
        result.content.map((part) => (part.type === type && "text" in part ? part.text : "")).join("");
      const message = { content: joinText("text"), reasoning_content: joinText("reasoning") };
      const reply = prompt.parse(createResponse(message, getChatFinishReason(result.finishReason)), parseOptions);
      const calls = convertCalls(reply, parts);
      const content: Content[] = result.content.filter((part) => part.type !== "text");
      if (reply.reasoning && !message.reasoning_content) content.push({ type: "reasoning", text: reply.reasoning });
      if (reply.text) content.push({ type: "text", text: reply.text });
      return {
        ...result,
        content: [...content, ...calls],
        finishReason: updateFinishReason(result.finishReason, calls),
      };
    },

    async wrapStream({ doStream }) {
      const { stream, ...result } = await doStream();
      return { ...result, stream: stream.pipeThrough(createTransform(prompt.createDecoder(parseOptions), parts)) };
    },
  };
}

function getChatFinishReason({ unified }: FinishReason): string {
  return CHAT_FINISH_REASONS[unified] ?? "content_filter";
}

function updateFinishReason(reason: FinishReason, calls: ToolCall[]): FinishReason {
  return calls.length > 0 && reason.unified === "stop" ? { ...reason, unified: "tool-calls" } : reason;
}

/**
 * Returns every call of `reply`. The input of an invalid call is its error message, which is not JSON, so the SDK
 * never runs it. `convertHistory` reads the metadata.
 */
function convertCalls({ message, calls, errors }: Reply<PromptTypes>, { tools }: RequestParts): ToolCall[] {
  return message.content
    .filter((part) => part.type === "tool_call")
    .map((part) => {
      const call = calls.find(({ id }) => id === part.id);
      const error = errors.find(({ id }) => id === part.id)?.message;
      const tool = tools.find(({ name, mcp }) =>
        mcp ? mcp[0] === part.server && mcp[1] === part.name : !part.server && name === part.name,
      );
      return {
        type: "tool-call",
        toolCallId: generateId(),
        toolName: tool?.wire_name ?? part.name,
        input: call ? JSON.stringify(call.arguments) : `Invalid call: ${error}`,
        ...((!call || call.extra) && { providerMetadata: { promptc: call ? { extra: call.extra } : { part, error } } }),
      };
    });
}

/** Replaces the text parts of a stream with the text, the reasoning and the calls that `decoder` finds in them. */
function createTransform(
  decoder: StreamDecoder<PromptTypes>,
  parts: RequestParts,
): TransformStream<StreamPart, StreamPart> {
  let controller: TransformStreamDefaultController<StreamPart>;
  let openBlock: { type: "text" | "reasoning"; id: string } | undefined;
  let hasOwnReasoning = false;
  let calls: ToolCall[] = [];

  function closeBlock(): void {
    if (openBlock) controller.enqueue({ type: `${openBlock.type}-end`, id: openBlock.id });
    openBlock = undefined;
  }

  function emitEvent(event: StreamEvent<PromptTypes>): void {
    if (event.type === "done") calls = convertCalls(event.result, parts);
    // The provider's own reasoning parts are forwarded, because they carry signatures.
    if (event.type !== "text" && (event.type !== "reasoning" || hasOwnReasoning)) return;
    if (openBlock?.type !== event.type) {
      closeBlock();
      openBlock = { type: event.type, id: generateId() };
      controller.enqueue({ type: `${event.type}-start`, id: openBlock.id });
    }
    controller.enqueue({ type: `${event.type}-delta`, id: openBlock.id, delta: event.text });
  }

  function pushDelta(delta: JsonObject, finishReason?: string): void {
    for (const event of decoder.pushChunk({ choices: [{ delta, finish_reason: finishReason }] })) emitEvent(event);
  }

  return new TransformStream({
    start: (value) => void (controller = value),
    transform(part) {
      if (part.type === "text-delta") return pushDelta({ content: part.delta });
      if (part.type === "text-start" || part.type === "text-end") return;
      if (part.type === "reasoning-delta") {
        hasOwnReasoning = true;
        pushDelta({ reasoning_content: part.delta });
      }
      if (part.type !== "finish") return controller.enqueue(part);
      pushDelta({}, getChatFinishReason(part.finishReason));
      for (const event of decoder.finishStream()) emitEvent(event);
      closeBlock();
      for (const call of calls) controller.enqueue(call);
      controller.enqueue({ ...part, finishReason: updateFinishReason(part.finishReason, calls) });
    },
    flush() {
      closeBlock();
      decoder.close();
    },
  });
}
