// A built prompt, its requests and their replies.

import type { Handle } from "./handle.js";
import { checkObject, convertToBytes, encodeJson } from "./json.js";
import type { NativePrompt } from "./native.js";
import { callNative, callWithNotes } from "./runtime.js";
import { StreamDecoder, decodeStream } from "./stream.js";
import type {
  JsonObject,
  ParseOptions,
  PromptJson,
  PromptTypes,
  Reply,
  RequestOptions,
  RequestParts,
  StreamEvent,
  UntypedPrompt,
} from "./types.js";

/** The result of `Pack.build`. Its properties are copies, so mutating one does not change a request. */
export class Prompt<Types extends PromptTypes = UntypedPrompt> {
  readonly #handle: Handle<NativePrompt>;
  readonly #onNote: (note: string) => void;
  #json: PromptJson | undefined;
  #system: string | undefined;

  /** @internal */
  constructor(handle: Handle<NativePrompt>, onNote: (note: string) => void) {
    this.#handle = handle;
    this.#onNote = onNote;
  }

  /** The system prompt. */
  get system(): string {
    return (this.#system ??= this.#callMethod((prompt) => prompt.getSystem()));
  }

  get model(): string {
    return this.#getField("model");
  }

  get provider(): string {
    return this.#getField("provider");
  }

  get family(): string {
    return this.#getField("family");
  }

  get variant(): string {
    return this.#getField("variant");
  }

  get api(): PromptJson["api"] {
    return this.#getField("api");
  }

  get nativeTools(): boolean {
    return this.#getField("native_tools");
  }

  get sections(): PromptJson["sections"] {
    return this.#getField("sections");
  }

  get tools(): PromptJson["tools"] {
    return this.#getField("tools");
  }

  get messages(): PromptJson["messages"] {
    return this.#getField("messages");
  }

  get placeholders(): PromptJson["placeholders"] {
    return this.#getField("placeholders");
  }

  get prompt(): string {
    return this.#getField("prompt");
  }

  /** The key `request` of `--format json`. */
  get options(): JsonObject {
    return this.#getField("request");
  }

  get output(): PromptJson["output"] {
    return this.#getField("output");
  }

  get hash(): string {
    return this.#getField("hash");
  }

  /** Returns the result of `promptc build --format json`. */
  toJSON(): PromptJson {
    return JSON.parse(this.#callMethod((prompt) => prompt.toJson()));
  }

  /** Returns the result of `promptc build --format text`. */
  toString(): string {
    return this.#callMethod((prompt) => prompt.toText());
  }

  /** Returns the request body. `Body` is the parameter type of the SDK that sends it. */
  request<Body extends object = JsonObject>(options: RequestOptions = {}): Body {
    return JSON.parse(this.requestText(options));
  }

  /** Returns the request body as JSON text, which keeps large integers and the order of numeric keys. */
  requestText(options: RequestOptions = {}): string {
    return this.#encodeRequest("encodeRequest", options);
  }

  /** Returns a request's contents in no API's format, for an adapter to a framework that encodes requests itself. */
  requestParts(options: RequestOptions = {}): RequestParts {
    return JSON.parse(this.#encodeRequest("encodeRequestParts", options));
  }

  /** Parses `response`: text, bytes, a response object or a list of stream events. */
  parse(response: string | object, options: ParseOptions = {}): Reply<Types> {
    const reasoning = readReasoning(options);
    const bytes = convertToBytes(response);
    if (bytes) return JSON.parse(this.#callMethod((prompt) => prompt.parseBytes(bytes, reasoning)));
    const body = encodeJson(response ?? null);
    return JSON.parse(this.#callMethod((prompt) => prompt.parseBody(body, reasoning)));
  }

  /** Decodes `chunks` of bytes or text, or an SDK's events. The result is asynchronous if `chunks` is. */
  parseStream(
    chunks: AsyncIterable<unknown> | ReadableStream,
    options?: ParseOptions,
  ): AsyncGenerator<StreamEvent<Types>, void>;
  parseStream(chunks: Iterable<unknown>, options?: ParseOptions): Generator<StreamEvent<Types>, void>;
  parseStream(chunks: unknown, options: ParseOptions = {}): unknown {
    return decodeStream(this.createDecoder(options), chunks);
  }

  /** Like `parseStream`, for a caller that receives each chunk in a callback. */
  createDecoder(options: ParseOptions = {}): StreamDecoder<Types> {
    const reasoning = readReasoning(options);
    return new StreamDecoder(() => this.#handle.getValue().createDecoder(reasoning));
  }

  #encodeRequest(method: "encodeRequest" | "encodeRequestParts", options: RequestOptions): string {
    checkObject("options", options);
    const json = encodeJson(options);
    return callWithNotes(this.#onNote, (notes) => this.#handle.getValue()[method](json, notes));
  }

  #getField<Key extends keyof PromptJson>(key: Key): PromptJson[Key] {
    return (this.#json ??= this.toJSON())[key];
  }

  #callMethod(call: (prompt: NativePrompt) => string): string {
    return callNative(() => call(this.#handle.getValue()));
  }
}

function readReasoning(options: ParseOptions): string | undefined {
  checkObject("options", options);
  return options.reasoning == null ? undefined : String(options.reasoning);
}
