// The types of the provider interface, which the package `ai` exports only through its middleware.

import type { LanguageModelMiddleware } from "ai";

type WrapGenerate = NonNullable<LanguageModelMiddleware["wrapGenerate"]>;
type WrapStream = NonNullable<LanguageModelMiddleware["wrapStream"]>;

export type ProviderMessage = Parameters<WrapGenerate>[0]["params"]["prompt"][number];
export type MessagePart = Exclude<ProviderMessage["content"], string>[number];
export type GenerateResult = Awaited<ReturnType<WrapGenerate>>;
export type Content = GenerateResult["content"][number];
export type FinishReason = GenerateResult["finishReason"];
export type StreamPart = Awaited<ReturnType<WrapStream>>["stream"] extends ReadableStream<infer Part> ? Part : never;
