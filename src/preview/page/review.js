// The views of the whole pack: its diff against HEAD, and its findings.

import { createElement, createEmptyState, formatCode, formatDifference, formatNumber } from "./dom.js";

/** @typedef {(flags: string[]) => void} WitnessHandler */

/**
 * @param {Review} review
 * @param {WitnessHandler} onWitness
 */
export function renderChanges({ diff, diff_error: error }, onWitness) {
  if (!diff) return [createEmptyState("There is no diff against HEAD", error)];
  const equivalent = diff.edits
    .filter((edit) => edit.state === "equivalent")
    .map((edit) => `${edit.file}:${edit.line}`);
  const proof = equivalent.length ? `Proved equivalent: ${equivalent.join(", ")}` : "";
  if (!diff.changes.length) return [createEmptyState("No change to any prompt since HEAD", proof)];
  const cards = diff.changes.map((change, index) => {
    const rows = change.rows.map((row) =>
      createElement(
        "div",
        { class: "columns" },
        createSide(row.old, "del", row.new),
        createSide(row.new, "ins", row.old),
      ),
    );
    const body = change.summary
      ? createElement("p", { class: "description" }, change.summary)
      : createElement("div", { class: "diff" }, rows);
    return createCard(`change-${index}`, change.kind, change.subject, change, body, onWitness);
  });
  const counts = diff.tokens.flatMap(({ prompt, variant, before, after }) => [
    createElement("dt", {}, prompt === "main" ? variant : `${prompt}: ${variant}`),
    createElement(
      "dd",
      {},
      `${formatNumber(before ?? 0)} → ${formatNumber(after)} (${formatDifference(after - (before ?? 0))})`,
    ),
  ]);
  const summary = createElement("summary", {}, "Token count of each witness");
  return [
    ...cards,
    proof && createElement("p", { class: "note" }, proof),
    counts.length > 0 &&
      createElement(
        "details",
        { class: "omitted", id: "token-changes", open: true },
        summary,
        createElement("dl", {}, counts),
      ),
  ];
}

/**
 * @param {Review} review
 * @param {WitnessHandler} onWitness
 */
export function renderFindings({ findings }, onWitness) {
  if (!findings.length) return [createEmptyState("No findings", "`check` covers every model and every input value.")];
  return findings.map((finding, index) => {
    const source = finding.source_line && createElement("pre", {}, finding.source_line);
    const hint = finding.hint && createElement("p", { class: "description" }, formatCode(finding.hint));
    const card = createCard(
      `finding-${index}`,
      finding.code,
      finding.message,
      finding,
      createElement("div", {}, source, hint),
      onWitness,
    );
    card.classList.add("finding");
    return card;
  });
}

/**
 * @param {string} id
 * @param {string} tag
 * @param {string} title
 * @param {Located} item
 * @param {HTMLElement} body
 * @param {WitnessHandler} onWitness
 */
function createCard(id, tag, title, { file, line, variants, condition, example }, body, onWitness) {
  const button = example?.length
    ? createElement("button", { type: "button", id, title: `promptc build ${example.join(" ")}` }, "Show witness")
    : null;
  button?.addEventListener("click", () => onWitness(example ?? []));
  const scope = [
    file && `${file}:${line}`,
    variants.length && `in ${variants.join(", ")}`,
    condition && `when ${condition}`,
  ];
  const heading = createElement(
    "div",
    {},
    createElement("h2", {}, createElement("span", { class: "tag" }, tag), formatCode(title)),
    createElement("p", {}, scope.filter(Boolean).join(" · ")),
  );
  return createElement("article", { class: "card" }, createElement("header", {}, heading, button), body);
}

/**
 * @param {Piece[] | null} pieces
 * @param {"del" | "ins"} tag The element of a changed piece.
 * @param {Piece[] | null} otherPieces
 */
function createSide(pieces, tag, otherPieces) {
  const isContext = JSON.stringify(pieces) === JSON.stringify(otherPieces);
  const children = (pieces ?? []).map((piece) => (piece.changed ? createElement(tag, {}, piece.text) : piece.text));
  return createElement(
    "div",
    { class: `${tag} ${pieces ? (isContext ? "context" : "changed") : "missing"}` },
    children,
  );
}
