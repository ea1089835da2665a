// Loads, builds, checks and compares packs.

import { Diff } from "./diff.js";
import { createError, printNote } from "./errors.js";
import { Handle, Pool } from "./handle.js";
import { checkObject, encodeJson, getTypeName } from "./json.js";
import type { AddonPack, NativePack, WasmModule } from "./native.js";
import type {
  ConstantInputs,
  InputName,
  MainArguments,
  MainTypes,
  PackTypes,
  UntypedPack,
  WithOptionalInputs,
} from "./pack-types.js";
import { Prompt } from "./prompt.js";
import { callNative, callWithNotes, getNative, platform, requireAddon } from "./runtime.js";
import type { BuildOptions, DiffOptions, JsonObject, OpenOptions, PackOptions, PromptTypes } from "./types.js";

/** The WebAssembly module would report these options as unknown keys. */
const SCAN_OPTIONS = ["workspace", "soulMap", "focus", "query", "skill"];

const packPool = new Pool(64);
const promptPool = new Pool(16);

/** An immutable snapshot of a pack's files. `Prompts` comes from `promptc types typescript`. */
export class Pack<Prompts extends PackTypes = UntypedPack> {
  readonly #handle: Handle<NativePack>;
  readonly #onNote: (note: string) => void;

  private constructor(load: () => NativePack, { onNote = printNote }: PackOptions = {}) {
    if (typeof load !== "function") throw new TypeError("create a Pack with Pack.open, Pack.builtin or Pack.fromFiles");
    this.#handle = new Handle(packPool, load);
    this.#onNote = onNote;
    callNative(() => this.#handle.getValue());
  }

  /** Loads the pack in `directory`, from the disk or from the git commit `options.revision`. It needs Node. */
  static open<Prompts extends PackTypes = UntypedPack>(
    directory: string | URL,
    options: OpenOptions = {},
  ): Pack<Prompts> {
    const { node } = platform;
    if (!node) {
      throw createError("usage", "Pack.open needs Node: pass the output of `promptc bundle` to Pack.fromFiles instead");
    }
    const path = node.convertToPath(directory);
    const revision = options.revision ?? undefined;
    if (revision === undefined && !platform.addon) {
      const fileSystem = node.createFileSystem();
      return new Pack(() => (getNative() as WasmModule).Pack.loadFromFileSystem(fileSystem, path), options);
    }
    const addon = requireAddon("revision");
    const pack = new Pack<Prompts>(() => addon.Pack.loadDirectory(path, revision), options);
    pack.#handle.pin();
    return pack;
  }

  /** Loads the built-in pack. */
  static builtin<Prompts extends PackTypes = UntypedPack>(options?: PackOptions): Pack<Prompts> {
    return new Pack(() => getNative().Pack.loadBuiltin(), options);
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
    return new Pack(() => getNative().Pack.loadFiles(json), options);
  }

  /** Returns a pack whose builds start from `inputs`, which are converted and validated only now. */
  withInputs<Name extends InputName<Prompts>>(
    inputs: ConstantInputs<Prompts, Name>,
  ): Pack<WithOptionalInputs<Prompts, Name>> {
    if (getTypeName(inputs) !== "Map") checkObject("inputs", inputs);
    const json = encodeJson(inputs);
    return new Pack(() => this.#handle.getValue().withInputs(json), { onNote: this.#onNote });
  }

  /** Builds a prompt for `model`, which may be null only if `variant` is set. */
  build<Name extends keyof Prompts & string>(
    model: string | null,
    options: { prompt: Name } & BuildOptions<Prompts[NoInfer<Name>]>,
  ): Prompt<Prompts[Name]>;
  build(model: string | null, ...options: MainArguments<MainTypes<Prompts>>): Prompt<MainTypes<Prompts>>;
  build(model: string | null, options: object = {}): Prompt<PromptTypes> {
    checkObject("options", options);
    for (const name of SCAN_OPTIONS) {
      if ((options as JsonObject)[name] != null) requireAddon(name);
    }
    const json = encodeJson({ ...options, model });
    const handle = new Handle(promptPool, (notes) => this.#handle.getValue().buildPrompt(json, notes));
    callWithNotes(this.#onNote, (notes) => {
      if (!handle.getValue(notes).isReproducible()) handle.pin();
    });
    return new Prompt(handle, this.#onNote);
  }

  /** Returns the findings of `promptc check --format json`. It needs the addon. */
  check(): JsonObject[] {
    requireAddon("check");
    return JSON.parse(callNative(() => this.#getAddonPack().checkPack()));
  }

  /** Compares `old` with this pack: for every model and input, or for one build if `model` is set. It needs the addon. */
  diff<OldPrompts extends PackTypes>(old: Pack<OldPrompts>, model?: string | null, options: DiffOptions = {}): Diff {
    requireAddon("diff");
    if (!(old instanceof Pack)) throw new TypeError(`\`old\` must be a Pack, not ${getTypeName(old)}`);
    checkObject("options", options);
    const { verbose, ...selection } = options;
    const json = encodeJson({ ...selection, model });
    const diff = callWithNotes(this.#onNote, (notes) =>
      this.#getAddonPack().diffPack(old.#getAddonPack(), json, Boolean(verbose), notes),
    );
    return new Diff(diff);
  }

  #getAddonPack(): AddonPack {
    return this.#handle.getValue() as AddonPack;
  }
}
