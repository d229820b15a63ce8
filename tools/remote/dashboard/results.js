// The history of runs, and one run's report. Both only show what was recorded.

import { ExactNumber, call } from "./api.js";
import { formatted } from "./markdown.js";
import { fill, find, make, messageOf, table } from "./page.js";

/**
 * @typedef {{required: number, passed: number, failed: number, unobservable: number, checks_passed: number}} Tally
 * @typedef {object} Step
 * @property {number} number
 * @property {string} do
 * @property {string} target
 * @property {boolean} optional
 * @property {string} status
 * @property {unknown} expected
 * @property {unknown} observed
 * @property {number | ExactNumber} seconds
 * @property {string | null} error
 * @typedef {object} Run A damaged one has only its id, status, reason and artifacts, and one that another host is playing also its name.
 * @property {string} id
 * @property {string} status
 * @property {string | null} reason
 * @property {{name: string, bytes: number | null}[]} [artifacts]
 * @property {string} [name]
 * @property {string} [kind]
 * @property {string} [mode]
 * @property {string} [started]
 * @property {unknown} [seconds]
 * @property {Tally} [evidence]
 * @property {Record<string, Tally | null>} [dimensions]
 * @property {Record<string, boolean>} [capabilities]
 * @property {Step[]} [steps]
 * @property {string | null} [next_cursor]
 */

const LARGEST_PAGE = 50;

let pagesWanted = 1;

/** @type {(seconds: unknown) => string} */
const duration = (seconds) => (typeof seconds === "number" || seconds instanceof ExactNumber ? `${Number(seconds).toFixed(2)} s` : "");

/** @type {(status: unknown) => HTMLElement} */
const badge = (status) => make("span", { className: String(status) }, String(status).replaceAll("_", " "));

/** @type {(run: Run) => string} */
const evidence = ({ evidence: it, reason }) =>
  it ? `${String(it.passed)} of ${String(it.required)} required steps; checks passed: ${String(it.checks_passed)}` : (reason ?? "");

/**
 * The run that the host is playing, which has no record yet.
 * @param {string} run
 * @returns {Promise<Run>}
 */
async function progress(run) {
  /** @type {Run} */
  const first = await call("scenario_status", { run, limit: LARGEST_PAGE });
  const steps = first.steps ?? [];
  let cursor = first.next_cursor;
  while (cursor && steps.at(-1)?.status !== "not_run") {
    /** @type {Run} */
    const page = await call("scenario_status", { run, limit: LARGEST_PAGE, cursor });
    steps.push(...(page.steps ?? []));
    cursor = page.next_cursor;
  }
  const current = steps.find(({ status }) => status === "not_run");
  if (current && first.status === "running") current.status = "waiting";
  return { ...first, steps };
}

/**
 * @param {unknown} value
 * @returns {Node | string}
 */
function json(value) {
  if (value === null || value === undefined) return "";
  const isMap = typeof value === "object" && !Array.isArray(value) && !(value instanceof ExactNumber);
  const entries = isMap ? Object.entries(value) : [];
  const text = entries.map(([key, it]) => `${key}: ${JSON.stringify(it)}`).join("\n") || JSON.stringify(value);
  if (text.length <= 200) return make("pre", {}, text);
  const summary = Array.isArray(value) ? `a list of ${String(value.length)}` : `${text.slice(0, 30)}…`;
  return make("details", {}, make("summary", {}, summary), make("pre", {}, JSON.stringify(value, null, 2)));
}

/**
 * @param {string | null} running
 * @returns {Promise<void>}
 */
export async function showHistory(running) {
  /** @type {Run[]} */
  const runs = [];
  let more = true;
  for (let page = 0; more && page < pagesWanted; page += 1) {
    /** @type {{runs: Run[], more: boolean}} */
    const answer = await call("results", { before: runs.at(-1)?.id });
    for (const run of answer.runs) {
      runs.push(run.id === running ? await call("scenario_status", { run: running, limit: 1 }) : run);
    }
    more = answer.more;
  }
  // Without the clock of a run that is under way, so that its link stays in place for a click or a key.
  const listed = runs.map((run) => [run.id, run.status, evidence(run)]);
  fill(find("page-results", HTMLElement), listed, () => [
    make("h2", {}, "History"),
    table(
      ["Run", "Status", "Started", "Kind", "Mode", "Duration", "Evidence"],
      runs.map((run) => [
        make("a", { href: `#run/${encodeURIComponent(run.id)}` }, run.name ?? run.id),
        badge(run.status),
        run.started ? new Date(run.started).toLocaleString() : "",
        run.kind ?? "",
        run.mode ?? "",
        run.status === "running" ? "" : duration(run.seconds),
        evidence(run),
      ]),
      "No scenario has run in this project yet.",
    ),
    more ? make("button", { onclick: () => (pagesWanted += 1) }, "Show older runs") : "",
  ]);
}

/**
 * @param {string} run
 * @param {{name: string, bytes: number | null}} artifact
 * @returns {HTMLElement}
 */
function artifact(run, { name, bytes }) {
  if (bytes === null) return make("p", { className: "damaged" }, `${name} is missing`);
  const details = make("details", {}, make("summary", {}, `${name} (${String(bytes)} bytes)`));
  details.addEventListener("toggle", () => {
    /** @type {Promise<{text: string}>} */ (call("artifact", { run, name })).then(
      ({ text }) => details.append(name.endsWith(".md") ? formatted(text) : make("pre", {}, text)),
      (/** @type {unknown} */ error) => details.append(make("p", { className: "failed" }, messageOf(error))),
    );
  }, { once: true });
  return details;
}

/**
 * @param {string} id
 * @param {string | null} running
 * @param {AbortSignal} left
 * @returns {Promise<void>}
 */
export async function showRun(id, running, left) {
  /** @type {Run} */
  const run = await (id === running ? progress(id) : call("result", { run: id }));
  if (left.aborted) return;
  const facts = [run.kind, run.mode && `mode ${run.mode}`, duration(run.seconds), run.id].filter(Boolean);
  const isOver = run.status !== "running";
  const none = isOver ? "None were recorded." : "They are shown when the run has ended.";
  fill(find("page-run", HTMLElement), run, () => [
    make("h2", {}, `${run.name ?? run.id}: `, badge(run.status)),
    make("p", {}, run.reason ?? evidence(run)),
    make("p", { className: "dim" }, facts.join(" · ")),
    make("h2", {}, "Dimensions"),
    table(
      ["Dimension", "Observable", "Required", "Passed", "Failed", "Unobservable"],
      Object.entries(run.dimensions ?? {}).map(([name, it]) => [
        name,
        run.capabilities?.[name] ? "yes" : "no",
        ...[it?.required, it?.passed, it?.failed, it?.unobservable].map(String),
      ]),
      none,
    ),
    make("h2", {}, "Steps"),
    table(
      ["Step", "Target", "Status", "Expected", "Observed", "Duration", "Error"],
      (run.steps ?? []).map((step) => [
        `${String(step.number)} ${step.do}${step.optional ? " (optional)" : ""}`,
        step.target,
        badge(step.status),
        json(step.expected),
        json(step.observed),
        duration(step.seconds),
        step.error ?? "",
      ]),
      none,
    ),
    ...(isOver ? [make("h2", {}, "Artifacts"), ...(run.artifacts ?? []).map((it) => artifact(run.id, it))] : []),
  ]);
}
