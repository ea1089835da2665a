// The exports of every entry point.

export { Diff } from "./diff.js";
export { PromptcError } from "./errors.js";
export { Pack } from "./pack.js";
export type { PackTypes } from "./pack-types.js";
export { Prompt } from "./prompt.js";
export type { StreamDecoder } from "./stream.js";
export type * from "./types.js";
export { buildSoulMap, scanWorkspace } from "./workspace.js";
