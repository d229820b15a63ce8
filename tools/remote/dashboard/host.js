// The page about the host: its packs, its last reload and its observers.

import { fill, find, make, table } from "./page.js";

/**
 * @typedef {{secs: number, nanos: number}} Duration
 * @typedef {object} Problem
 * @property {"error" | "warning"} severity
 * @property {string | null} pack
 * @property {string} message
 * @property {string | null} help
 * @property {{file: string, line: number, column: number, text: string} | null} place
 */

/**
 * @typedef {object} Installed
 * @property {string} id
 * @property {string} name
 * @property {string} version
 * @property {string} description
 * @property {string[]} authors
 * @property {string} folder
 * @property {{id: string, range: string, optional: boolean}[]} dependencies
 * @property {string} state
 * @property {string | null} reason
 */

/**
 * @typedef {object} Status
 * @property {{id: string, name: string, project: string}} host
 * @property {{state: string, mode: string | null, run: string | null}} play
 * @property {number} generation
 * @property {string[]} stale
 * @property {Problem[]} problems
 * @property {Problem[]} failures
 * @property {Problem[]} switched_off
 * @property {Problem[]} failed_tests
 * @property {{folder: string, definitions: number, busy: Duration}[]} packs
 * @property {Installed[]} installed
 * @property {{packs: string[], took: Duration} | null} last_reload
 * @property {{holder: string, name: string, age: Duration, remaining: Duration}[]} observers
 */

/** @type {(time: Duration) => number} */
const seconds = (time) => time.secs + time.nanos / 1e9;

/** @type {(time: Duration) => string} */
const milliseconds = (time) => `${(seconds(time) * 1e3).toFixed(1)} ms`;

/**
 * @param {Installed} pack
 * @param {Status["packs"][number] | undefined} running
 * @returns {string[]}
 */
function packRow(pack, running) {
  const state = pack.state.replaceAll("_", " ");
  const needs = pack.dependencies.map(({ id, range, optional }) => `${id} ${range}${optional ? " (optional)" : ""}`);
  const about = [pack.name === pack.id ? "" : pack.name, pack.description, pack.authors.join(", "), pack.folder];
  return [
    pack.id,
    pack.version,
    pack.reason ? `${state}: ${pack.reason}` : state,
    needs.join(", "),
    running ? String(running.definitions) : "",
    running ? milliseconds(running.busy) : "",
    about.filter(Boolean).join(" · "),
  ];
}

/**
 * @param {Status} status
 * @returns {void}
 */
export function showHost({ packs, installed, stale, last_reload: reload, observers }) {
  const wentLive = reload ? `${reload.packs.join(", ") || "Files, settings or texts"} in ${milliseconds(reload.took)}` : "None since the host started.";
  fill(find("page-host", HTMLElement), [packs, installed, stale, reload, observers], () => [
    make("h2", {}, "Packs"),
    table(
      ["Pack", "Version", "State", "Needs", "Definitions", "Time in handlers", "About"],
      installed.map((pack) => packRow(pack, packs.find(({ folder }) => folder === pack.folder))),
      "No pack is installed.",
    ),
    make("h2", {}, "Last reload"),
    stale.length > 0
      ? make("p", { className: "failed" }, `Failed or held back: ${stale.join(", ")}. The older code is still running.`)
      : make("p", {}, wentLive),
    make("h2", {}, "Live observers"),
    table(
      ["Holder", "Name", "Age", "Ends within"],
      observers.map((it) => [it.holder, it.name, `${seconds(it.age).toFixed(1)} s`, `${seconds(it.remaining).toFixed(1)} s`]),
      "None, so a save reloads at once.",
    ),
  ]);
}
