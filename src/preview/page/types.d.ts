// The JSON that views.rs sends.

interface PackResponse {
  name: string;
  form: Form | null;
  error: string | null;
}

interface Form {
  prompts: { name: string; description: string | null }[];
  variants: { id: string }[];
  providers: { id: string }[];
  presets: { name: string; inputs: Record<string, unknown> }[];
  inputs: Input[];
  models: string[];
}

interface Input {
  name: string;
  type: "text" | "bool" | "integer" | "number" | "list" | "map";
  default: unknown;
  sample: unknown;
  choices: unknown[];
  volatile: boolean;
  description: string | null;
  is_standard: boolean;
}

interface BuildResponse {
  build: Build | null;
  error: string | null;
}

interface Build {
  text: string;
  blocks: Block[];
  tools: { name: string; description: string; parameters: unknown; server?: string }[];
  request: { text?: string; notes?: string[]; error?: string };
  explanation: {
    model: { id: string; provider: string; api: string };
    variant: string;
    candidates: { chosen: boolean; reason: string }[];
    native_tools: boolean;
    native_reason: string;
    sections: Item[];
    tools: Item[];
    tokens: number;
    cached_tokens: number;
    cache_ends_before: [section: string, input: string] | null;
  };
}

interface Item {
  id: string;
  source: string;
  tokens: number;
  absent: string | null;
}

interface Block {
  id: string | null;
  source: string | null;
  role: string | null;
  tokens: number;
  is_cached: boolean;
  lines: Line[];
}

interface Line {
  file: string | null;
  line: number | null;
  text: string;
}

interface Review {
  findings: Finding[];
  diff?: {
    changes: Change[];
    edits: { file: string; line: number; state: string }[];
    tokens: { prompt: string; variant: string; before: number | null; after: number }[];
  };
  diff_error?: string;
}

/** What findings and changes have in common. */
interface Located {
  file?: string | null;
  line?: number | null;
  variants: string[];
  condition: string;
  /** The flags of the witness. */
  example: string[] | null;
}

interface Finding extends Located {
  code: string;
  message: string;
  hint: string;
  source_line?: string;
}

interface Change extends Located {
  kind: string;
  subject: string;
  summary?: string;
  rows: { old: Piece[] | null; new: Piece[] | null }[];
}

interface Piece {
  text: string;
  changed: boolean;
}
