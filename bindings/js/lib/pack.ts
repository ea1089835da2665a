// Loads packs and builds prompts.

import { createError, printNote } from "./errors.js";
import { InputCache } from "./inputs.js";
import { checkObject, encodeJson, getTypeName } from "./json.js";
import type { Native, NativePack } from "./native.js";
import { Prompt, promptPool } from "./prompt.js";
import { Handle, Pool, callNative, platform } from "./runtime.js";
import type { BuildOptions, PackOptions, PromptTypes, UntypedPrompt } from "./types.js";

const packPool = new Pool(64);

/** The types of a pack's prompts, by name. */
export type PackTypes = Record<string, PromptTypes>;
type UntypedPack = Record<string, UntypedPrompt>;

/** The arguments that follow the model in a build of `main`. They are optional if no input is required. */
type MainArguments<Main extends PromptTypes> = [Main] extends [never]
  ? [options: never]
  : object extends Main["inputs"]
    ? [options?: BuildOptions<Main> & { prompt?: "main" | undefined }]
    : [options: BuildOptions<Main> & { prompt?: "main" | undefined }];
type MainTypes<Prompts extends PackTypes> = "main" extends keyof Prompts ? Prompts["main"] : never;

/** An immutable snapshot of a pack's files. `Prompts` comes from `promptc types typescript`. */
export class Pack<Prompts extends PackTypes = UntypedPack> {
  readonly #handle: Handle<NativePack>;
  readonly #onNote: (note: string) => void;
  readonly #inputCache = new InputCache();

  private constructor(load: (native: Native) => NativePack, { onNote = printNote }: PackOptions = {}) {
    if (typeof load !== "function") throw new TypeError("create a Pack with Pack.open, Pack.builtin or Pack.fromFiles");
    this.#handle = new Handle(packPool, load);
    this.#onNote = onNote;
    callNative((native) => this.#handle.getValue(native));
  }

  /** Loads the pack in `directory`. It needs Node's file system. */
  static open<Prompts extends PackTypes = UntypedPack>(directory: string | URL, options?: PackOptions): Pack<Prompts> {
    if (!platform.openDirectory) {
      throw createError("usage", "Pack.open needs Node: pass the output of `promptc bundle` to Pack.fromFiles instead");
    }
    const { fileSystem, path } = platform.openDirectory(directory);
    return new Pack((native) => native.Pack.loadDirectory(fileSystem, path), options);
  }

  /** Loads the built-in pack. */
  static builtin<Prompts extends PackTypes = UntypedPack>(options?: PackOptions): Pack<Prompts> {
    return new Pack((native) => native.Pack.loadBuiltin(), options);
  }

  /** Loads a pack from `files`, which maps each relative path to its text. */
  static fromFiles<Prompts extends PackTypes = UntypedPack>(
    files: Readonly<Record<string, string>> | ReadonlyMap<string, string>,
    options?: PackOptions,
  ): Pack<Prompts> {
    const isMap = getTypeName(files) === "Map";
    if (!isMap) checkObject("files", files);
    for (const [path, text] of isMap ? (files as ReadonlyMap<string, string>) : Object.entries(files)) {
      if (typeof text !== "string")
        throw new TypeError(`the file \`${path}\` must be a string, not ${getTypeName(text)}`);
    }
    const json = encodeJson(files);
    return new Pack((native) => native.Pack.loadFiles(json), options);
  }

  /** Builds a prompt for `model`, which may be null only if `variant` is set. */
  build<Name extends keyof Prompts & string>(
    model: string | null,
    options: { prompt: Name } & BuildOptions<Prompts[NoInfer<Name>]>,
  ): Prompt<Prompts[Name]>;
  build(model: string | null, ...options: MainArguments<MainTypes<Prompts>>): Prompt<MainTypes<Prompts>>;
  build(model: string | null, options: object = {}): Prompt<PromptTypes> {
    checkObject("options", options);
    const selection = this.#inputCache.encodeSelection(model, options as Record<string, unknown>);
    const handle = new Handle(promptPool, (native, notes) =>
      this.#inputCache.buildPrompt(this.#handle.getValue(native), selection, notes),
    );
    const notes: string[] = [];
    callNative((native) => handle.getValue(native, notes));
    for (const note of notes) this.#onNote(note);
    return new Prompt(handle, this.#onNote);
  }
}
