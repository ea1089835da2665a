// The form, made from the declarations of the pack.

import { createElement, formatCode, getElement, replaceContent } from "./dom.js";
import { formatValue, getBaseValue, getDefault, getInputKey, getValue, setValue } from "./state.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/**
 * @param {Form} form
 * @param {(key: string) => void} onChange
 */
export function renderForm(form, onChange) {
  /**
   * Binds `control` to `key` of the state, which is absent while the control has `baseValue`.
   * @param {string} key
   * @param {string} label
   * @param {Control} control
   * @param {string} baseValue
   * @param {string | null} [description]
   */
  function createField(key, label, control, baseValue, description) {
    const checkbox = control instanceof HTMLInputElement && control.type === "checkbox" ? control : null;
    const [id, value] = [`field-${key}`, getValue(key) ?? baseValue];
    if (control instanceof HTMLSelectElement && ![...control.options].some((option) => option.value === value)) {
      control.append(createElement("option", { value }, value));
    }
    if (checkbox) checkbox.checked = value === "true";
    else control.value = value;
    control.id = id;
    const isStructured = control.matches(".json, [type=number], [list]");
    if (isStructured && !control.hasAttribute("placeholder")) control.setAttribute("placeholder", baseValue);
    if (description) control.setAttribute("aria-describedby", `${id}-description`);
    const field = createElement(
      "div",
      { class: checkbox ? "field switch" : "field", "data-is-set": value !== baseValue },
      createElement("label", { for: id }, label),
      control,
      description && createElement("p", { id: `${id}-description` }, formatCode(description)),
    );
    control.addEventListener("input", () => {
      // An empty field is a value only for text.
      const isEmpty = control.value === "" && isStructured;
      const newValue = checkbox ? String(checkbox.checked) : isEmpty ? baseValue : control.value;
      setValue(key, newValue === baseValue ? null : newValue);
      field.toggleAttribute("data-is-set", newValue !== baseValue);
      updateCounts();
      onChange(key);
    });
    return field;
  }

  /** @param {Input} input */
  const createInputField = (input) => {
    const traits = [input.default === null && "required", input.volatile && "volatile"].filter(Boolean).join(", ");
    const description = [input.description, traits && `(${traits})`].filter(Boolean).join(" ");
    return createField(getInputKey(input), input.name, createControl(input), getBaseValue(form, input), description);
  };
  const createModelControl = () => createElement("input", { type: "text", list: "models", autocapitalize: "off" });
  const [prompts, presets] = [form.prompts, form.presets].map((entries) => entries.map(({ name }) => name));
  const [providers, variants] = [form.providers, form.variants].map((entries) => entries.map(({ id }) => id));
  // It is the one standard input that most users set.
  const isPrimary = (/** @type {Input} */ input) => !input.is_standard || input.name === "native_tools";

  replaceContent(
    getElement("models"),
    form.models.map((value) => createElement("option", { value })),
  );
  replaceContent(getElement("target-fields"), [
    createField("model", "Model", createModelControl(), getDefault(form, "model")),
    createField("prompt", "Prompt", createSelect(prompts), getDefault(form, "prompt")),
    presets.length > 0 && createField("preset", "Preset", createSelect(presets, "None"), ""),
  ]);
  replaceContent(getElement("input-fields"), form.inputs.filter(isPrimary).map(createInputField));
  replaceContent(getElement("standard-fields"), form.inputs.filter((input) => !isPrimary(input)).map(createInputField));
  replaceContent(getElement("routing-fields"), [
    createField("provider", "Provider", createSelect(providers, "From the model id"), ""),
    createField("variant", "Variant", createSelect(variants, "By routing"), ""),
    createField("message", "User message", createElement("textarea", { rows: "2" }), "", "It ends the request body."),
  ]);
  replaceContent(getElement("compare-field"), [
    createField("versus", "Compare with", createModelControl(), getDefault(form, "versus")),
  ]);
  updateCounts();
}

/** Shows how many fields of each group differ from their defaults. */
function updateCounts() {
  for (const group of getElement("form").querySelectorAll("details")) {
    const setCount = group.querySelectorAll("[data-is-set]").length;
    group.querySelector(".count")?.replaceChildren(setCount ? `${setCount} set` : "");
  }
}

/**
 * @param {Input} input
 * @returns {Control}
 */
function createControl(input) {
  if (input.type === "bool") return createElement("input", { type: "checkbox" });
  if (input.choices.length && input.type !== "list") return createSelect(input.choices.map(formatValue));
  const placeholder = formatValue(input.sample);
  if (input.type === "integer" || input.type === "number") {
    return createElement("input", { type: "number", step: input.type === "integer" ? "1" : "any" });
  }
  return createElement("textarea", { rows: "1", class: input.type === "text" ? null : "json", placeholder });
}

/**
 * @param {string[]} values
 * @param {string} [emptyLabel] The label of an option for no value.
 */
function createSelect(values, emptyLabel) {
  const options = values.map((value) => createElement("option", { value }, value));
  return createElement("select", {}, emptyLabel && createElement("option", { value: "" }, emptyLabel), options);
}
