// Rewrites the tool calls and results of a history as the text that a model without native tools reads.

import type { Prompt } from "../prompt.js";
import type { JsonObject, Message, PromptTypes, RequestParts } from "../types.js";
import type { MessagePart, ProviderMessage } from "./model-types.js";

type CallPart = Extract<MessagePart, { type: "tool-call" }>;
type ResultPart = Extract<MessagePart, { type: "tool-result" }>;

/** Stands for the assistant's own text. Without it, a quoted call, which is part of that text, would leave no turn. */
const PLACEHOLDER = "-";

/** The calls of the assistant message at `index`, and their results in the next message. */
interface Exchange {
  index: number;
  calls: CallPart[];
  results: ResultPart[];
}

export function convertHistory(
  prompt: Prompt<PromptTypes>,
  parts: RequestParts,
  messages: ProviderMessage[],
): ProviderMessage[] {
  const exchanges = messages.flatMap((message, index): Exchange[] => {
    const next = messages[index + 1];
    if (message.role !== "assistant" || next?.role !== "tool") return [];
    const calls = message.content.filter(isHostCall);
    return calls.length > 0
      ? [{ index, calls, results: next.content.filter((part) => part.type === "tool-result") }]
      : [];
  });
  if (exchanges.length === 0) return messages;
  // Each exchange becomes two texts. The other parts stay as they are, with their provider options.
  const texts = prompt.requestParts({
    conversation: exchanges.flatMap((exchange) => convertExchange(exchange, parts)),
  }).trailing;
  const converted = [...messages];
  for (const [exchangeIndex, { index, results }] of exchanges.entries()) {
    const callText = texts[2 * exchangeIndex]!.text.slice(PLACEHOLDER.length);
    const resultPart = { type: "text", text: texts[2 * exchangeIndex + 1]!.text };
    const assistant = messages[index]!;
    const tool = messages[index + 1]!;
    const keptParts = (assistant.content as MessagePart[]).filter((part) => !isHostCall(part));
    const files = results.flatMap(({ output }) =>
      output.type === "content" ? output.value.filter((item) => item.type === "file") : [],
    );
    const text = keptParts.at(-1)?.type === "text" ? callText : callText.trimStart();
    converted[index] = {
      ...assistant,
      content: text ? [...keptParts, { type: "text", text }] : keptParts,
    } as ProviderMessage;
    converted[index + 1] = { ...tool, role: "user", content: [resultPart, ...files] } as ProviderMessage;
  }
  return converted;
}

function isHostCall(part: MessagePart): part is CallPart {
  return part.type === "tool-call" && !part.providerExecuted;
}

function convertExchange({ calls, results }: Exchange, { tools }: RequestParts): Message[] {
  const convertCall = ({ toolCallId: id, toolName, input, providerOptions }: CallPart) => {
    const { part, extra } = (providerOptions?.promptc ?? {}) as JsonObject;
    const tool = tools.find(({ wire_name }) => wire_name === toolName);
    const [server, name] = tool?.mcp ?? [null, tool?.name ?? toolName];
    return { type: "tool_call", name, server, arguments: input ?? {}, extra, ...part, id };
  };
  const convertResult = ({ toolCallId: id, output }: ResultPart) => {
    const error = calls.find(({ toolCallId }) => toolCallId === id)?.providerOptions?.promptc?.error;
    const isError = output.type.startsWith("error") || output.type === "execution-denied";
    return { type: "tool_result", id, content: (isError && error) || formatOutput(output), is_error: isError };
  };
  return [
    { role: "assistant", content: [{ type: "text", text: PLACEHOLDER }, ...calls.map(convertCall)] },
    { role: "tool", content: results.map(convertResult) },
  ];
}

function formatOutput(output: ResultPart["output"]): string {
  switch (output.type) {
    case "text":
    case "error-text":
      return output.value;
    case "execution-denied":
      return output.reason ?? "The user denied this call.";
    case "content":
      return output.value.flatMap((item) => (item.type === "text" ? [item.text] : [])).join("\n\n");
    default:
      return JSON.stringify(output.value);
  }
}
