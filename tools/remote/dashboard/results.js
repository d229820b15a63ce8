// The history of runs, and one run's report. Both only show what was recorded.

import { ExactNumber, call, isOutOfTouch } from "./api.js";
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
 * @typedef {{id: string, name: string, bytes: number | null, text?: string, error?: string}} Artifact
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

/** How many runs were listed when older ones were asked for, until those are shown. */
let listedBefore = 0;
/** The texts of the artifacts that have been opened, by their details' ids. @type {Map<string, string>} */
const texts = new Map();

/** @type {() => number} */
const pagesWanted = () => Number(sessionStorage.getItem("pages") ?? 1);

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
 * A record has `null` both for that value and for none.
 * @param {Step} step
 * @returns {boolean}
 */
function hasReadItsValue({ do: verb, status, error }) {
  if (verb !== "expect") return verb === "set" && status === "passed";
  return ["passed", "waiting", "interrupted"].includes(status) || (error ?? "").startsWith("expected ");
}

/**
 * @param {unknown} value
 * @param {boolean} isNullAValue
 * @param {string} id
 * @returns {Node | string}
 */
function json(value, isNullAValue, id) {
  if (value === undefined || (value === null && !isNullAValue)) return "";
  const isMap = typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
  const entries = isMap ? Object.entries(value) : [];
  const text = entries.map(([key, it]) => `${key}: ${JSON.stringify(it)}`).join("\n") || JSON.stringify(value);
  if (text.length <= 200) return make("pre", {}, text);
  const summary = Array.isArray(value) ? `a list of ${String(value.length)}` : `${text.slice(0, 30)}…`;
  return make("details", { id }, make("summary", {}, summary), make("pre", {}, JSON.stringify(value, null, 2)));
}

/**
 * @param {string | null} running
 * @returns {Promise<void>}
 */
export async function showHistory(running) {
  /** @type {Run[]} */
  const runs = [];
  const [pages, firstOlder] = [pagesWanted(), listedBefore];
  let more = true;
  for (let page = 0; more && page < pages; page += 1) {
    /** @type {{runs: Run[], more: boolean}} */
    const answer = await call("results", { before: runs.at(-1)?.id });
    for (const run of answer.runs) {
      runs.push(run.id === running ? await call("scenario_status", { run: running, limit: 1 }) : run);
    }
    more = answer.more;
  }
  // Without the clock of a run that is under way, so that its link stays in place for a click or a key.
  const listed = runs.map((run) => [run.id, run.name, run.status, evidence(run)]);
  fill(find("page-results", HTMLElement), [listed, more], () => [
    make("h2", {}, "History"),
    table(
      ["Run", "Status", "Started", "Kind", "Mode", "Duration", "Evidence"],
      runs.map((run) => [
        make("a", { id: `run ${run.id}`, href: `#run/${encodeURIComponent(run.id)}` }, run.name ?? run.id),
        badge(run.status),
        run.started ? new Date(run.started).toLocaleString() : "",
        run.kind ?? "",
        run.mode ?? "",
        run.status === "running" ? "" : duration(run.seconds),
        evidence(run),
      ]),
      "No scenario has run in this project yet.",
    ),
    more ? make("button", { id: "older", onclick: askForOlder }, "Show older runs") : "",
  ]);
  if (firstOlder > 0) {
    listedBefore = 0;
    document.getElementById(`run ${(runs[firstOlder] ?? runs.at(-1))?.id}`)?.focus();
  }
}

/** @returns {void} */
function askForOlder() {
  if (listedBefore > 0) return;
  listedBefore = find("page-results", HTMLElement).querySelectorAll("tbody tr").length;
  sessionStorage.setItem("pages", String(pagesWanted() + 1));
}

/**
 * It has its text only once it has been opened.
 * @param {string} run
 * @param {{name: string, bytes: number | null}} artifact
 * @returns {Promise<Artifact>}
 */
async function readArtifact(run, { name, bytes }) {
  const id = `artifact ${run} ${name}`;
  if (!texts.has(id) && document.getElementById(id)?.hasAttribute("open")) {
    try {
      texts.set(id, /** @type {{text: string}} */ (await call("artifact", { run, name })).text);
    } catch (error) {
      if (!isOutOfTouch(error)) return { id, name, bytes, error: messageOf(error) };
    }
  }
  return { id, name, bytes, text: texts.get(id) };
}

/**
 * @param {Artifact} artifact
 * @returns {HTMLElement}
 */
function artifact({ id, name, bytes, text, error }) {
  if (bytes === null) return make("p", { className: "damaged" }, `${name} is missing`);
  const details = make("details", { id }, make("summary", {}, `${name} (${String(bytes)} bytes)`));
  if (error !== undefined) details.append(make("p", { className: "failed" }, error));
  if (text !== undefined) details.append(name.endsWith(".md") ? formatted(text) : make("pre", {}, text));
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
  const artifacts = await Promise.all((run.artifacts ?? []).map((it) => readArtifact(run.id, it)));
  if (left.aborted) return;
  const facts = [run.kind, run.mode && `mode ${run.mode}`, duration(run.seconds), run.id].filter(Boolean);
  const isOver = run.status !== "running";
  const none = isOver ? "None were recorded." : "They are shown when the run has ended.";
  fill(find("page-run", HTMLElement), [run, artifacts.map(({ text, error }) => [text?.length, error])], () => [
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
        json(step.expected, step.do === "set", `expected ${String(step.number)}`),
        json(step.observed, hasReadItsValue(step), `observed ${String(step.number)}`),
        duration(step.seconds),
        step.error ?? "",
      ]),
      none,
    ),
    ...(isOver ? [make("h2", {}, "Artifacts"), ...artifacts.map(artifact)] : []),
  ]);
}
