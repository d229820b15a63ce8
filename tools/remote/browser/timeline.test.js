import assert from "node:assert/strict";
import { cells, dashboard, go, health, photograph, press, row } from "./dashboard.js";

/** @import {Page} from "playwright-core" */
/** @import {Host} from "./host.js" */

/** A wage every ten seconds, and an action that throws. @type {(wage: number) => string} */
const guild = (wage) => `
fn work() { loop { task::wait(10); add_gold(${String(wage)}); } }
action("hire", "", || task::start("work", work));
action("spend", "", || add_gold(-15));
action("slip", "", || throw "<b>no</b> such luck");`;

/** @type {(page: Page, text: string | RegExp) => Promise<void>} */
const told = (page, text) => page.locator("#timeline-said").getByText(text).waitFor();

/** @type {(page: Page, text: string | RegExp) => Promise<void>} */
const reads = (page, text) => page.locator("#readout").getByText(text).waitFor();

/** @type {(host: Host) => number} */
const tick = (host) => host.call("timeline").play.tick;

/**
 * Pauses at the opening of the world, and then plays two minutes with the gold plotted.
 * @param {Page} page
 * @param {Host} host
 * @returns {Promise<void>}
 */
async function playTwoMinutes(page, host) {
  host.save("packs/guild/pack.ron", `(id: "guild", version: "1.0.0")`);
  host.save("packs/guild/main.rhai", guild(5));
  host.call("reload");
  await go(page, "Timeline");
  await press(page, "Pause");
  await health(page, /^paused/);
  host.call("rewind", { tick: 0 });
  await page.getByLabel("Value to plot").selectOption("player.gold");
  await press(page, "Plot");
  await told(page, "Watching player.gold");
  for (const line of ["advance 5", "hire", "advance 40", "spend", "advance 35", "slip", "advance 40"]) host.type(line);
  await reads(page, "Now: 2:00.00, tick 2400");
}

/** Where a label of the axis is, and a height among the plots. @type {(page: Page, label: string) => Promise<[number, number]>} */
async function under(page, label) {
  const box = await page.locator("#chart .axis").getByText(label, { exact: true }).boundingBox();
  assert.ok(box);
  return [box.x + box.width / 2, box.y + 150];
}

dashboard("the timeline shows the play, and a click winds it back", async (page, host) => {
  await playTwoMinutes(page, host);
  assert.deepEqual(await Promise.all(["input", "error"].map((kind) => page.locator(`#chart .mark.${kind}`).count())), [3, 1]);
  assert.deepEqual((await cells(row(page, "such luck"))).slice(0, 3), ["1:20.00", "1600", "error"]);
  assert.equal(await page.locator("#milestones b").count(), 0, "a script's text stays text");
  assert.equal(await page.locator("#chart .is").textContent(), "60");

  const place = await under(page, "1:00");
  await page.mouse.move(...place);
  await page.locator("#chart .is").getByText("30", { exact: true }).waitFor();
  await page.mouse.click(...place);
  await told(page, /^Rewound (59|60)/);
  assert.ok(Math.abs(tick(host) - 1200) <= 5);
  assert.equal(host.value("player.gold"), 30);
  assert.equal(await page.locator("#chart .mark.error").count(), 0);

  await page.locator("#chart .mark.input").last().click({ force: true });
  await told(page, "to tick 900.");
  assert.equal(host.value("player.gold"), 40, "it is before the input");
  const box = await page.locator("#chart").boundingBox();
  await page.locator("#chart").click({ position: { x: (box?.width ?? 0) - 4, y: 150 } });
  assert.equal(tick(host), 900, "where there is no play, a click does nothing");
});

dashboard("after a replay, the old and the new play are drawn together", async (page, host) => {
  await playTwoMinutes(page, host);
  host.save("packs/guild/main.rhai", guild(8));
  await row(page, "reload").waitFor();
  await page.keyboard.down("Shift");
  await page.mouse.click(...(await under(page, "0:30")));
  await page.keyboard.up("Shift");
  await told(page, /and 2 inputs from tick \d+: 1 value ended differently; 1 error before, and 1 now\./);
  await page.mouse.move(0, 0);
  assert.deepEqual(await cells(row(page, "host/")), ["host/gold", "60", "87"]);
  await page.locator("#chart .was").getByText("60 before the replay").waitFor();
  const [old, current] = await Promise.all(["old", "new"].map((kind) => page.locator(`#chart .${kind}`).boundingBox()));
  assert.ok(old && current && old.x > current.x + 100 && old.y > current.y + 20, "the old one begins later, and stays lower");
  await page.mouse.move(...(await under(page, "1:15")));
  await page.emulateMedia({ colorScheme: "dark" });
  await photograph(page, "timeline in the dark");

  host.save("packs/guild/main.rhai", "let = ;");
  await health(page, "STALE");
  await page.getByLabel("What to show").selectOption("30");
  await page.locator("#chart .axis").getByText("1:35").waitFor();
  await press(page, "Replay it");
  await told(page, "from tick 1800: nothing ended differently");
  await page.getByText("It ran on older code").waitFor();
  await page.setViewportSize({ width: 420, height: 760 });
  await page.waitForFunction(() => (document.querySelector("#chart svg")?.clientWidth ?? 999) < 420 && document.documentElement.scrollWidth <= 420);
});

dashboard("the timeline works from the keyboard, and says why it cannot go back", async (page, host) => {
  await playTwoMinutes(page, host);
  const chart = page.getByRole("slider");
  await chart.press("Enter");
  for (const key of ["ArrowLeft", "Shift+ArrowRight"]) await chart.press(key);
  assert.equal(await chart.getAttribute("aria-valuetext"), "1:57.65");
  await chart.press("Enter");
  await told(page, "Rewound 2.35 s, to tick 2353.");
  await chart.press("PageUp");
  await reads(page, /^1:20.00, error: <b>no<\/b> such luck/);
  await chart.press("PageUp");
  await reads(page, "0:45.00, input: spend");
  await chart.press("Shift+Enter");
  await told(page, "from tick 900: nothing ended differently");
  await press(page, "Rewind to before 0:05.00, input: hire");
  await told(page, "to tick 100.");

  host.call("raw_test", { code: `test("waits", |t| { t.advance(50); t.assert(true); });` });
  await press(page, "Replay it");
  await told(page, "a live test is running");
  host.call("play_stop");
  await page.getByText("No world is open").waitFor();
});
