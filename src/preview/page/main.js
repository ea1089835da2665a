// Fetches what the state selects, and renders it after each change of the form or of the pack.

import { createElement, createEmptyState, getElement, replaceContent } from "./dom.js";
import { renderForm } from "./form.js";
import { renderComparison, renderPrompt, renderRequest, renderTools } from "./prompt.js";
import { renderChanges, renderFindings } from "./review.js";
import { applyWitness, clearState, createBuildRequest, getDefault, getValue, loadState, setValue } from "./state.js";

const VIEWS = {
  prompt: "Prompt",
  tools: "Tools",
  request: "Request",
  compare: "Compare",
  changes: "Changes",
  findings: "Findings",
};

/** @type {{ form?: Form, build?: Build, versus?: Build, review?: Review, error?: string | null }} */
const data = {};
/** @type {EventSource | undefined} */
let events;
/** What the view was last rendered from. */
let renderedKey = "";

function getView() {
  return Object.keys(VIEWS).find((view) => view === getValue("view")) ?? "prompt";
}

/**
 * @param {string} path
 * @param {object} [body]
 */
async function fetchJson(path, body) {
  const response = await fetch(`api/${path}`, body && { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Returns a function that runs `task`. The calls during a run cause one more run.
 * @param {() => Promise<void>} task
 */
function coalesceCalls(task) {
  let [isRunning, isRequested] = [false, false];
  return async () => {
    isRequested = true;
    if (isRunning) return;
    isRunning = true;
    while (isRequested) {
      isRequested = false;
      await task().catch((error) => (data.error = `The request to promptc failed: ${error.message}`));
      renderPage();
    }
    isRunning = false;
  };
}

const refreshBuild = coalesceCalls(async () => {
  if (!data.form) return;
  const request = createBuildRequest(data.form);
  const versus = {
    ...request,
    model: getValue("versus") || getDefault(data.form, "versus"),
    provider: null,
    variant: null,
  };
  const requests = getView() === "compare" ? [request, versus] : [request];
  /** @type {BuildResponse[]} */
  const [first, second] = await Promise.all(requests.map((body) => fetchJson("build", body)));
  data.build = first.build ?? data.build;
  data.versus = second && (second.build ?? data.versus);
  data.error = first.error ?? second?.error;
});

const refreshReview = coalesceCalls(async () => {
  data.review = await fetchJson("review");
});

const refreshPack = coalesceCalls(async () => {
  /** @type {PackResponse} */
  const { name, form, error } = await fetchJson("pack");
  getElement("pack-name").textContent = name;
  document.title = `${name} · promptc preview`;
  if (!form) data.error = error;
  // An unchanged form keeps its caret.
  if (form && JSON.stringify(form) !== JSON.stringify(data.form)) {
    data.form = form;
    renderForm(form, handleFormChange);
  }
  await refreshBuild();
  void refreshReview();
});

/** @param {string} key */
function handleFormChange(key) {
  // A preset changes the base values of other fields.
  if (key === "preset") showState();
  else void refreshBuild();
}

/** Updates the form and the view after a change of the state that did not come from a field. */
function showState() {
  if (data.form) renderForm(data.form, handleFormChange);
  renderPage();
  void refreshBuild();
}

/** @param {string[]} flags */
function showWitness(flags) {
  applyWitness(flags);
  showState();
  for (const group of getElement("form").querySelectorAll("details")) {
    group.open ||= group.querySelector("[data-is-set]") !== null;
  }
  getElement("tab-prompt").focus();
}

/** @param {string} view */
function selectView(view) {
  setValue("view", view === "prompt" ? null : view);
  showState();
  getElement(`tab-${view}`).focus();
}

function renderView() {
  const { build, versus, review } = data;
  const view = getView();
  if (view === "changes") return review ? renderChanges(review, showWitness) : [];
  if (view === "findings") return review ? renderFindings(review, showWitness) : [];
  if (!build)
    return data.error ? [createEmptyState("Nothing has been built yet", "Fix the error, and the page updates.")] : [];
  if (view === "compare") return versus ? renderComparison(build, versus) : [];
  return (view === "tools" ? renderTools : view === "request" ? renderRequest : renderPrompt)(build);
}

function renderPage() {
  const view = getView();
  /** @type {Record<string, number | undefined>} */
  const counts = {
    tools: data.build?.tools.length,
    changes: data.review?.diff?.changes.length,
    findings: data.review?.findings.length,
  };
  for (const name of Object.keys(VIEWS)) {
    const tab = getElement(`tab-${name}`);
    tab.ariaSelected = String(name === view);
    tab.tabIndex = name === view ? 0 : -1;
    tab.querySelector(".count")?.replaceChildren(String(counts[name] || ""));
  }
  getElement("error").hidden = !data.error;
  const isReview = view === "changes" || view === "findings";
  getElement("error-title").textContent =
    data.build && !isReview ? "The build fails. Below is the last good result." : "The build fails.";
  getElement("error-text").textContent = data.error ?? "";
  getElement("compare-field").hidden = view !== "compare";

  // An unchanged view keeps its text selection.
  const key = JSON.stringify([view, isReview ? data.review : [data.build ?? data.error, data.versus]]);
  if (key === renderedKey) return;
  renderedKey = key;
  const [panel, { scrollX, scrollY }] = [getElement("view"), window];
  const isSameView = panel.getAttribute("aria-labelledby") === `tab-${view}`;
  panel.setAttribute("aria-labelledby", `tab-${view}`);
  replaceContent(panel, renderView());
  window.scrollTo(scrollX, isSameView ? scrollY : Math.min(scrollY, panel.parentElement?.offsetTop ?? 0));
}

/** A hidden tab holds no connection, because a browser allows only six to one server. */
function updateConnection() {
  const showStatus = (/** @type {string} */ status) => {
    getElement("connection").textContent = status;
    getElement("connection").className = status.toLowerCase();
  };
  events?.close();
  if (document.hidden) return;
  events = new EventSource("api/events");
  events.addEventListener("open", () => showStatus("Live"));
  events.addEventListener("error", () => showStatus("Disconnected"));
  events.addEventListener("message", refreshPack);
}

function createTabs() {
  const names = Object.keys(VIEWS);
  for (const [name, label] of Object.entries(VIEWS)) {
    const attributes = { type: "button", role: "tab", id: `tab-${name}`, "aria-controls": "view" };
    const tab = createElement("button", attributes, label, createElement("span", { class: "count" }));
    tab.addEventListener("click", () => selectView(name));
    tab.addEventListener("keydown", (event) => {
      const index = { ArrowLeft: names.indexOf(name) - 1, ArrowRight: names.indexOf(name) + 1, Home: 0, End: -1 }[
        event.key
      ];
      if (index === undefined || event.altKey) return;
      event.preventDefault();
      selectView(names[(index + names.length) % names.length]);
    });
    getElement("tabs").append(tab);
  }
}

getElement("form").addEventListener("submit", (event) => event.preventDefault());
getElement("reset").addEventListener("click", () => {
  clearState(["view", "model", "versus", "prompt"]);
  showState();
});
// Following the link would replace the state in the fragment.
getElement("skip-link").addEventListener("click", (event) => {
  event.preventDefault();
  getElement("view").focus();
});
window.addEventListener("popstate", () => {
  loadState();
  showState();
});
document.addEventListener("visibilitychange", updateConnection);
getElement("inputs").toggleAttribute("open", matchMedia("(min-width: 52rem)").matches);
loadState();
createTabs();
renderPage();
updateConnection();
