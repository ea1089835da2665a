// The views of a build: its prompt, its tools, its request body, and a comparison with another.

import {
  createCopyButton,
  createElement,
  createEmptyState,
  formatCode,
  formatDifference,
  formatNumber,
} from "./dom.js";

/** @param {Build} build */
export function renderPrompt(build) {
  const { blocks, explanation } = build;
  const maxTokens = Math.max(1, ...blocks.map((block) => block.tokens));
  const boundaryIndex = blocks.findIndex((block) => !block.is_cached);
  const elements = blocks.map((block, index) => {
    if (!block.id && !block.role) return createElement("div", { class: "separator" }, createLines(block.lines, true));
    const header = createHeader(getBlockName(block), block.source ?? "", block.tokens, maxTokens);
    const id = `block-${getBlockName(block)}-${blocks.slice(0, index).filter((it) => getBlockName(it) === getBlockName(block)).length}`;
    return createElement(
      "details",
      { class: "card", id, open: true, "data-is-uncached": !block.is_cached },
      header,
      createLines(block.lines, true),
    );
  });
  const cause = explanation.cache_ends_before;
  const reason = cause
    ? `${cause[0]} reads the volatile input \`${cause[1]}\``
    : boundaryIndex < 0
      ? "everything above is stable"
      : "the next message reads a volatile input";
  const boundary = createElement(
    "div",
    { class: "boundary" },
    createElement("span", {}, createElement("b", {}, "Cache boundary: "), formatCode(reason)),
  );
  elements.splice(boundaryIndex < 0 ? blocks.length : boundaryIndex, 0, boundary);
  return [
    createSummary(build, createCopyButton("copy-prompt", "Copy prompt", build.text)),
    ...(blocks.length ? elements : [createEmptyState("The prompt is empty", "No section has text for these inputs.")]),
    createOmittedList("omitted-sections", "Omitted sections", explanation.sections),
  ];
}

/** @param {Build} build */
export function renderTools({ tools, explanation }) {
  const maxTokens = Math.max(1, ...explanation.tools.map((item) => item.tokens));
  const cards = tools.map((tool) => {
    const item = explanation.tools.find(
      ({ id, absent }) => !absent && (id === tool.name || (tool.server && tool.name.endsWith(id))),
    );
    return createElement(
      "details",
      { class: "card", id: `tool-${tool.name}` },
      createHeader(tool.name, item?.source ?? "", item?.tokens ?? 0, maxTokens),
      createElement("p", { class: "description" }, tool.description),
      createJson(JSON.stringify(tool.parameters, null, 2)),
    );
  });
  const mode = explanation.native_tools ? "Sent in the request" : "Described in the prompt as XML";
  return [
    tools.length
      ? createElement("p", { class: "note" }, formatCode(`${mode}: ${explanation.native_reason}.`))
      : createEmptyState("No tool is enabled"),
    ...cards,
    createOmittedList("omitted-tools", "Disabled tools", explanation.tools),
  ];
}

/** @param {Build} build */
export function renderRequest({ request, explanation }) {
  if (request.text === undefined) return [createElement("pre", { class: "card failure" }, request.error)];
  const title = createElement(
    "h2",
    {},
    `Body for ${explanation.model.provider}, in the ${explanation.model.api} format`,
  );
  return [
    ...(request.notes ?? []).map((note) => createElement("p", { class: "note" }, formatCode(note))),
    createElement(
      "div",
      { class: "card" },
      createElement("header", {}, title, createCopyButton("copy-request", "Copy body", request.text)),
      createJson(request.text, "request-body"),
    ),
  ];
}

/**
 * Shows the sections of both builds in aligned rows, and marks each line that the other build lacks.
 * @param {Build} left
 * @param {Build} right
 */
export function renderComparison(left, right) {
  const builds = [left, right];
  const sides = builds.map((build) => build.blocks.filter((block) => block.id || block.role));
  const knownLines = sides.map((blocks) => new Set(blocks.flatMap((block) => block.lines.map((line) => line.text))));
  const toolNames = builds.map((build) => build.tools.map((tool) => tool.name));
  const headers = builds.map(({ explanation }, side) => {
    const ownTools = toolNames[side].filter((name) => !toolNames[1 - side].includes(name));
    const difference = side ? ` (${formatDifference(explanation.tokens - left.explanation.tokens)})` : "";
    return createElement(
      "div",
      { class: "card model" },
      createElement("h2", {}, explanation.model.id),
      createElement(
        "p",
        {},
        `${explanation.variant} · ${explanation.native_tools ? "native" : "XML"} calls · ${formatNumber(explanation.tokens)} tokens${difference}`,
      ),
      ownTools.length > 0 && createElement("p", {}, `Tools only here: ${ownTools.join(", ")}`),
    );
  });
  const getText = (/** @type {Block | undefined} */ block) => block?.lines.map((line) => line.text).join("\n");
  const rows = alignBlocks(sides[0], sides[1]).map((pair, index) => {
    const [name, isEqual] = [
      pair.flatMap((block) => (block ? getBlockName(block) : []))[0],
      getText(pair[0]) === getText(pair[1]),
    ];
    const columns = pair.map((block, side) => {
      const isUnique = (/** @type {Line} */ line) => line.text.trim() !== "" && !knownLines[1 - side].has(line.text);
      const lines = block
        ? createLines(block.lines, false, isUnique)
        : createElement("p", { class: "absent" }, "Not in this prompt");
      return createElement(
        "div",
        { class: side ? "right" : "left", "data-model": builds[side].explanation.model.id },
        lines,
      );
    });
    const counts = isEqual ? "identical" : pair.map((block) => formatNumber(block?.tokens ?? 0)).join(" → ");
    return createElement(
      "details",
      { class: "card", id: `pair-${index}-${name}-${isEqual}`, open: !isEqual },
      createElement(
        "summary",
        {},
        createElement("h2", {}, name),
        createElement("span", { class: "source" }),
        createElement("span", { class: "tokens" }, counts),
      ),
      createElement("div", { class: "columns" }, columns),
    );
  });
  return [createElement("div", { class: "columns models" }, headers), ...rows];
}

/**
 * Pairs the blocks that have the same name, keeping the order of both lists.
 * @param {Block[]} left
 * @param {Block[]} right
 * @returns {(Block | undefined)[][]}
 */
function alignBlocks(left, right) {
  const [pairs, remaining] = [/** @type {(Block | undefined)[][]} */ ([]), [...right]];
  for (const block of left) {
    const index = remaining.findIndex((other) => getBlockName(other) === getBlockName(block));
    const skipped = remaining.splice(0, index + 1);
    const match = skipped.pop();
    pairs.push(...skipped.map((other) => [undefined, other]), [block, match]);
  }
  return [...pairs, ...remaining.map((other) => [undefined, other])];
}

/** @param {Block} block */
function getBlockName(block) {
  return block.id ?? (block.role ? `${block.role} message` : "");
}

/**
 * @param {Build} build
 * @param {HTMLElement} action
 */
function createSummary({ explanation, tools }, action) {
  const { model, tokens, cached_tokens: cachedTokens } = explanation;
  const facts = [
    ["Variant", explanation.variant, explanation.candidates.find((candidate) => candidate.chosen)?.reason],
    ["Provider", model.provider, `The ${model.api} API format`],
    [
      "Tools",
      tools.length ? `${tools.length} ${explanation.native_tools ? "native" : "XML"}` : "none",
      explanation.native_reason,
    ],
    ["Tokens", formatNumber(tokens), "The system prompt and the pack's tools, counted with o200k"],
    [
      "Cached",
      `${Math.floor((100 * cachedTokens) / (tokens || 1))}%`,
      `${formatNumber(cachedTokens)} tokens precede the first volatile input`,
    ],
  ];
  const entries = facts.map(([term, value, title]) =>
    createElement("div", { title }, createElement("dt", {}, term), createElement("dd", {}, value)),
  );
  return createElement("div", { class: "overview" }, createElement("dl", {}, entries), action);
}

/**
 * @param {string} name
 * @param {string} source
 * @param {number} tokens
 * @param {number} maxTokens The token count of a full bar.
 */
function createHeader(name, source, tokens, maxTokens) {
  const bar = createElement("span", { class: "bar", "aria-hidden": "true" });
  bar.style.setProperty("--fraction", String(tokens / maxTokens));
  return createElement(
    "summary",
    {},
    createElement("h2", {}, name),
    createElement("span", { class: "source" }, source),
    bar,
    createElement("span", { class: "tokens" }, formatNumber(tokens), createElement("small", {}, " tokens")),
  );
}

/**
 * @param {Line[]} lines
 * @param {boolean} showsSources Whether to show the file beside the first line from it, and the number beside each.
 * @param {(line: Line) => boolean} [isMarked]
 */
function createLines(lines, showsSources, isMarked) {
  let previousFile = "";
  const rows = lines.map((line) => {
    const file = line.file && line.file !== previousFile ? line.file : null;
    previousFile = line.file ?? previousFile;
    const attributes = { title: line.file && `${line.file}:${line.line}`, "data-is-marked": isMarked?.(line) };
    const origin =
      showsSources &&
      createElement(
        "span",
        { class: "origin" },
        createElement("span", {}, createElement("bdi", {}, file)),
        createElement("span", {}, line.line ? String(line.line) : null),
      );
    return createElement("div", attributes, origin, createElement("span", { class: "text" }, line.text));
  });
  return createElement("div", { class: "lines" }, rows);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Item[]} items
 */
function createOmittedList(id, title, items) {
  const omitted = items.filter((item) => item.absent);
  const entries = omitted.flatMap((item) => [
    createElement("dt", {}, item.id),
    createElement("dd", {}, formatCode(item.absent ?? "")),
  ]);
  const summary = createElement(
    "summary",
    {},
    title,
    createElement("span", { class: "count" }, String(omitted.length)),
  );
  return (
    omitted.length > 0 && createElement("details", { class: "omitted", id }, summary, createElement("dl", {}, entries))
  );
}

/**
 * @param {string} json Indented JSON, whose keys are highlighted.
 * @param {string} [id]
 */
function createJson(json, id) {
  const parts = json.split(/^( *"[^"\\\n]*")(?=:)/m);
  return createElement(
    "pre",
    { class: "json", id },
    parts.map((text, index) => (index % 2 ? createElement("b", {}, text) : text)),
  );
}
