// The history of runs, and one run's report. Both only show what was recorded.

import { call, fill, find, make, messageOf, table } from "./page.js";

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
 * @property {number} seconds
 * @property {string | null} error
 * @typedef {object} Run A damaged one has only its id, status, reason and artifacts.
 * @property {string} id
 * @property {string} status
 * @property {string | null} reason
 * @property {{name: string, bytes: number | null}[]} artifacts
 * @property {string} [name]
 * @property {string} [kind]
 * @property {string} [mode]
 * @property {string} [started]
 * @property {unknown} [seconds]
 * @property {Tally} [evidence]
 * @property {Record<string, Tally | null>} [dimensions]
 * @property {Record<string, boolean>} [capabilities]
 * @property {Step[]} [steps]
 */

let pagesWanted = 1;

/** @type {(seconds: unknown) => string} */
const duration = (seconds) => (typeof seconds === "number" ? `${seconds.toFixed(2)} s` : "");

/** @type {(status: unknown) => HTMLElement} */
const badge = (status) => make("span", { className: String(status) }, String(status).replaceAll("_", " "));

/** @type {(run: Run) => string} */
const evidence = ({ evidence: it, reason }) =>
  it ? `${String(it.passed)} of ${String(it.required)} required steps; checks passed: ${String(it.checks_passed)}` : (reason ?? "");

/**
 * The run that is under way has no record yet, which is no damage.
 * @type {(run: Run, running: string | null) => Run}
 */
const asOfNow = (run, running) => (run.id === running && run.status === "damaged" ? { ...run, status: "running", reason: null } : run);

/**
 * @param {unknown} value
 * @returns {Node | string}
 */
function json(value) {
  if (value === null || value === undefined) return "";
  const entries = typeof value === "object" && !Array.isArray(value) ? Object.entries(value) : [];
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
    runs.push(...answer.runs.map((run) => asOfNow(run, running)));
    more = answer.more;
  }
  fill(find("page-results", HTMLElement), runs, () => [
    make("h2", {}, "History"),
    table(
      ["Run", "Started", "Kind", "Status", "Mode", "Duration", "Evidence"],
      runs.map((run) => [
        make("a", { href: `#run/${encodeURIComponent(run.id)}` }, run.name ?? run.id),
        run.started ? new Date(run.started).toLocaleString() : "",
        run.kind ?? "",
        badge(run.status),
        run.mode ?? "",
        duration(run.seconds),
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
  const text = make("pre", {});
  const details = make("details", {}, make("summary", {}, `${name} (${String(bytes)} bytes)`), text);
  details.addEventListener("toggle", () => {
    /** @type {Promise<{text: string}>} */ (call("artifact", { run, name })).then(
      (answer) => (text.textContent = answer.text),
      (/** @type {unknown} */ error) => (text.textContent = messageOf(error)),
    );
  }, { once: true });
  return details;
}

/**
 * @param {string} id
 * @param {string | null} running
 * @returns {Promise<void>}
 */
export async function showRun(id, running) {
  const run = asOfNow(await call("result", { run: id }), running);
  const facts = [run.kind, run.mode && `mode ${run.mode}`, duration(run.seconds), run.id].filter(Boolean);
  fill(find("page-run", HTMLElement), run, () => [
    make("h2", {}, `${run.name ?? run.id}: `, badge(run.status)),
    make("p", {}, run.reason ?? ""),
    make("p", { className: "dim" }, facts.join(" · ")),
    make("h2", {}, "Dimensions"),
    table(
      ["Dimension", "Observable here", "Required", "Passed", "Failed", "Unobservable"],
      Object.entries(run.dimensions ?? {}).map(([name, it]) => [
        name,
        run.capabilities?.[name] ? "yes" : "no",
        ...[it?.required, it?.passed, it?.failed, it?.unobservable].map(String),
      ]),
      "None were recorded.",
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
      "None were recorded.",
    ),
    make("h2", {}, "Artifacts"),
    ...run.artifacts.map((it) => artifact(run.id, it)),
  ]);
}
