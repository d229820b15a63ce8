// The page about the host: its packs, its last reload and its observers.

import { count, fill, find, make, table } from "./page.js";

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
 * @property {{name: string, about: string | null, allowed: boolean}[]} permissions
 * @property {string} state
 * @property {string | null} reason
 */

/**
 * @typedef {object} Running
 * @property {string} folder
 * @property {number} definitions
 * @property {Duration} busy
 * @property {Duration} frame_time
 * @property {number} frame_share
 * @property {number} behind
 * @property {number} memory
 * @property {number} stored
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
 * @property {Running[]} packs
 * @property {Installed[]} installed
 * @property {{packs: string[], took: Duration} | null} last_reload
 * @property {{holder: string, name: string, age: Duration, remaining: Duration}[]} observers
 */

/** @type {(time: Duration) => number} */
const seconds = (time) => time.secs + time.nanos / 1e9;

/** @type {(time: Duration) => string} */
const milliseconds = (time) => `${(seconds(time) * 1e3).toFixed(1)} ms`;

/** @type {(bytes: number) => string} */
const size = (bytes) => (bytes < 2 ** 20 ? `${(bytes / 2 ** 10).toFixed(0)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`);

/**
 * @param {Running} pack
 * @returns {string}
 */
function frame({ frame_time: time, frame_share: share, behind }) {
  const late = behind > 0 ? `, ${count(behind, "event")} behind` : "";
  return `${(seconds(time) * 1e3).toFixed(2)} ms (${(share * 100).toFixed(1)}%)${late}`;
}

/**
 * @param {Installed} pack
 * @param {Running | undefined} running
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
    pack.permissions.map(({ name, allowed }) => `${name}: ${allowed ? "allowed" : "not allowed"}`).join(", "),
    running ? String(running.definitions) : "",
    running ? milliseconds(running.busy) : "",
    running ? frame(running) : "",
    running ? `${size(running.memory)}, ${size(running.stored)} stored` : "",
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
      ["Pack", "Version", "State", "Needs", "Permissions", "Definitions", "Time in handlers", "Of a frame", "Memory", "About"],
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
