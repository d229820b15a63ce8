// The frame of the dashboard. The host's status and the open page are refreshed apart, so that saved
// runs can be read while the host stands still.

import { Refusal, Unreachable, call, takeToken } from "./api.js";
import { showHealth, showOutOfTouch } from "./health.js";
import { showHost } from "./host.js";
import { fill, find, messageOf } from "./page.js";
import { showHistory, showRun } from "./results.js";
import { showValues } from "./values.js";

/** @import {Status} from "./host.js" */

const REFRESH_MS = 400;
/** A host answers in its next update, so one that takes this long is frozen. */
const PATIENCE_MS = 2000;

/** The run that the host is playing, as far as is known. @type {string | null} */
let running = null;
/** Ends when another address is opened, so that a late answer is not shown there. */
let visit = new AbortController();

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
 * Keeps a page up to date, until it is left.
 * @param {string} page
 * @param {string} run As the address spells it.
 * @param {AbortSignal} left
 * @returns {Promise<void>}
 */
async function follow(page, run, left) {
  while (!left.aborted) {
    let trouble = "";
    try {
      if (page === "values") await showValues();
      if (page === "results") await showHistory(running);
      if (page === "run") await showRun(decodeURIComponent(run), running, left);
    } catch (error) {
      const isSaidAbove = error instanceof Unreachable || (error instanceof Refusal && error.status === 401);
      trouble = isSaidAbove ? "" : messageOf(error);
    }
    if (!left.aborted) showTrouble("page-trouble", trouble);
    await pause();
  }
}

/** @returns {void} */
function open() {
  takeToken();
  const [, asked = "", run = ""] = /^#(\w+)\/?(.*)$/.exec(location.hash) ?? [];
  const page = ["results", "run", "host"].includes(asked) ? asked : "values";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `page-${page}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${page === "run" ? "results" : page}` ? "page" : null;
  }
  fill(find("page-run", HTMLElement), null, () => []);
  showTrouble("page-trouble", "");
  visit.abort();
  visit = new AbortController();
  void follow(page, run, visit.signal);
}

addEventListener("hashchange", open);
open();
for (;;) {
  await refreshStatus();
  await pause();
}
