// The frame of the dashboard. The host's status and the open page are refreshed apart, so that saved
// runs can be read while the host stands still.

import { Unreachable, call, isOutOfTouch, takeToken } from "./api.js";
import { showHealth, showOutOfTouch } from "./health.js";
import { showHost } from "./host.js";
import { fill, find, messageOf } from "./page.js";
import { changePlace, reopen, returnTo } from "./place.js";
import { showHistory, showRun } from "./results.js";
import { showTimeline } from "./timeline.js";
import { showValues } from "./values.js";

/** @import {Status} from "./host.js" */
/** @import {Place} from "./place.js" */

const REFRESH_MS = 400;
/** A host answers in its next update, so one that takes this long is frozen. */
const PATIENCE_MS = 2000;

/** The run that the host is playing, as far as is known. @type {string | null} */
let running = null;
/** Ends when another address is opened, so that a late answer is not shown there. */
let visit = new AbortController();

/** Cuts the open page's pause short. */
let hurry = () => {};

/** @type {() => Promise<void>} */
const pause = () => new Promise((resolve) => setTimeout(resolve, REFRESH_MS));

/**
 * @param {string} id
 * @param {string} text
 * @returns {void}
 */
function showTrouble(id, text) {
  const element = find(id, HTMLElement);
  fill(element, text, () => [text]);
  element.hidden = text === "";
}

/** @returns {Promise<void>} */
async function refreshStatus() {
  const alarm = setTimeout(() => {
    running = null;
    showOutOfTouch("not responding: frozen, or stopped in a debugger");
  }, PATIENCE_MS);
  try {
    /** @type {Status} */
    const status = await call("status");
    running = status.play.run;
    showHealth(status);
    showHost(status);
    showTrouble("host-trouble", "");
  } catch (error) {
    running = null;
    showOutOfTouch(error instanceof Unreachable ? "not running" : "not connected");
    showTrouble("host-trouble", messageOf(error));
  } finally {
    clearTimeout(alarm);
  }
}

/**
 * @param {string} page
 * @param {string} run As the address spells it.
 * @param {AbortSignal} left
 * @returns {Promise<void>}
 */
async function refreshPage(page, run, left) {
  let trouble = "";
  try {
    if (page === "values") await showValues();
    if (page === "timeline") await showTimeline();
    if (page === "results") await showHistory(running);
    if (page === "run") await showRun(decodeURIComponent(run), running, left);
  } catch (error) {
    // The status says so already.
    trouble = isOutOfTouch(error) ? "" : messageOf(error);
  }
  if (!left.aborted) showTrouble("page-trouble", trouble);
}

/**
 * Keeps a page up to date, until it is left.
 * @param {() => Promise<void>} refresh
 * @param {Place | null} place
 * @param {AbortSignal} left
 * @returns {Promise<void>}
 */
async function follow(refresh, place, left) {
  if (place) {
    // The problems above the page, and what is open in it, both decide how long it is.
    await Promise.race([refreshStatus(), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
    await refresh();
    if (left.aborted) return;
    reopen(place);
    await refresh();
    if (!left.aborted) returnTo(place);
  }
  while (!left.aborted) {
    const hurried = new Promise((resolve) => (hurry = () => resolve(null)));
    await refresh();
    await Promise.race([pause(), hurried]);
  }
}

/** @returns {void} */
function open() {
  takeToken();
  const place = changePlace();
  const [, asked = "", run = ""] = /^#(\w+)\/?(.*)$/.exec(location.hash) ?? [];
  const page = ["timeline", "results", "run", "host"].includes(asked) ? asked : "values";
  const hadFocus = find("main", HTMLElement).contains(document.activeElement);
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `page-${page}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${page === "run" ? "results" : page}` ? "page" : null;
  }
  fill(find("page-run", HTMLElement), null, () => []);
  showTrouble("page-trouble", "");
  if (hadFocus) find(`page-${page}`, HTMLElement).focus({ preventScroll: true });
  if (!place) scrollTo(0, 0);
  visit.abort();
  visit = new AbortController();
  const left = visit.signal;
  void follow(() => refreshPage(page, run, left), place, left);
}

// An opened artifact, older runs and another span of the play are fetched by the next refresh.
for (const event of ["toggle", "click", "change"]) find("main", HTMLElement).addEventListener(event, () => hurry(), { capture: true });
addEventListener("hashchange", open);
open();
for (;;) {
  await refreshStatus();
  await pause();
}
