// Cache breakpoints, as provider options.

import type { LanguageModelMiddleware } from "ai";

import type { JsonObject, RequestParts } from "../types.js";
import type { ProviderMessage } from "./model-types.js";

/** Returns the options of a breakpoint under the key of each provider that can serve the model. */
export function getBreakpointOptions({ breakpoints }: RequestParts): Record<string, JsonObject> {
  if (breakpoints === "explicit") return { openai: { promptCacheBreakpoint: { mode: "explicit" } } };
  const cacheControl = { type: "ephemeral" };
  return { anthropic: { cacheControl }, bedrock: { cachePoint: { type: "default" } }, openrouter: { cacheControl } };
}

/** Puts a breakpoint at the end of the history of each step, unless the history has breakpoints of its own. */
export function createBreakpointMiddleware(parts: RequestParts): LanguageModelMiddleware {
  const breakpoint = getBreakpointOptions(parts);
  const hasBreakpoint = ({ providerOptions }: { providerOptions?: Record<string, JsonObject> }) =>
    Object.entries(breakpoint).some(([provider, keys]) =>
      Object.keys(keys).some((key) => providerOptions?.[provider]?.[key]),
    );
  const ownCount = [...parts.system, ...parts.leading].filter((block) => block.has_breakpoint).length;

  function markLastPart(messages: ProviderMessage[]): ProviderMessage[] {
    const last = messages.at(-1);
    const items = messages.flatMap((message) => [message, ...(message.role === "system" ? [] : message.content)]);
    if ((last?.role !== "user" && last?.role !== "tool") || items.filter(hasBreakpoint).length > ownCount)
      return messages;
    const content = last.content.map((part, index) => {
      if (index < last.content.length - 1) return part;
      const providerOptions = { ...part.providerOptions };
      for (const [provider, keys] of Object.entries(breakpoint))
        providerOptions[provider] = { ...providerOptions[provider], ...keys };
      return { ...part, providerOptions };
    });
    return messages.with(-1, { ...last, content } as ProviderMessage);
  }

  return {
    transformParams: async ({ params }) =>
      parts.breakpoints === "none" ? params : { ...params, prompt: markLastPart(params.prompt) },
  };
}
