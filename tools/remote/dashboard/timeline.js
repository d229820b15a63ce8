// The page of the play so far, from which the game is wound back or played again.

import { call } from "./api.js";
import { Chart, clock } from "./chart.js";
import { count, fill, find, make, messageOf, table } from "./page.js";

/** @import {Milestone, Plot} from "./chart.js" */
/** @import {Content} from "./page.js" */

/**
 * @typedef {{tick: number, seconds: number}} Rewound
 * @typedef {object} Replayed
 * @property {Rewound} from
 * @property {number} tick
 * @property {number} inputs
 * @property {[number, number]} errors
 * @property {Milestone | null} outside
 * @property {{name: string, was: string | null, is: string}[]} differences
 * @property {string[]} stale
 * @property {[number, number]} span
 */

/**
 * @typedef {object} Timeline
 * @property {{first_tick: number, first_seconds: number, tick: number, seconds: number, is_paused: boolean} | null} play
 * @property {Milestone[]} milestones
 * @property {Plot[]} plots
 * @property {Replayed | null} last_replay
 */

/** Listing reads every value, so it is done far less often than the rest. */
const LIST_MS = 3000;
const MOST_MILESTONES = 2000;
/** Of the inputs, and of all else, so that a flood of the one hides none of the other. */
const ROWS_OF_EACH = 15;
const MOST_DIFFERENCES = 200;
const LONGEST_VALUE = 300;
/** An arrow key moves the cursor by this part of what is shown. */
const KEY_STEPS = 50;

const frame = find("chart", HTMLElement);
const pick = find("plot-pick", HTMLSelectElement);
const span = find("span", HTMLSelectElement);
const pause = find("pause", HTMLButtonElement);
const said = find("timeline-said", HTMLElement);

/** @type {Timeline} */
let timeline = { play: null, milestones: [], plots: [], last_replay: null };
/** @type {Chart | null} */
let chart = null;
/** Where the pointer is in the chart. @type {[x: number, y: number] | null} */
let pointer = null;
/** What a click or Enter would go back to: a milestone, or a moment in seconds. @type {Milestone | number | null} */
let cursor = null;
/** @type {string[]} */
let plottable = [];
let listedAt = -LIST_MS;
/** Counts the requests for the timeline, so that no answer is shown after a newer one. */
let asked = 0;
let isActing = false;

/** @type {(it: Milestone | number) => number} */
const secondsOf = (it) => (typeof it === "number" ? it : it.seconds);

/** An error in a tick has that tick's number, and the way back ends before it. @type {(it: Milestone) => number} */
const tickBefore = ({ kind, tick }) => Math.max(kind === "error" ? tick - 1 : tick, timeline.play?.first_tick ?? 0);

/** @type {(it: Milestone | number) => string} */
const describe = (it) => (typeof it === "number" ? clock(it) : `${clock(it.seconds)}, ${it.kind}: ${it.text}`);

/**
 * Does what a person has asked for, and tells them what came of it. A second click meanwhile would
 * mean a picture that no longer holds, and so does nothing.
 * @param {() => Promise<string>} work
 * @param {string} [className] Of the answer, if all goes well.
 * @returns {Promise<void>}
 */
async function act(work, className = "") {
  if (isActing) return;
  isActing = true;
  frame.ariaBusy = "true";
  const outcome = await work().then(
    (text) => make("p", { className }, text),
    (/** @type {unknown} */ error) => make("p", { className: "failed" }, messageOf(error)),
  );
  // If this fails, so does the next regular refresh, which says why.
  await showTimeline().catch(() => undefined);
  said.replaceChildren(outcome);
  if (outcome.className === "failed") outcome.scrollIntoView({ block: "nearest" });
  isActing = false;
  frame.ariaBusy = null;
}

/**
 * @param {"rewind" | "replay"} op
 * @param {Milestone | number} to
 * @returns {void}
 */
function goBack(op, to) {
  const where = typeof to === "number" ? { clock: to } : { tick: tickBefore(to) };
  // The part about the last replay shows the same.
  if (op === "replay") return void act(async () => `${summary(await call("replay", where))}.`, "only-spoken");
  void act(async () => {
    /** @type {Rewound} */
    const { seconds, tick } = await call("rewind", where);
    cursor = pointer = null;
    return `Rewound ${Number(seconds).toFixed(2)} s, to tick ${String(tick)}.`;
  });
}

/** @type {(replayed: Replayed) => string} */
function summary({ from, inputs, errors, differences }) {
  const ending = differences.length === 0 ? "nothing" : count(differences.length, "value");
  const failures = errors[0] + errors[1] > 0 ? `; ${count(errors[0], "error")} before, and ${String(errors[1])} now` : "";
  return `Replayed ${Number(from.seconds).toFixed(2)} s and ${count(inputs, "input")} from tick ${String(from.tick)}: ${ending} ended differently${failures}`;
}

/** @returns {void} */
function drawChart() {
  if (!chart) return;
  const drawn = chart;
  if (pointer) cursor = drawn.pointedAt(...pointer);
  const seconds = cursor === null ? null : drawn.within(secondsOf(cursor));
  fill(frame, [drawn.picture, drawn.width, seconds], () => [drawn.draw(seconds)]);
  frame.classList.toggle("aimed", cursor !== null);
  frame.ariaValueMin = String(drawn.picture.from);
  frame.ariaValueMax = String(drawn.picture.now);
  frame.ariaValueNow = String(seconds ?? drawn.picture.now);
  frame.ariaValueText = cursor === null ? "now" : describe(cursor);
  const readout = cursor === null ? `Now: ${clock(drawn.picture.now)}, tick ${String(timeline.play?.tick)}` : describe(cursor);
  fill(find("readout", HTMLElement), readout, () => [readout]);
}

/** @type {(replayed: Replayed | null) => Content[]} */
function lastReplay(replayed) {
  if (!replayed) return [];
  const { differences, outside, stale } = replayed;
  /** @type {(text: string) => Content} */
  const value = (text) => make("code", {}, text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text);
  const rows = differences.slice(0, MOST_DIFFERENCES).map(({ name, was, is }) => [name, value(was ?? "another value"), value(is)]);
  const doubts = [
    stale.length > 0 ? `It ran on older code than the files of ${stale.join(", ")} hold.` : "",
    outside ? `At tick ${String(outside.tick)} ${outside.text}, which could not be played again.` : "",
    differences.length > rows.length ? `These are the first ${String(rows.length)}.` : "",
  ];
  return [
    make("h2", {}, "The last replay"),
    make("p", {}, `${summary(replayed)}.`),
    ...doubts.filter(Boolean).map((text) => make("p", { className: "cancelled" }, text)),
    ...(rows.length > 0 ? [table(["Value", "Before", "Now"], rows, "")] : []),
  ];
}

/** @type {(all: Milestone[]) => Content[]} */
function latest(all) {
  const [inputs, others] = [true, false].map((isInput) => all.filter(({ kind }) => (kind === "input") === isInput).slice(-ROWS_OF_EACH));
  const listed = all.filter((it) => inputs.includes(it) || others.includes(it)).reverse();
  const rows = listed.map((it) => {
    // Its id keeps a button with its own row, while new ones come in above.
    const button = (/** @type {string} */ op, /** @type {string} */ text) =>
      make("button", { id: `${op}-${String(all.filter(({ tick }) => tick === it.tick).indexOf(it))}-${String(it.tick)}`, name: op, value: JSON.stringify(it), ariaLabel: `${text} before ${describe(it)}` }, text.split(" ")[0]);
    const buttons = make("span", { className: "controls" }, button("rewind", "Rewind to"), button("replay", "Replay from"));
    return [clock(it.seconds), String(it.tick), make("span", { className: `kind ${it.kind}` }, it.kind), make("code", {}, it.text), buttons];
  });
  return [make("h2", {}, "The latest"), table(["Time", "Tick", "Sort", "What", ""], rows, "No input, error or reload so far.")];
}

/** @returns {Promise<void>} */
async function showChoices() {
  if (performance.now() - listedAt >= LIST_MS) {
    /** @type {{values: {name: string, type?: string}[]}} */
    const { values } = await call("values");
    plottable = values.filter(({ type = "" }) => ["int", "float", "bool"].includes(type)).map(({ name }) => name);
    listedAt = performance.now();
  }
  const [free, picked] = [plottable.filter((name) => !timeline.plots.some((plot) => plot.name === name)), pick.value];
  fill(pick, free, () => [new Option("a value…", ""), ...free.map((name) => new Option(name, name))]);
  if (pick.value !== picked) pick.value = free.includes(picked) ? picked : "";
}

/** @returns {Promise<void>} */
export async function showTimeline() {
  const [turn, width] = [++asked, find("page-timeline", HTMLElement).clientWidth - 4];
  const seconds = span.value === "" ? null : Number(span.value);
  const answer = await call("timeline", { seconds, points: Math.max(width, 100), limit: MOST_MILESTONES });
  if (turn !== asked) return;
  // Nothing here is sent back, so its numbers need not stay as they were written.
  timeline = JSON.parse(JSON.stringify(answer));
  const { play, milestones, plots, last_replay: replayed } = timeline;
  find("no-play", HTMLElement).hidden = play !== null;
  find("play", HTMLElement).hidden = play === null;
  if (!play) return;
  const from = Math.max(play.first_seconds, seconds === null ? 0 : play.seconds - seconds);
  chart = new Chart({ from, now: play.seconds, milestones, plots, replayed: replayed?.span ?? null }, width);
  drawChart();
  fill(pause, play.is_paused, () => [play.is_paused ? "Resume" : "Pause"]);
  find("no-plot", HTMLElement).hidden = plots.length > 0;
  fill(find("last-replay", HTMLElement), replayed, () => lastReplay(replayed));
  fill(find("milestones", HTMLElement), milestones, () => latest(milestones));
  await showChoices();
}

/**
 * Where a key takes the cursor. `undefined` if it is no key for that.
 * @param {KeyboardEvent} event
 * @param {Chart} drawn
 * @returns {Milestone | number | null | undefined}
 */
function moved({ key, shiftKey }, { picture: { from, now, milestones }, within }) {
  const at = cursor === null ? now : secondsOf(cursor);
  const tick = timeline.play && timeline.play.tick > 0 ? timeline.play.seconds / timeline.play.tick : 0;
  const step = shiftKey ? tick : Math.max((now - from) / KEY_STEPS, tick);
  if (key === "ArrowLeft" || key === "ArrowDown") return within(at - step);
  if (key === "ArrowRight" || key === "ArrowUp") return within(at + step);
  if (key === "PageUp") return milestones.findLast(({ seconds }) => seconds < at || cursor === null) ?? cursor;
  if (key === "PageDown") return milestones.find(({ seconds }) => seconds > at) ?? cursor;
  if (key === "Home") return from;
  return key === "End" || key === "Escape" ? null : undefined;
}

/** @type {(event: MouseEvent) => void} */
function aim({ clientX, clientY }) {
  const { left, top } = (frame.firstElementChild ?? frame).getBoundingClientRect();
  pointer = [clientX - left, clientY - top];
  drawChart();
}

frame.addEventListener("pointermove", aim);
frame.addEventListener("pointerleave", () => {
  if (pointer) cursor = pointer = null;
  drawChart();
});
frame.addEventListener("click", (event) => {
  aim(event);
  if (cursor !== null && event.detail <= 1) goBack(event.shiftKey ? "replay" : "rewind", cursor);
});
frame.addEventListener("keydown", (event) => {
  if (!chart || event.ctrlKey || event.altKey || event.metaKey) return;
  const to = moved(event, chart);
  if (to !== undefined) {
    [cursor, pointer] = [to, null];
    drawChart();
    event.preventDefault();
  } else if (event.key === "Enter" && cursor !== null && !event.repeat) {
    goBack(event.shiftKey ? "replay" : "rewind", cursor);
  }
});
find("milestones", HTMLElement).addEventListener("click", ({ target, detail }) => {
  if (target instanceof HTMLButtonElement && detail <= 1) goBack(target.name === "replay" ? "replay" : "rewind", JSON.parse(target.value));
});
find("replay-shown", HTMLElement).addEventListener("click", () => chart && goBack("replay", chart.picture.from));
pause.addEventListener("click", () => {
  const [op, outcome] = timeline.play?.is_paused ? ["play_resume", "The clock runs."] : ["play_pause", "The clock stands still."];
  void act(() => call(op).then(() => outcome));
});
find("plot", HTMLElement).addEventListener("click", () => {
  const name = pick.value;
  if (name !== "") void act(() => call("edit_profile", { watch: [name] }).then(() => `Watching ${name} from now on. A replay fills in its past.`));
});
