// The frame of the dashboard, and its page about the host.

import { call, fill, find, make, messageOf, table } from "./page.js";
import { showHistory, showRun } from "./results.js";
import { showValues } from "./values.js";

/**
 * @typedef {{secs: number, nanos: number}} Duration
 * @typedef {{message: string, place: {file: string, line: number} | null}} Problem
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
 * @property {{id: string, name: string}} host
 * @property {{state: string, mode: string | null, run: string | null}} play
 * @property {number} generation
 * @property {string[]} stale
 * @property {Problem[]} problems
 * @property {{folder: string, definitions: number, busy: Duration}[]} packs
 * @property {Installed[]} installed
 * @property {{packs: string[], took: Duration} | null} last_reload
 * @property {{holder: string, name: string, age: Duration, remaining: Duration}[]} observers
 */

const REFRESH_MS = 400;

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
function showHost({ packs, installed, problems, last_reload: reload, observers }) {
  fill(find("page-host", HTMLElement), [packs, installed, problems, reload, observers], () => [
    make("h2", {}, "Packs"),
    table(
      ["Pack", "Version", "State", "Needs", "Definitions", "Time in handlers", "About"],
      installed.map((pack) => packRow(pack, packs.find(({ folder }) => folder === pack.folder))),
      "No pack is installed.",
    ),
    make("h2", {}, "Last reload"),
    make("p", {}, reload ? `${reload.packs.join(", ") || "Files, settings or texts"} in ${milliseconds(reload.took)}` : "None since the host started."),
    ...problems.map(({ message, place }) =>
      make("pre", { className: "failed" }, place ? `${place.file}:${String(place.line)}: ${message}` : message),
    ),
    make("h2", {}, "Live observers"),
    table(
      ["Holder", "Name", "Age", "Ends within"],
      observers.map((it) => [it.holder, it.name, `${seconds(it.age).toFixed(1)} s`, `${seconds(it.remaining).toFixed(1)} s`]),
      "None, so a save reloads at once.",
    ),
  ]);
}

/** @returns {Promise<void>} */
async function refresh() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", "#values");
  }
  const [, asked = "", run = ""] = /^#(\w+)\/?(.*)$/.exec(location.hash) ?? [];
  const page = ["results", "run", "host"].includes(asked) ? asked : "values";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `page-${page}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${page === "run" ? "results" : page}` ? "page" : null;
  }

  const trouble = find("trouble", HTMLElement);
  try {
    /** @type {Status} */
    const status = await call("status");
    const { host, play, generation, stale } = status;
    const parts = [`${host.name} (${host.id})`, play.state, `generation ${String(generation)}`];
    if (stale.length > 0) parts.push("STALE: the running code is older than the disk");
    find("headline", HTMLElement).textContent = parts.join(" · ");
    if (page === "host") showHost(status);
    if (page === "values") await showValues();
    if (page === "results") await showHistory(play.run);
    if (page === "run") await showRun(decodeURIComponent(run), play.run);
    trouble.hidden = true;
  } catch (error) {
    trouble.textContent = messageOf(error);
    trouble.hidden = false;
  }
}

addEventListener("hashchange", () => void refresh());
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
