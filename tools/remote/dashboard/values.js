// The page of live values. What is typed lives in its input alone, and the defaults in the profile.

import { call, fill, find, make, messageOf, row } from "./page.js";

/**
 * @typedef {{name: string, writable?: boolean, type?: string, value?: unknown, error?: string}} Live
 * @typedef {{name: string, default?: unknown}} Chosen
 * @typedef {{values: Chosen[], apply_on_start: boolean}} Profile
 * @typedef {object} Line
 * @property {HTMLTableRowElement} element
 * @property {HTMLElement} type
 * @property {HTMLElement} now
 * @property {HTMLElement} fallback
 * @property {HTMLInputElement} typed
 * @property {HTMLButtonElement} apply
 */

/** Listing reads every value, so it is done far less often than watching the chosen ones. */
const LIST_MS = 3000;

/** @type {Profile | undefined} */
let profile;
/** @type {Map<string, Line>} */
const lines = new Map();
/** @type {string[]} */
let exposed = [];
let listedAt = -LIST_MS;

const pick = find("pick", HTMLSelectElement);
const onStart = find("on-start", HTMLInputElement);

/**
 * Runs what a person has asked for, and tells them what came of it.
 * @param {() => Promise<string>} act
 * @returns {void}
 */
function attempt(act) {
  const said = find("values-said", HTMLElement);
  act().then(
    (textContent) => Object.assign(said, { textContent, className: "dim" }),
    (/** @type {unknown} */ error) => Object.assign(said, { textContent: messageOf(error), className: "failed" }),
  );
}

/**
 * A string needs no quotes. Text that is no JSON goes as a string, which the host refuses by type.
 * @param {Line} line
 * @returns {unknown}
 */
function typedValue({ typed, type }) {
  try {
    return type.textContent === "string" ? typed.value : JSON.parse(typed.value);
  } catch {
    return typed.value;
  }
}

/**
 * @param {string[]} names
 * @returns {Promise<string>}
 */
async function apply(names) {
  const typed = [...lines].filter(([name, line]) => names.includes(name) && line.typed.value !== "");
  for (const [name, line] of typed) await call("set_value", { name, value: typedValue(line) });
  return typed.length > 0 ? `Set ${typed.map(([name]) => name).join(", ")}.` : "Nothing is typed in.";
}

/**
 * @param {Chosen[]} values
 * @param {string} outcome
 * @returns {Promise<string>}
 */
async function save(values, outcome) {
  profile = await call("save_profile", { values, apply_on_start: onStart.checked });
  await showValues();
  return outcome;
}

/**
 * @param {string} name
 * @returns {Line}
 */
function addLine(name) {
  const others = () => profile?.values.filter((chosen) => chosen.name !== name) ?? [];
  const set = () => {
    attempt(() => apply([name]));
  };
  const typed = make("input", { ariaLabel: `New value of ${name}`, size: 14 });
  typed.addEventListener("change", () => {
    if (find("on-entry", HTMLInputElement).checked) set();
  });
  const remove = make("button", { ariaLabel: `Remove ${name}` }, "Remove");
  remove.addEventListener("click", () => {
    attempt(() => save(others(), `Removed ${name}.`));
  });
  const [type, now, fallback] = [make("span", {}), make("code", { className: "now" }), make("code", { className: "default" })];
  const applyOne = make("button", { ariaLabel: `Apply ${name}`, onclick: set }, "Apply");
  const element = row([name, type, now, make("span", {}, typed, applyOne), fallback, remove]);
  const line = { element, type, now, fallback, typed, apply: applyOne };
  find("chosen", HTMLElement).append(element);
  lines.set(name, line);
  return line;
}

/** @returns {Promise<void>} */
export async function showValues() {
  if (!profile) {
    profile = /** @type {Profile} */ (await call("profile"));
    onStart.checked = profile.apply_on_start;
  }
  if (performance.now() - listedAt >= LIST_MS) {
    exposed = /** @type {{values: Live[]}} */ (await call("values")).values.map(({ name }) => name);
    listedAt = performance.now();
  }
  /** @type {{values: Live[]}} */
  const { values } = await call("values", { names: profile.values.map(({ name }) => name) });
  const names = profile.values.map(({ name }) => name);
  const free = exposed.filter((name) => !names.includes(name));
  fill(pick, free, () => [new Option("a value…", ""), ...free.map((name) => new Option(name))]);
  find("none-chosen", HTMLElement).hidden = names.length > 0;
  for (const [name, { element }] of lines) {
    if (!names.includes(name)) element.remove();
    if (!names.includes(name)) lines.delete(name);
  }
  for (const chosen of profile.values) {
    const line = lines.get(chosen.name) ?? addLine(chosen.name);
    const live = values.find(({ name }) => name === chosen.name);
    line.fallback.textContent = "default" in chosen ? JSON.stringify(chosen.default) : "";
    if (!live) continue;
    line.type.textContent = live.type ?? "";
    fill(line.now, live, () => [live.error ?? JSON.stringify(live.value).slice(0, 2000)]);
    line.typed.disabled = line.apply.disabled = live.writable === false;
    line.typed.placeholder = live.writable === false ? "read-only" : "";
  }
}

pick.addEventListener("change", () => {
  const name = pick.value;
  if (name !== "") attempt(() => save([...(profile?.values ?? []), { name }], `Watching ${name}.`));
});
onStart.addEventListener("change", () => {
  attempt(() => save(profile?.values ?? [], "Saved."));
});
find("apply-all", HTMLElement).addEventListener("click", () => {
  attempt(() => apply([...lines.keys()]));
});
find("save-defaults", HTMLElement).addEventListener("click", () => {
  const values = (profile?.values ?? []).map((chosen) => {
    const line = lines.get(chosen.name);
    return line && line.typed.value !== "" ? { name: chosen.name, default: typedValue(line) } : chosen;
  });
  attempt(() => save(values, "Saved the defaults. No live value has changed."));
});
find("apply-defaults", HTMLElement).addEventListener("click", () => {
  attempt(async () => {
    /** @type {{refused: string[]}} */
    const { refused } = await call("apply_profile");
    if (refused.length > 0) throw new Error(refused.join("; "));
    return "Applied the defaults.";
  });
});
