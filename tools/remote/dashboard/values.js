// The page of live values. What is typed lives in its input alone, and the rest in the host. The page
// sends only its own edits of the profile, so it cannot undo those of another window.

import { call, isOutOfTouch, parseExactly } from "./api.js";
import { fill, find, make, messageOf, row } from "./page.js";

/**
 * @typedef {{name: string, writable?: boolean, type?: string, value?: unknown, error?: string}} Live
 * @typedef {{name: string, default?: unknown, typed?: string}} Watched
 * @typedef {{values: Watched[], apply_on_start: boolean}} Profile
 * @typedef {object} Line
 * @property {string} name
 * @property {HTMLTableRowElement} element
 * @property {HTMLElement} type
 * @property {HTMLElement} now
 * @property {HTMLElement} fallback
 * @property {HTMLInputElement} typed
 * @property {Record<"apply" | "save" | "clear" | "remove", HTMLButtonElement>} buttons
 * @property {string | null} sent The text that was last sent as the live value, unless it has been edited since.
 * @property {string | null} changedTo The JSON of the value that this text has changed the live one to, while that holds.
 * @property {string} knownType The type that the value had when it last had one.
 */

const HEADS = ["Value", "Type", "Now", "Typed", "Default", ""];
/** Listing reads every value, so it is done far less often than watching the chosen ones. */
const LIST_MS = 3000;
const LONGEST_VALUE = 2000;

/** @type {Map<string, Line>} */
const lines = new Map();
/** @type {string[]} */
let exposed = [];
let listedAt = -LIST_MS;
/** Requests go one at a time, so that no answer is shown after a newer one. @type {Promise<unknown>} */
let queue = Promise.resolve();
/** How many things that the person has asked for are in the queue. */
let unanswered = 0;
/** As it was when it could last be read. @type {Profile} */
let profile = { values: [], apply_on_start: false };
/** The box "Apply defaults whenever play starts" is ahead of the profile. */
let isSavingOnStart = false;

const page = find("page-values", HTMLElement);
const pick = find("pick", HTMLSelectElement);
const onStart = find("on-start", HTMLInputElement);
const onEntry = find("on-entry", HTMLInputElement);
const said = find("values-said", HTMLElement);

/**
 * @param {() => Promise<void>} work
 * @returns {Promise<void>}
 */
function inTurn(work) {
  const done = queue.then(work);
  queue = done.catch(() => undefined);
  return done;
}

/**
 * Runs what a person has asked for, and tells them what came of it.
 * @param {() => Promise<string>} act
 * @returns {void}
 */
function attempt(act) {
  // One click can ask for two things, by leaving a field. Both are told.
  if (unanswered === 0) said.replaceChildren();
  unanswered += 1;
  void inTurn(async () => {
    const outcome = await act().then(
      (text) => make("p", {}, text),
      (/** @type {unknown} */ error) => make("p", { className: isOutOfTouch(error) ? "failed unheard" : "failed" }, messageOf(error)),
    );
    // If this fails, so does the next regular refresh, which says why.
    await refresh().catch(() => undefined);
    unanswered -= 1;
    said.append(outcome);
  });
}

/**
 * A string needs no quotes. Text that is no JSON goes as a string, which the host refuses by type.
 * @param {Line} line
 * @returns {unknown}
 */
function typedValue({ typed, knownType }) {
  try {
    return knownType === "string" ? typed.value : parseExactly(typed.value);
  } catch {
    return typed.value;
  }
}

/** @type {(chosen: Line[]) => Record<string, unknown>} */
const typedValues = (chosen) => Object.fromEntries(chosen.map((line) => [line.name, typedValue(line)]));

/** @type {(chosen: Line[]) => string} */
const namesOf = (chosen) => chosen.map(({ name }) => name).join(", ");

/** @type {() => Line[]} */
const linesWithText = () => [...lines.values()].filter(({ typed }) => typed.value !== "" && !typed.disabled);

/** An empty field is a value only for a string, and only if its own row is asked. @type {(line: Line) => Line[]} */
const ownValue = (line) => (line.typed.value !== "" || line.knownType === "string" ? [line] : []);

/**
 * @param {Line[]} chosen
 * @returns {void}
 */
function apply(chosen) {
  const values = typedValues(chosen);
  for (const line of chosen) line.sent = line.typed.value;
  attempt(async () => {
    if (chosen.length === 0) return "Nothing is typed in.";
    /** @type {{values: Live[]}} */
    const answer = await call("set_values", { values });
    for (const line of chosen) {
      const now = JSON.stringify(answer.values.find(({ name }) => name === line.name)?.value);
      if (now !== line.now.textContent) line.changedTo = now;
    }
    return `Set ${namesOf(chosen)}.`;
  });
}

/**
 * @param {Line[]} chosen
 * @returns {void}
 */
function saveDefaults(chosen) {
  const defaults = typedValues(chosen);
  // Whether `2024` is a number or a string is decided once the value has a type.
  const typed = Object.fromEntries(chosen.filter(({ knownType }) => knownType === "").map((line) => [line.name, line.typed.value]));
  attempt(async () => {
    if (chosen.length === 0) return "Nothing is typed in.";
    await call("edit_profile", { defaults, typed });
    const applied = chosen.filter((line) => line.changedTo !== null);
    const live = applied.length > 0 ? `The live value of ${namesOf(applied)} has changed too, since it was applied.` : "No live value has changed.";
    const done = Object.values(defaults).every((it) => it === null) ? "Cleared" : "Saved";
    return `${done} the default of ${namesOf(chosen)}. ${live}`;
  });
}

/**
 * @param {object} change The arguments of `edit_profile`.
 * @param {string} outcome
 * @returns {void}
 */
function edit(change, outcome) {
  attempt(() => call("edit_profile", change).then(() => outcome));
}

/**
 * A double click or a held key acts once, though the next row's button may have taken this one's place.
 * @param {string} text
 * @param {string} ariaLabel
 * @param {() => void} act
 * @returns {HTMLButtonElement}
 */
function button(text, ariaLabel, act) {
  const element = make("button", { ariaLabel }, text);
  element.addEventListener("click", (event) => {
    if (event.detail <= 1) act();
  });
  element.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  return element;
}

/**
 * @param {string} name
 * @returns {Line}
 */
function addLine(name) {
  const typed = make("input", { ariaLabel: `New value of ${name}`, size: 16, autocomplete: "off" });
  const [type, now, fallback] = [make("span", {}), make("code", { className: "now" }), make("code", { className: "default" })];
  const buttons = {
    apply: button("Apply", `Apply ${name}`, () => apply(ownValue(line))),
    save: button("Save", `Save the default of ${name}`, () => saveDefaults(ownValue(line))),
    clear: button("Clear", `Clear the default of ${name}`, () => edit({ defaults: { [name]: null } }, `Cleared the default of ${name}.`)),
    remove: button("Remove", `Remove ${name}`, () => edit({ remove: [name] }, `Removed ${name}.`)),
  };
  const element = row(HEADS, [
    name,
    type,
    now,
    make("span", { className: "controls" }, typed, buttons.apply),
    make("span", { className: "controls" }, buttons.save, buttons.clear, fallback),
    buttons.remove,
  ]);
  /** @type {Line} */
  const line = { name, element, type, now, fallback, typed, buttons, sent: null, changedTo: null, knownType: "" };
  typed.addEventListener("input", () => {
    line.sent = line.changedTo = null;
  });
  typed.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && !event.repeat) apply(ownValue(line));
  });
  typed.addEventListener("change", () => {
    if (onEntry.checked && typed.value !== "" && line.sent === null) apply([line]);
  });
  find("chosen", HTMLElement).append(element);
  lines.set(name, line);
  return line;
}

/**
 * @param {Line} line
 * @returns {void}
 */
function removeLine({ name, element }) {
  if (element.contains(document.activeElement)) {
    const neighbour = element.nextElementSibling ?? element.previousElementSibling;
    ([...lines.values()].find((line) => line.element === neighbour)?.buttons.remove ?? pick).focus();
  }
  element.remove();
  lines.delete(name);
}

/**
 * @param {Line} line
 * @param {Live} live
 * @param {Watched} watched
 * @returns {void}
 */
function showLine(line, { writable, type = "", value, error }, { default: fallback, typed: text }) {
  /** @type {(element: HTMLElement, shown: string) => void} */
  const show = (element, shown) => {
    fill(element, shown, () => [shown.length > LONGEST_VALUE ? `${shown.slice(0, LONGEST_VALUE)}…` : shown]);
    element.classList.toggle("number", /^-?\d/.test(shown));
  };
  if (type !== "" && value !== null) line.knownType = type;
  if (JSON.stringify(value) !== line.changedTo) line.changedTo = null;
  show(line.type, type);
  show(line.now, error ?? JSON.stringify(value));
  show(line.fallback, fallback === undefined ? "" : JSON.stringify(line.knownType === "string" ? (text ?? fallback) : fallback));
  line.now.classList.toggle("unobservable", error !== undefined);
  if (fallback === undefined && document.activeElement === line.buttons.clear) line.buttons.remove.focus();
  line.buttons.clear.hidden = fallback === undefined;
  line.typed.disabled = line.buttons.apply.disabled = line.buttons.save.disabled = writable === false;
  line.typed.placeholder = writable === false ? "read-only" : "";
}

/**
 * @param {string[]} watched
 * @returns {Promise<void>}
 */
async function showChoices(watched) {
  if (performance.now() - listedAt >= LIST_MS) {
    exposed = /** @type {{values: Live[]}} */ (await call("values")).values.map(({ name }) => name);
    listedAt = performance.now();
  }
  const [free, picked] = [exposed.filter((name) => !watched.includes(name)), pick.value];
  fill(pick, free, () => [new Option("a value…", ""), ...free.map((name) => new Option(name, name))]);
  if (pick.value !== picked) pick.value = free.includes(picked) ? picked : "";
}

/** @returns {Promise<void>} */
async function showLines() {
  const names = profile.values.map(({ name }) => name);
  /** @type {{values: Live[]}} */
  const { values } = await call("values", { names });
  await showChoices(names);
  find("none-chosen", HTMLElement).hidden = names.length > 0;
  for (const line of lines.values()) {
    if (!names.includes(line.name)) removeLine(line);
  }
  for (const [index, watched] of profile.values.entries()) {
    showLine(lines.get(watched.name) ?? addLine(watched.name), values[index], watched);
  }
  if (!isSavingOnStart) onStart.checked = profile.apply_on_start;
}

/**
 * While the profile cannot be read, the values that were watched go on. The status tells of it.
 * @returns {Promise<void>}
 */
async function refresh() {
  try {
    const read = /** @type {Profile | null} */ (await call("profile").catch((error) => (isOutOfTouch(error) ? Promise.reject(error) : null)));
    page.classList.toggle("no-profile", read === null);
    profile = read ?? profile;
    await showLines();
  } catch (error) {
    page.classList.add("unread");
    // What comes back may be another game, in which nothing has been applied.
    for (const line of lines.values()) line.sent = line.changedTo = null;
    throw error;
  }
  page.classList.remove("unread");
  for (const note of said.querySelectorAll(".unheard")) note.replaceWith(make("p", {}, "The host is back. It did not get what you asked while it was away."));
}

/** @type {() => Promise<void>} */
export const showValues = () => inTurn(refresh);

/** @returns {void} */
function watchPicked() {
  if (pick.value !== "") edit({ watch: [pick.value] }, `Watching ${pick.value}.`);
}

find("watch", HTMLElement).addEventListener("click", watchPicked);
pick.addEventListener("keydown", (event) => {
  // In an open list, Enter picks the value only after this event.
  if (event.key === "Enter") setTimeout(watchPicked);
});
onEntry.checked = localStorage.getItem("apply on entry") === "true";
onEntry.addEventListener("change", () => localStorage.setItem("apply on entry", String(onEntry.checked)));
onStart.addEventListener("change", () => {
  const wanted = onStart.checked;
  isSavingOnStart = true;
  attempt(async () => {
    try {
      profile = await call("edit_profile", { apply_on_start: wanted });
      return "Saved.";
    } finally {
      isSavingOnStart = false;
      onStart.checked = profile.apply_on_start;
    }
  });
});
find("apply-all", HTMLElement).addEventListener("click", () => apply(linesWithText()));
find("save-defaults", HTMLElement).addEventListener("click", () => saveDefaults(linesWithText()));
find("apply-defaults", HTMLElement).addEventListener("click", () => {
  attempt(async () => {
    /** @type {{refused: string[]}} */
    const { refused } = await call("apply_profile");
    if (refused.length > 0) throw new Error(`These defaults were refused, and any others were set: ${refused.join("; ")}`);
    return "Applied the defaults.";
  });
});
