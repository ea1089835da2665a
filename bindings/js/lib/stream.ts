// Decodes a streamed reply.

import { Handle, Pool } from "./handle.js";
import { convertToBytes, encodeJson, getTypeName } from "./json.js";
import type { NativeDecoder } from "./native.js";
import { callNative } from "./runtime.js";
import type { PromptTypes, StreamEvent, UntypedPrompt } from "./types.js";

/** It bounds the decoders that are abandoned. One that is evicted during its stream replays its chunks. */
const decoderPool = new Pool(4096);

type Step = (decoder: NativeDecoder) => string;

/** The result of `Prompt.createDecoder`. */
export class StreamDecoder<Types extends PromptTypes = UntypedPrompt> {
  /** The chunks so far, which are replayed if the decoder must be created again. */
  readonly #steps: Step[] = [];
  readonly #handle: Handle<NativeDecoder>;

  /** @internal */
  constructor(create: () => NativeDecoder) {
    this.#handle = new Handle(decoderPool, () => {
      const decoder = create();
      for (const step of this.#steps) step(decoder);
      return decoder;
    });
  }

  /** Decodes bytes, text or an SDK's event, and returns the events that it completes. */
  pushChunk(chunk: unknown): Array<StreamEvent<Types>> {
    const bytes = convertToBytes(chunk);
    if (bytes) return this.#runStep((decoder) => decoder.pushBytes(bytes));
    const event = encodeJson(chunk ?? null);
    return this.#runStep((decoder) => decoder.pushEvent(event));
  }

  /** Returns the remaining events, of which the last is `done`. */
  finishStream(): Array<StreamEvent<Types>> {
    return this.#runStep((decoder) => decoder.finishStream());
  }

  /** Frees the memory of the decoder. */
  close(): void {
    callNative(() => this.#handle.release());
  }

  #runStep(step: Step): Array<StreamEvent<Types>> {
    const events = callNative(() => step(this.#handle.getValue()));
    this.#steps.push(step);
    return JSON.parse(events);
  }
}

export function decodeStream(decoder: StreamDecoder, chunks: unknown): unknown {
  const source = Object(chunks);
  if (convertToBytes(chunks)) return decodeChunks(decoder, [chunks]);
  if (Symbol.asyncIterator in source) return decodeAsyncChunks(decoder, source);
  if (Symbol.iterator in source) return decodeChunks(decoder, source);
  // A ReadableStream is not iterable in every browser.
  if ("getReader" in source) return decodeAsyncChunks(decoder, readStream(source));
  throw new TypeError(`\`chunks\` must be an iterable or a ReadableStream, not ${getTypeName(chunks)}`);
}

function* decodeChunks(decoder: StreamDecoder, chunks: Iterable<unknown>): Generator<StreamEvent> {
  try {
    for (const chunk of chunks) yield* decoder.pushChunk(chunk);
    yield* decoder.finishStream();
  } finally {
    decoder.close();
  }
}

async function* decodeAsyncChunks(decoder: StreamDecoder, chunks: AsyncIterable<unknown>): AsyncGenerator<StreamEvent> {
  try {
    for await (const chunk of chunks) yield* decoder.pushChunk(chunk);
    yield* decoder.finishStream();
  } finally {
    decoder.close();
  }
}

async function* readStream(stream: ReadableStream): AsyncGenerator<unknown> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    await reader.cancel();
  }
}
