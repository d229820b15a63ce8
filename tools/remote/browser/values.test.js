import assert from "node:assert/strict";
import { dashboard, health, photograph, press, problem, row, shows, told, watch } from "./dashboard.js";

/** @import {Page} from "playwright-core" */

const PROFILE = ".rekindle/profile.json";
const ON_START = "Apply defaults whenever play starts";

/** @type {(page: Page) => Promise<string | null | undefined>} */
const focused = (page) => page.evaluate(() => document.activeElement?.ariaLabel);

dashboard("values are watched, and applied by button, by Enter or on entry", async (page, host) => {
  const gold = await watch(page, "player.gold");
  await shows(page, "player.gold", "20");
  host.type("eval add_gold(3)");
  await shows(page, "player.gold", "23");

  await gold.pressSequentially("70");
  await watch(page, "quests.open");
  assert.equal(host.value("player.gold"), 23);
  await press(page, "Apply player.gold");
  await shows(page, "player.gold", "70");
  await gold.fill("");
  await page.keyboard.type("71\n");
  await shows(page, "player.gold", "71");

  await page.getByLabel("Apply on entry").check();
  await gold.fill("");
  await page.keyboard.type("72");
  await page.keyboard.press("Tab");
  await shows(page, "player.gold", "72");

  await gold.fill("plenty");
  await gold.press("Enter");
  await page.locator("#values-said .failed").getByText("player.gold").waitFor();
  assert.equal(host.value("player.gold"), 72);
  assert.ok(await page.getByLabel("New value of quests.open").isDisabled());
});

dashboard("defaults are kept apart from what is typed, applied when play starts, and cleared", async (page, host) => {
  const gold = await watch(page, "player.gold");
  await gold.fill("500");
  await press(page, "Save typed values as defaults");
  await told(page, "No live value has changed");
  await gold.fill("6");
  await page.getByLabel(ON_START).check();
  await told(page, "Saved.");
  assert.equal(host.value("player.gold"), 20);

  await page.reload();
  await shows(page, "player.gold", "500", ".default");
  assert.equal(await gold.inputValue(), "");
  host.call("play_stop");
  host.call("play_start");
  await shows(page, "player.gold", "500");

  await press(page, "Clear the default of player.gold");
  await told(page, "Cleared");
  assert.deepEqual(host.call("profile"), { apply_on_start: true, values: [{ name: "player.gold" }] });
});

dashboard("two windows and a shell keep each other's entries", async (page, host) => {
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByLabel("Value to watch").selectOption("shop.open");
  // The second window learns nothing more until it has made its own change.
  await other.route("**/api/profile", (route) => route.abort());

  await page.bringToFront();
  await (await watch(page, "player.gold")).fill("500");
  await press(page, "Save the default of player.gold");
  await told(page, "Saved the default");
  host.call("edit_profile", { defaults: { "store/farm/sold": 3 }, apply_on_start: true });
  await other.bringToFront();
  await press(other, "Watch");
  await told(other, "Watching shop.open");

  const values = [{ name: "player.gold", default: 500 }, { name: "store/farm/sold", default: 3 }, { name: "shop.open" }];
  assert.deepEqual(JSON.parse(host.read(PROFILE)), { apply_on_start: true, values });
  await page.bringToFront();
  await row(page, "shop.open").waitFor();
  assert.ok(await page.getByLabel(ON_START).isChecked());
});

dashboard("a profile with a typo is refused, and left as it is", async (page, host) => {
  const text = `{ "values": [{ "name": "player.gold", "default": 5 },] }`;
  host.save(PROFILE, text);
  await page.reload();
  await problem(page, "profile.json:1");
  await page.getByLabel(ON_START).click();
  await page.locator("#values-said .failed").getByText("not valid JSON").waitFor();
  assert.deepEqual([host.read(PROFILE), await page.getByLabel(ON_START).isChecked()], [text, false]);

  host.save(PROFILE, text.replace(",]", "]"));
  await shows(page, "player.gold", "5", ".default");
  await health(page, "playing · healthy");
});

dashboard("no number is changed on its way", async (page, host) => {
  const numbers = { big: "9007199254740993", rate: "2.0", fine: "0.9762693190257281", list: "[1.0,-9223372036854775807]" };
  for (const [key, start] of Object.entries({ big: "1", rate: "0.5", fine: "0.5", list: "[]" })) host.ctl("set", `store/farm/${key}`, start);
  for (const [key, text] of Object.entries(numbers)) await (await watch(page, `store/farm/${key}`)).fill(text);
  await press(page, "Apply typed values");
  for (const [key, text] of Object.entries(numbers)) await shows(page, `store/farm/${key}`, text);
  assert.match(host.ctl("values", "store/farm/big"), /: 9007199254740993,/);

  await press(page, "Save typed values as defaults");
  await page.getByLabel(ON_START).check();
  await told(page, "Saved.");
  await host.stop();
  await health(page, "not running");
  await host.start();
  await health(page, "playing");
  await page.reload();
  for (const [key, text] of Object.entries(numbers)) await shows(page, `store/farm/${key}`, text);
});

dashboard("a double click or a held key removes one row", async (page, host) => {
  const names = ["a", "b", "c", "d"].map((key) => `store/farm/${key}`);
  host.call("edit_profile", { watch: names });
  await page.getByLabel("Remove store/farm/a").click();
  await row(page, "store/farm/a").waitFor({ state: "detached" });
  // The second click lands on the next row's button. Firefox's driver counts clicks by the clock, so it cannot be told.
  if (process.env.BROWSER === "firefox") {
    await page.getByLabel("Remove store/farm/b").dispatchEvent("click", { detail: 2 });
  } else {
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  await page.getByLabel("Remove store/farm/c").focus();
  await page.keyboard.down("Enter");
  await row(page, "store/farm/c").waitFor({ state: "detached" });
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  // It is answered after all that came before.
  await watch(page, "shop.open");
  assert.deepEqual(host.call("profile").values, [{ name: names[1] }, { name: names[3] }, { name: "shop.open" }]);
});

dashboard("the keyboard picks a value without saving those it passes, and keeps its place", async (page, host) => {
  const pick = page.getByLabel("Value to watch");
  await pick.locator("option").nth(4).waitFor({ state: "attached" });
  await pick.focus();
  for (let times = 0; times < 3; times += 1) await page.keyboard.press("ArrowDown");
  const first = await pick.inputValue();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  await told(page, `Watching ${first}.`);
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("ArrowDown");
  const second = await pick.inputValue();
  await page.keyboard.press("Enter");
  await told(page, `Watching ${second}.`);
  assert.deepEqual(host.call("profile").values, [{ name: first }, { name: second }]);

  await page.getByLabel(`Remove ${first}`).focus();
  await page.keyboard.press("Enter");
  await told(page, `Removed ${first}.`);
  assert.equal(await focused(page), `Remove ${second}`);
  await page.keyboard.press("Enter");
  await told(page, `Removed ${second}.`);
  assert.equal(await focused(page), "Value to watch");
});

dashboard("saving a default says so if the live value has changed on entry", async (page, host) => {
  const gold = await watch(page, "player.gold");
  await page.getByLabel("Apply on entry").check();
  await gold.pressSequentially("70");
  await press(page, "Save typed values as defaults");
  await told(page, "The live value of player.gold has changed");
  assert.equal(host.value("player.gold"), 70);
});

dashboard("a default that cannot be set is refused, and typed values are applied all or none", async (page, host) => {
  const gold = await watch(page, "player.gold");
  await gold.fill("-5");
  await press(page, "Save typed values as defaults");
  await told(page, "-5 cannot be the default of `player.gold`");
  assert.deepEqual(host.call("profile").values, [{ name: "player.gold" }]);

  const names = ["player.gold", "store/farm/a", "store/farm/b"];
  host.call("set_values", { values: { [names[1]]: 1, [names[2]]: 2 } });
  await gold.fill("41");
  await (await watch(page, names[1])).fill("x");
  await (await watch(page, names[2])).fill("7");
  await press(page, "Apply typed values");
  await told(page, "nothing was set: `store/farm/a` has the type int");
  assert.deepEqual(names.map(host.value), [20, 1, 2]);
});

dashboard("an empty string can be set, and be a default", async (page, host) => {
  host.ctl("set", "store/farm/note", `"hello"`);
  const note = await watch(page, "store/farm/note");
  await press(page, "Apply typed values");
  await told(page, "Nothing is typed in");
  await note.press("Enter");
  await shows(page, "store/farm/note", `""`);
  await press(page, "Save the default of store/farm/note");
  await shows(page, "store/farm/note", `""`, ".default");
});

dashboard("watched values go on while the profile has a typo", async (page, host) => {
  await watch(page, "player.gold");
  host.save(PROFILE, `${host.read(PROFILE)},`);
  await problem(page, "the profile cannot be read");
  host.ctl("set", "player.gold", "44");
  await shows(page, "player.gold", "44");
});

dashboard("the default of a setting is there before the world is made", async (page, host) => {
  await watch(page, "player.gold");
  const setting = await watch(page, "settings/base/starting_gold");
  await page.getByLabel(ON_START).check();
  const starts = [
    () => host.stop().then(() => host.start()),
    () => ["play_stop", "play_start"].map((op) => host.call(op)),
    () => host.type("world open another"),
  ];
  for (const [index, start] of starts.entries()) {
    const gold = String(77 + index);
    await setting.fill(gold);
    await press(page, "Save the default of settings/base/starting_gold");
    await shows(page, "settings/base/starting_gold", gold, ".default");
    await start();
    await shows(page, "player.gold", gold);
  }
});

dashboard("a default that is typed without a world gets the type of its value", async (page, host) => {
  const init = `on("pack.init", || { store::set("edition", "first"); store::set("rate", 0.5); });`;
  host.save("packs/notes/main.rhai", init);
  host.save("packs/notes/pack.ron", `(id: "notes", version: "1.0.0")`);
  host.call("play_stop");
  host.call("edit_profile", { watch: ["store/notes/edition", "store/notes/rate"], apply_on_start: true });
  for (const key of ["edition", "rate"]) await page.getByLabel(`New value of store/notes/${key}`).fill("20.10");
  await press(page, "Save typed values as defaults");
  await told(page, "Saved the default");
  host.call("reload");
  host.call("play_start");
  await shows(page, "store/notes/edition", `"20.10"`);
  await shows(page, "store/notes/edition", `"20.10"`, ".default");
  await shows(page, "store/notes/rate", "20.1");
});

dashboard("a default that is refused when play starts is named, until it is changed", async (page, host) => {
  const picky = `expose("mood", || 1, |mood| if mood > 5 { throw "too happy"; });`;
  host.save("packs/base/main.rhai", `${host.read("packs/base/main.rhai")}\n${picky}`);
  await page.getByText("generation 2").waitFor();
  host.call("edit_profile", { defaults: { "base.mood": 9 }, apply_on_start: true });
  await press(page, "Apply defaults");
  await told(page, "`base.mood`: too happy");
  host.call("play_stop");
  host.call("play_start");
  assert.match(host.call("status").problems[0].message, /^the default of `base.mood` was not set: too happy/);
  await problem(page, "the default of `base.mood` was not set");
  await press(page, "Clear the default of base.mood");
  await health(page, "playing · healthy");
});

dashboard("after a restart, nothing that was said of the host before is said again", async (page, host) => {
  const gold = await watch(page, "player.gold");
  await gold.fill("70");
  await press(page, "Apply player.gold");
  await shows(page, "player.gold", "70");
  await host.stop();
  await press(page, "Apply defaults");
  await told(page, "The host does not answer");
  await host.start();
  await told(page, "The host is back");
  await health(page, "playing · healthy");
  assert.equal(await page.getByText("The host does not answer").count(), 0);
  await press(page, "Save the default of player.gold");
  await told(page, "No live value has changed");
});

dashboard("the reason for a refusal is on the screen, and a reload keeps the place and the box", async (page, host) => {
  await page.setViewportSize({ width: 900, height: 800 });
  host.call("edit_profile", { watch: ["player.gold", ...["a", "b", "c", "d", "e", "f"].map((key) => `store/farm/${key}`)] });
  await page.getByLabel("Apply on entry").check();
  await page.getByLabel("New value of player.gold").fill("plenty");
  await page.keyboard.press("Enter");
  const box = await page.locator("#values-said .failed").boundingBox();
  await photograph(page, "refusal");
  assert.ok(box && box.y >= 0 && box.y + box.height <= 800, JSON.stringify(box));

  await page.evaluate(() => scrollTo(0, 400));
  await page.reload();
  await page.waitForFunction(() => scrollY === 400);
  assert.ok(await page.getByLabel("Apply on entry").isChecked());
});
