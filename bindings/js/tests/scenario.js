// Uses the package without any API of Node, so that every runtime can run it.

export const CONVERSATION = [
  { role: "user", content: "Why is this red? \u{1F534}" },
  { role: "assistant", content: [{ type: "tool_call", id: "c1", name: "read_file", arguments: { path: "é.css" } }] },
  { role: "tool", content: [{ type: "tool_result", id: "c1", content: "body {}" }] },
];

/** Calls `operation` with more and more stack, until it succeeds. Returns whether that replaced the instance. */
function exhaustStack(operation) {
  const FRAMES_PER_ATTEMPT = 20;
  const { Instance } = WebAssembly;
  let hasRestarted = false;
  let isDone = false;
  WebAssembly.Instance = function (module, imports) {
    hasRestarted = true;
    return new Instance(module, imports);
  };
  function recurse(depth) {
    try {
      recurse(depth + 1);
    } catch {
      // The stack is exhausted.
    }
    if (isDone || depth % FRAMES_PER_ATTEMPT > 0) return;
    operation();
    isDone = true;
  }
  // Compiling a JavaScript function needs more stack than the whole operation, so it must happen first.
  operation();
  recurse(0);
  WebAssembly.Instance = Instance;
  return hasRestarted;
}

export async function runScenario({ Pack }, { bundle, variants }) {
  const builtin = Pack.builtin({ onNote() {} });
  const builds = variants.flatMap((variant) =>
    [false, true].map((native_tools) => {
      const prompt = builtin.build(null, { variant, inputs: { cwd: "/srv/café", native_tools } });
      const body = prompt.request({ conversation: CONVERSATION, stream: true, temperature: 0.7 });
      return { text: String(prompt), json: prompt.toJSON(), body };
    }),
  );
  const pack = Pack.fromFiles(bundle);
  const prompt = pack.build("gpt-4.1", { inputs: { customer: "Noor", signed_in: true } });
  const hasRestarted = exhaustStack(() => builtin.build("gpt-5"));
  const events = [];
  for await (const event of prompt.parseStream(new Response("<find_order><number>7</number></find_order>").body)) {
    events.push(event);
  }
  return { builds, hasRestarted, system: prompt.system, reply: events.at(-1).result };
}
