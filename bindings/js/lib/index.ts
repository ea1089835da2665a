// The exports of every entry point.

export { PromptcError } from "./errors.js";
export { Pack, type PackTypes } from "./pack.js";
export { Prompt } from "./prompt.js";
export type { StreamDecoder } from "./stream.js";
export type * from "./types.js";
