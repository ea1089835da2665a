// The state of the page is the fragment of its URL, which has room for long inputs.

const INPUT_PREFIX = "set.";
/** The keys that are also flags of `promptc build`. */
const OPTIONS = ["model", "provider", "variant", "prompt", "preset", "message"];

let state = new URLSearchParams();

/** Reads the state from the URL. */
export function loadState() {
  state = new URLSearchParams(location.hash.slice(1));
}

/** @param {string} key */
export function getValue(key) {
  return state.get(key);
}

/**
 * @param {string} key
 * @param {string | null} value Null removes the key.
 */
export function setValue(key, value) {
  if (value === null) state.delete(key);
  else state.set(key, value);
  history.replaceState(null, "", `#${state}`);
}

/** @param {Input} input */
export function getInputKey(input) {
  return INPUT_PREFIX + input.name;
}

/** @param {string[]} keptKeys */
export function clearState(keptKeys) {
  state = new URLSearchParams([...state].filter(([key]) => keptKeys.includes(key)));
  history.pushState(null, "", `#${state}`);
}

/**
 * Selects the build that `flags` describe, as a new entry of the browser's history.
 * @param {string[]} flags Pairs of a flag of `promptc build` and its value.
 */
export function applyWitness(flags) {
  clearState(["versus"]);
  for (let index = 0; index + 1 < flags.length; index += 2) {
    const [name, value] = [flags[index].slice(2), flags[index + 1]];
    const [input, ...parts] = value.split("=");
    if (name === "set") setValue(INPUT_PREFIX + input, parts.length ? parts.join("=") : "true");
    else if (OPTIONS.includes(name)) setValue(name, value);
  }
}

/**
 * Formats `value` as `--set` takes it.
 * @param {unknown} value
 */
export function formatValue(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/**
 * Returns the value that an input has unless the form sets it. A required input has a sample.
 * @param {Form} form
 * @param {Input} input
 */
export function getBaseValue(form, input) {
  const preset = form.presets.find(({ name }) => name === state.get("preset"));
  return formatValue(preset?.inputs[input.name] ?? input.default ?? input.sample);
}

/**
 * @param {Form} form
 * @param {"model" | "versus" | "prompt"} key
 */
export function getDefault(form, key) {
  if (key === "prompt") return form.prompts[0]?.name ?? "main";
  const others = form.models.filter((model) => key === "model" || model !== (state.get("model") ?? form.models[0]));
  return others.find((model) => key === "versus" && !model.startsWith(getFamily(form))) ?? others[0] ?? "";
}

/**
 * Returns the first word of the selected model's id.
 * @param {Form} form
 */
function getFamily(form) {
  return (state.get("model") ?? form.models[0] ?? "").split("-")[0];
}

/**
 * Returns the body of `/api/build`. It omits the inputs that the pack no longer declares.
 * @param {Form} form
 */
export function createBuildRequest(form) {
  const set = form.inputs.flatMap((input) => {
    const value = state.get(getInputKey(input)) ?? (input.default === null ? getBaseValue(form, input) : null);
    return value === null ? [] : `${input.name}=${value}`;
  });
  const options = Object.fromEntries([...state].filter(([key, value]) => OPTIONS.includes(key) && value));
  return { model: getDefault(form, "model"), prompt: getDefault(form, "prompt"), ...options, set };
}
