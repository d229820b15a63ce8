// The playground, as a visitor uses it. Set SCREENSHOTS to a folder to keep a picture of each test's last page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { deflateSync } from "node:zlib";
import { desktop, end, folderWith, inAProfile, isFirefox, origin, pack, textsOf, write } from "./rig.js";

after(end);

const PAGE = `${origin}/playground/dist/`;
const says = (page, id, text) => page.locator(`#${id}`).filter({ hasText: text }).waitFor();
const press = (page, name) => page.getByRole("button", { name }).first().click();
const linkTo = (edits) => `${PAGE}#code=${deflateSync(JSON.stringify(edits)).toString("base64url")}`;

function playground(name, check, { at = "", skip = false, ...options } = {}) {
  test(name, { skip }, () =>
    inAProfile(async (page, context) => {
      page.setDefaultTimeout(60_000);
      await page.goto(PAGE + at);
      try {
        await says(page, "gold", "20 gold");
        await check(page, context);
      } finally {
        if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name.replace(/\W+/g, "-")}.png`), fullPage: true });
      }
    }, options));
}

/** Puts `to` in place of the word `from`, as if that were typed. */
async function edit(page, line, from, to) {
  const found = page.locator(".cm-line").filter({ hasText: line }).last();
  const column = (await found.textContent()).indexOf(from);
  await page.locator(".cm-content").focus();
  await found.evaluate((element) => getSelection().collapse(element, 0));
  await page.locator(".cm-activeLine").filter({ hasText: line }).waitFor();
  for (let step = 0; step < column; step++) await page.keyboard.press("ArrowRight");
  for (let step = 0; step < from.length; step++) await page.keyboard.press("Delete");
  await page.keyboard.type(to);
}

async function command(page, line) {
  await page.getByLabel("Command").fill(line);
  await page.keyboard.press("Enter");
}

/** The world is saved twice a second. */
const clockPasses = async (page, seconds) => {
  const now = parseFloat(await page.locator("#clock").textContent());
  await page.waitForFunction((then) => parseFloat(document.getElementById("clock").textContent) > then, now + seconds);
};

playground("an edit changes the running game, and a reloaded tab still has it and the world", async (page) => {
  await says(page, "tests-sum", "10 passed");
  await edit(page, `id: "carrot"`, "Carrot", "Parsnip");
  await says(page, "live", "live in");
  // On a busy machine, any call may be slow.
  assert.deepEqual(await page.locator("#log .warn, #log .error").filter({ hasNotText: "a slow call" }).allTextContents(), []);
  await press(page, "shop");
  await press(page, /Parsnip +2 gold/);
  await says(page, "bag", "1 × Parsnip");
  await clockPasses(page, 2);
  await page.reload();
  await says(page, "bag", "1 × Parsnip");
  await says(page, "gold", "18 gold");
});

playground("a mistake is marked and listed, while the old code runs on", async (page) => {
  await edit(page, `id: "carrot"`, "price", "prise");
  await says(page, "live", "the old code is running");
  await says(page, "problems", "did you mean `price`?");
  assert.equal(await page.locator(".cm-lintRange-error").textContent(), "prise");
  await says(page, "tests-sum", /failed|errors/);
  await press(page, "plant farm:carrot");
  await says(page, "log", "Planted Carrot.");
  await page.getByLabel("File", { exact: true }).selectOption("packs/base/main.rhai");
  await press(page, "farm/crops.rhai:3");
  await says(page, "path", "packs/farm/crops.rhai");
});

playground("a fix is replayed over the same presses, and the play can be wound back", async (page) => {
  await says(page, "tests-sum", "1 failed");
  for (let sale = 0; sale < 3; sale++) await press(page, "sell");
  await says(page, "gold", "26 gold");
  await edit(page, "bonus = -3", "-3", "5");
  await says(page, "live", "live in");
  await page.locator("#span").selectOption("everything");
  await press(page, "Replay");
  await says(page, "gold", "34 gold");
  await says(page, "tests-sum", /^11 passed$/);
  await press(page, "Rewind");
  await says(page, "gold", "20 gold");
}, { at: "#example=stall" });

playground("the examples have no problems, and the hostile one does no harm", async (page) => {
  for (const [title, id, passed] of [["A first mod", "cider", 11], ["A scene that waits", "pedlar", 11], ["A hostile pack", "gremlin", 10]]) {
    await page.getByRole("link", { name: title }).click();
    await says(page, "path", `packs/${id}/main.rhai`);
    await says(page, "tests-sum", new RegExp(`^${passed} passed$`));
    await says(page, "problems-sum", "all is well");
  }
  for (const [button, stopped] of [["hang", "more than its budget"], ["hoard", "memory budget"], ["recurse", "nest more than"], ["snoop", "permission `notes`"]]) {
    await press(page, button);
    await says(page, "log", stopped);
  }
  await clockPasses(page, 0.2);
});

playground("a link brings the edits to another profile", async (page) => {
  await edit(page, `id: "carrot"`, "Carrot", "Möhre 🥕");
  await press(page, "Share");
  const link = await page.getByLabel("Link").inputValue();
  await inAProfile(async (other) => {
    await other.goto(link);
    await press(other, "shop");
    await says(other, "panel", "Möhre 🥕");
  });
});

playground("a stranger's link stays text, and touches neither the visitor's packs nor their world", async (page, context) => {
  await edit(page, `id: "carrot"`, "Carrot", "Mine");
  await command(page, "eval add_gold(100)");
  await says(page, "gold", "120 gold");

  const markup = "<img src=x onerror=alert(1)>";
  const [visit, main] = [await context.newPage(), `define("item", #{ id: "x", name: "${markup}" });
    on("world.ready", || { give("evil:x", 1); add_gold(-20); announce("${markup}"); throw "${markup}"; });`];
  await visit.goto(linkTo(pack("evil", main, { "tests/t.rhai": `test("${markup}", |t| t.fail("${markup}"));` })));
  for (const id of ["bag", "log", "tests"]) await says(visit, id, markup);
  assert.equal(await visit.locator("img:not(.cm-widgetBuffer)").count(), 0);
  await edit(visit, "define", "item", "effect");
  await visit.close();

  const refused = [
    [linkTo({ "packs.ron": `(allowed: { "evil": ["notes"] })` }), "something other than the files of packs"],
    [linkTo({ "packs/a/main.rhai": " ".repeat(50_000_000) }), "larger than 1 MiB"],
    [linkTo(pack("a", "")).slice(0, -9), "damaged or cut short"],
  ];
  await clockPasses(page, 2);
  for (const [link, why] of refused) {
    await page.goto(link);
    await says(page, "banner", why);
  }
  await says(page, "gold", "120 gold");
  await says(page, "editor", `"Mine"`);
  assert.doesNotMatch(await page.locator("#files").textContent(), /tests\/t\.rhai/);
});

playground("a second tab plays in a world of its own, and says so", async (_, context) => {
  const second = await context.newPage();
  await second.goto(PAGE);
  await says(second, "banner", "not saved: the game is open in another tab");
  await says(second, "gold", "20 gold");
});

playground("a downloaded world opens on the desktop, and a downloaded recording replays", async (page) => {
  const root = folderWith(Object.fromEntries(Object.entries(textsOf("packs")).map(([path, text]) => [`packs/${path}`, text])));
  await press(page, "shop");
  await press(page, /Bread/);
  await says(page, "gold", "16 gold");
  for (const [button, file] of [["Download the world", "world.zip"], ["Download a recording", "it.play"]]) {
    await page.getByText("World", { exact: true }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
    await download.saveAs(join(root, file));
  }
  assert.match(desktop(root, "replay", "it.play"), /ticks as recorded/);
  await page.locator("#recording").setInputFiles(join(root, "it.play"));
  await says(page, "log", "ticks as recorded");

  execFileSync("unzip", ["-q", "world.zip", "-d", "saves"], { cwd: root });
  assert.match(desktop(root, "check", "--strict", "--world", "playground"), /"maud" goes on/);
  write(root, pack("peek", `on("world.ready", || print([gold(), item_count("base:bread")]));`));
  assert.match(desktop(root, "run", "--world", "playground", "--ticks", "1"), /\[peek\] \[16, 1\]/);
}, { skip: isFirefox && "Playwright does not get Firefox's downloads" });

playground("it works by keyboard, in a narrow window", async (page) => {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  const passed = [];
  while (passed.at(-1) !== "field") {
    await page.keyboard.press("Tab");
    passed.push(await page.evaluate(() => document.activeElement.id || document.activeElement.ariaLabel));
    assert.ok(passed.length < 30, `${passed}`);
  }
  assert.ok(["share", "files", "Code"].every((it) => passed.includes(it)), `${passed}`);
  await page.keyboard.press("s");
  await says(page, "panel", "Wheat");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await says(page, "bag", "1 × ");
  await page.keyboard.press("Enter");
  await says(page, "bag", "2 × ");
}, { viewport: { width: 360, height: 740 }, colorScheme: "light" });
