// Creates elements. Every string becomes a text node or an attribute value, never markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | null | undefined>} attributes Those that are not a string or true are omitted.
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string" || value === true) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/** @param {string} id */
export function getElement(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no element with the id ${id}`);
  return element;
}

/**
 * Replaces the children of `container`. An element with the same id as before keeps its focus and its open state.
 * @param {HTMLElement} container
 * @param {Child[]} children
 */
export function replaceContent(container, children) {
  const focusedId = container.contains(document.activeElement) ? document.activeElement?.id : undefined;
  const openStates = new Map([...container.querySelectorAll("details")].map((details) => [details.id, details.open]));
  container.replaceChildren(...children.flatMap((child) => child || []));
  for (const details of container.querySelectorAll("details")) {
    details.open = openStates.get(details.id) ?? details.open;
  }
  if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
}

/**
 * @param {string} id
 * @param {string} label
 * @param {string} text
 */
export function createCopyButton(id, label, text) {
  const button = createElement("button", { type: "button", id, "aria-live": "polite" }, label);
  button.addEventListener("click", async () => {
    button.textContent = await navigator.clipboard.writeText(text).then(
      () => "Copied",
      () => "The browser refused to copy",
    );
    setTimeout(() => (button.textContent = label), 1500);
  });
  return button;
}

/**
 * @param {string} title
 * @param {string} [detail]
 */
export function createEmptyState(title, detail) {
  return createElement(
    "div",
    { class: "empty" },
    createElement("h2", {}, title),
    createElement("p", {}, formatCode(detail ?? "")),
  );
}

/**
 * Shows each pair of backticks in a message of the compiler as code.
 * @param {string} message
 */
export function formatCode(message) {
  return message.split(/`([^`]*)`/).map((text, index) => (index % 2 ? createElement("code", {}, text) : text));
}

/** @param {number} count */
export function formatNumber(count) {
  return count.toLocaleString("en");
}

/** @param {number} difference */
export function formatDifference(difference) {
  return difference.toLocaleString("en", { signDisplay: "exceptZero" });
}
