// The types of options and results. Options are in camel case. Results and conversations are stored and compared with
// the command's output, so their keys are the command's.

// oxlint-disable-next-line no-explicit-any -- The shape of a body depends on the API, and an SDK must accept it.
export type JsonObject = { [key: string]: any };

/** The types of one prompt. `promptc types typescript` generates them. */
export interface PromptTypes {
  inputs: object;
  call: Call;
  output: unknown;
}

export interface UntypedPrompt {
  inputs: JsonObject;
  call: Call;
  output: JsonObject[string];
}

export interface PackOptions {
  /** Receives each note. By default, each distinct note is printed once with `console.warn`. */
  onNote?: ((note: string) => void) | undefined;
}

export interface OpenOptions extends PackOptions {
  /** A git commit to load the pack from. It needs the addon. */
  revision?: string | undefined;
}

/** The optional parts of a workspace scan. */
export interface ScanOptions {
  soulMap?: boolean | number | undefined;
  focus?: string | readonly string[] | undefined;
  query?: string | undefined;
  skill?: string | readonly string[] | undefined;
}

export interface SoulMapOptions extends Pick<ScanOptions, "focus" | "query"> {
  /** The maximum size of the map. The default is 2500. */
  tokens?: number | undefined;
}

/** The options of a build that read files, and therefore need the addon. */
export interface FileOptions extends ScanOptions {
  workspace?: boolean | string | undefined;
  context?: string | readonly string[] | undefined;
  setFile?: string | readonly string[] | undefined;
  mcp?: string | readonly string[] | undefined;
}

/** The options of a build whose types do not depend on the pack. `routeAs` is the flag `--as`. */
export interface CommonBuildOptions extends FileOptions {
  provider?: string | undefined;
  routeAs?: string | undefined;
  variant?: string | undefined;
  preset?: string | readonly string[] | undefined;
  set?: string | readonly string[] | undefined;
  mode?: string | undefined;
  nativeTools?: boolean | undefined;
}

export interface DiffOptions extends CommonBuildOptions {
  prompt?: string | undefined;
  inputs?: JsonObject | undefined;
  verbose?: boolean | undefined;
}

export type BuildOptions<Types extends PromptTypes = UntypedPrompt> = CommonBuildOptions &
  (object extends Types["inputs"] ? { inputs?: Types["inputs"] | undefined } : { inputs: Types["inputs"] });

export type Api =
  "anthropic-chat" | "openai-chat" | "openai-responses" | "gemini-chat" | "r1-chat" | "bedrock-converse";

export type Reasoning = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

/** Options that take precedence over the pack's `request`. */
export interface GenerationOptions {
  temperature?: number | undefined;
  topP?: number | undefined;
  maxTokens?: number | undefined;
  stop?: string | readonly string[] | undefined;
  reasoning?: Reasoning | undefined;
  toolChoice?: string | undefined;
  parallelToolCalls?: boolean | undefined;
}

/** The contents of a request body besides the prompt. */
export interface RequestOptions extends GenerationOptions {
  api?: Api | undefined;
  conversation?: readonly Message[] | { version: number; messages: readonly Message[] } | undefined;
  messages?: readonly object[] | undefined;
  message?: string | undefined;
  stream?: boolean | undefined;
  maxInputTokens?: number | undefined;
  extra?: Partial<Record<Api, JsonObject>> | undefined;
}

export interface ParseOptions {
  /** The level that was passed to `request`, if any. */
  reasoning?: Reasoning | undefined;
}

/** A message of a provider-neutral conversation. */
export interface Message {
  role: string;
  content: string | readonly JsonObject[];
}

/** One problem in a pack, an input, a request or a reply. */
export interface Diagnostic {
  code: string;
  severity: string;
  message: string;
  file?: string;
  line?: number;
  column?: number;
  source_line?: string;
  help: string | null;
}

/** A tool call whose arguments are valid. */
export interface Call {
  id: string;
  name: string;
  server: string | null;
  arguments: JsonObject;
  extra?: JsonObject;
}

/** A call that must not be run, or an invalid output, which has no `id`. */
export interface CallError {
  id?: string;
  name: string;
  kind: string;
  message: string;
}

/** The result of `promptc parse`. */
export interface Reply<Types extends PromptTypes = UntypedPrompt> {
  text: string;
  calls: Array<Types["call"]>;
  errors: CallError[];
  stop: "end" | "tool_calls" | "max_tokens" | "refusal" | "content_filter" | "paused" | "other" | null;
  usage: { input_tokens: number; cached_input_tokens: number; output_tokens: number } | null;
  reasoning: string;
  output?: Types["output"];
  message: { role: "assistant"; content: JsonObject[] };
}

export type StreamEvent<Types extends PromptTypes = UntypedPrompt> =
  | { type: "text" | "reasoning"; text: string }
  | { type: "tool_call_start"; name: string }
  | { type: "done"; result: Reply<Types> };

/** The result of `promptc build --format json`. */
export interface PromptJson {
  model: string;
  provider: string;
  family: string;
  variant: string;
  api: Api;
  native_tools: boolean;
  system: string;
  sections: Array<{ id: string; source: string; volatile: boolean; text: string }>;
  tools: Array<{ name: string; description: string; parameters: JsonObject; server?: string }>;
  messages: Array<{ role: "user" | "assistant"; content: string }>;
  placeholders: Record<string, string>;
  prompt: string;
  request: JsonObject;
  output: JsonObject | null;
  hash: string;
}

/** Text of a request, which a cache breakpoint may follow. */
export interface TextBlock {
  role: "system" | "user" | "assistant";
  text: string;
  has_breakpoint: boolean;
}

/** A request before it is encoded in an API format. See `RequestParts` in the Rust library. */
export interface RequestParts {
  system: TextBlock[];
  leading: TextBlock[];
  trailing: TextBlock[];
  tools: Array<{
    name: string;
    wire_name: string;
    mcp: [server: string, name: string] | null;
    description: string | null;
    schema: JsonObject;
    strict: boolean;
  }>;
  options: JsonObject;
  output: { schema: JsonObject; strict: boolean } | null;
  breakpoints: "none" | "cache_control" | "explicit";
}
