// What every page says about the game: one phrase in the header, and each problem below it.

import { count, fill, find, make } from "./page.js";

/** @import {Problem, Status} from "./host.js" */

/** More would push the page out of sight. */
const SHOWN_OPEN = 3;

/**
 * All that is wrong, in a few words each.
 * @param {Status} status
 * @returns {string[]}
 */
function complaints({ stale, installed, problems, failures, switched_off: off, failed_tests: failed }) {
  /** @type {(state: string, words: string) => string[]} */
  const packs = (state, words) => {
    const ids = installed.filter((pack) => pack.state === state).map((pack) => pack.id);
    return ids.length > 0 ? [`${words}: ${ids.join(", ")}`] : [];
  };
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.length - errors - off.length;
  return [
    stale.length > 0 && "STALE: the running code is older than the files",
    ...packs("left_out", "not loaded"),
    ...packs("sitting_out", "sitting out"),
    off.length > 0 && `${count(off.length, "handler")} switched off`,
    errors + failures.length > 0 && count(errors + failures.length, "error"),
    warnings > 0 && count(warnings, "warning"),
    failed.length > 0 && `${count(failed.length, "test")} failed`,
  ].filter((it) => typeof it === "string");
}

/**
 * The problem's line of source, with its column marked.
 * @param {NonNullable<Problem["place"]>} place
 * @returns {HTMLElement}
 */
function excerpt({ line, column, text }) {
  const letters = [...text];
  const at = Math.max(column - 1, 0);
  const marked = make("mark", {}, letters[at] ?? " ");
  const number = make("span", { className: "dim" }, `${String(line)} | `);
  return make("pre", {}, number, letters.slice(0, at).join(""), marked, letters.slice(at + 1).join(""));
}

/**
 * @param {Problem} problem
 * @returns {HTMLElement}
 */
function card({ severity, pack, message, place, help }) {
  return make(
    "div",
    { className: `problem ${severity}` },
    make("strong", {}, `${severity}: ${pack ? `[${pack}] ` : ""}${message}`),
    place ? make("div", {}, make("code", {}, [place.file, place.line, place.column].join(":"))) : "",
    place?.text ? excerpt(place) : "",
    help ? make("div", {}, `help: ${help}`) : "",
  );
}

/**
 * @param {string} state
 * @param {string[]} wrong
 * @returns {void}
 */
function showState(state, wrong) {
  const element = find("health", HTMLElement);
  element.className = wrong.length > 0 ? "failed" : "passed";
  fill(element, [state, wrong], () => [[state, ...(wrong.length > 0 ? wrong : ["healthy"])].filter(Boolean).join(" · ")]);
}

/**
 * @param {Status} status
 * @returns {void}
 */
export function showHealth(status) {
  const { host, play, generation } = status;
  const folder = host.project.split(/[\\/]/).findLast(Boolean) ?? host.project;
  fill(find("project", HTMLElement), folder, () => [folder]);
  document.title = `${folder} · ${host.name} · Rekindle`;
  const headline = `${host.project} · ${host.name} (${host.id}) · generation ${String(generation)}`;
  fill(find("headline", HTMLElement), headline, () => [headline]);
  showState(play.state, complaints(status));
  document.body.classList.remove("out-of-touch");

  const all = [...status.problems, ...status.failures, ...status.failed_tests];
  all.sort((one, other) => Number(other.severity === "error") - Number(one.severity === "error"));
  fill(find("problems", HTMLElement), all, () => {
    const [cards, more] = [all.map(card), all.length - SHOWN_OPEN];
    if (more <= 0) return cards;
    return [...cards.slice(0, SHOWN_OPEN), make("details", { id: "more-problems" }, make("summary", {}, `${String(more)} more`), ...cards.slice(SHOWN_OPEN))];
  });
}

/**
 * Says that nothing is known of the host just now, and greys out what it last said.
 * @param {string} why
 * @returns {void}
 */
export function showOutOfTouch(why) {
  showState("", [why]);
  document.body.classList.add("out-of-touch");
}
