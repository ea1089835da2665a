// Derives the signatures of `Pack` from the output of `promptc types typescript`.

import type { BuildOptions, PromptTypes, UntypedPrompt } from "./types.js";

/** The types of a pack's prompts, by name. */
export type PackTypes = Record<string, PromptTypes>;
export type UntypedPack = Record<string, UntypedPrompt>;

export type MainTypes<Prompts extends PackTypes> = "main" extends keyof Prompts ? Prompts["main"] : never;

/** The arguments that follow the model in a build of `main`. They are optional if no input is required. */
export type MainArguments<Main extends PromptTypes> = [Main] extends [never]
  ? [options: never]
  : object extends Main["inputs"]
    ? [options?: BuildOptions<Main> & { prompt?: "main" | undefined }]
    : [options: BuildOptions<Main> & { prompt?: "main" | undefined }];

/** The union of the inputs of each prompt. */
type AnyInputs<Prompts extends PackTypes> = Prompts[keyof Prompts]["inputs"];
type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;
type ValueOfAny<Union, Key> = Union extends unknown ? Union[Key & keyof Union] : never;

export type InputName<Prompts extends PackTypes> = KeyOfAny<AnyInputs<Prompts>> & string;

/** Values of the inputs `Name`. */
export type ConstantInputs<Prompts extends PackTypes, Name extends string> = {
  [Key in Name]: Exclude<ValueOfAny<AnyInputs<Prompts>, Key>, undefined>;
};

type WithOptionalKeys<Inputs, Name extends string> = Omit<Inputs, Name> & Partial<Pick<Inputs, Name & keyof Inputs>>;

/** `Prompts`, in which no prompt requires the inputs `Name`. */
export type WithOptionalInputs<Prompts extends PackTypes, Name extends string> = string extends keyof Prompts
  ? Prompts
  : {
      [Prompt in keyof Prompts]: {
        inputs: WithOptionalKeys<Prompts[Prompt]["inputs"], Name>;
        call: Prompts[Prompt]["call"];
        output: Prompts[Prompt]["output"];
      };
    };
