// Set SCREENSHOTS to a folder to keep a picture of each test's last page.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startBrowser, startHost } from "./host.js";

const MARKUP = `<img src=x onerror="document.title='run'"><b>bold</b>`;

const browser = await startBrowser();
after(() => browser.close());

function dashboard(name, check) {
  test(name, async () => {
    const host = await startHost();
    const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
    const accidents = [];
    page.on("pageerror", (error) => accidents.push(error.message));
    page.on("request", (it) => new URL(it.url()).origin === new URL(host.link).origin || accidents.push(it.url()));
    try {
      await page.goto(host.link);
      await page.getByText("generation 1").waitFor();
      await check(page, host);
      assert.deepEqual(accidents, []);
    } finally {
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: join(folder, `${name.replace(/\W+/g, "-")}.png`), fullPage: true });
      await page.close();
      await host.stop();
    }
  });
}

const row = (page, text) => page.getByRole("row").filter({ hasText: text });
const cells = (line) => line.getByRole("cell").allTextContents();
const shows = (page, name, value) => row(page, name).locator(".now").getByText(value, { exact: true }).waitFor();

async function watch(page, name) {
  await page.getByLabel("Watch").selectOption(name);
  await row(page, name).waitFor();
  return page.getByLabel(`New value of ${name}`);
}

async function play(page, host, scenario, status) {
  const { id } = host.call("scenario_start", { scenario });
  await page.getByRole("link", { name: "Results" }).click();
  await row(page, scenario.name).getByText(status, { exact: true }).waitFor();
  return id;
}

dashboard("values are watched, and applied by button or on entry", async (page, host) => {
  const gold = await watch(page, "player.gold");
  await shows(page, "player.gold", "20");
  host.type("eval add_gold(3)");
  await shows(page, "player.gold", "23");

  await gold.fill("70");
  await gold.press("Enter");
  await watch(page, "quests.open");
  assert.equal(host.value("player.gold"), 23);
  await page.getByRole("button", { name: "Apply player.gold" }).click();
  await shows(page, "player.gold", "70");

  await page.getByLabel("Apply on entry").check();
  await gold.fill("71");
  await gold.press("Enter");
  await shows(page, "player.gold", "71");

  await gold.fill("plenty");
  await gold.press("Enter");
  await page.locator("#values-said.failed").getByText("player.gold").waitFor();
  assert.equal(host.value("player.gold"), 71);
  assert.ok(await page.getByLabel("New value of quests.open").isDisabled());
});

dashboard("defaults are kept apart from what is typed, and applied when play starts", async (page, host) => {
  const gold = await watch(page, "player.gold");
  await gold.fill("500");
  await page.getByRole("button", { name: "Save typed values as defaults" }).click();
  await page.getByText("Saved the defaults").waitFor();
  await gold.fill("6");
  await page.getByLabel("Apply defaults whenever play starts").check();
  await page.getByText("Saved.").waitFor();
  assert.equal(host.value("player.gold"), 20);

  await page.reload();
  await row(page, "player.gold").locator(".default").getByText("500").waitFor();
  assert.equal(await gold.inputValue(), "");
  host.call("play_stop");
  host.call("play_start");
  await shows(page, "player.gold", "500");
});

dashboard("a report shows expected beside observed, and viewing changes nothing", async (page, host) => {
  const scenario = JSON.parse(readFileSync(join(host.root, "harness/scenarios/buy-a-carrot.json")));
  scenario.steps[5].equals = 7;
  const id = await play(page, host, scenario, "failed");
  const results = join(host.root, ".rekindle/results");
  const record = readFileSync(join(results, id, "test-result.json"), "utf8");

  await page.getByRole("link", { name: scenario.name }).click();
  await row(page, "6 expect").waitFor();
  assert.deepEqual((await cells(row(page, "6 expect"))).slice(1, 5), ["player.gold", "failed", "equals: 7", "8"]);
  assert.deepEqual((await cells(row(page, "interaction"))).slice(0, 4), ["interaction", "yes", "2", "1"]);
  await page.getByText("test-report.md").click();
  await page.locator("details pre").getByText("# buy a carrot").waitFor();
  assert.deepEqual(readdirSync(results), [id]);
  assert.equal(readFileSync(join(results, id, "test-result.json"), "utf8"), record);
});

dashboard("the history tells raw, unproven and damaged runs apart", async (page, host) => {
  await play(page, host, { name: "only waits", steps: [{ do: "wait", seconds: 0.1 }] }, "insufficient evidence");
  host.call("raw_test", { code: `test("adds", |t| t.eq(1 + 1, 2));` });
  await row(page, "raw").getByText("passed", { exact: true }).waitFor();
  for (const [id, text] of [["20200101-cut", '{"status": "pas'], ["20200102-odd", '{"status": "passed", "steps": 3}']]) {
    mkdirSync(join(host.root, ".rekindle/results", id));
    writeFileSync(join(host.root, ".rekindle/results", id, "test-result.json"), text);
    await row(page, id).waitFor();
    assert.equal((await cells(row(page, id)))[3], "damaged");
  }
});

dashboard("text from packs and scenarios stays text", async (page, host) => {
  host.save("packs/base/pack.ron", `(id: "base", version: "1.0.0", description: ${JSON.stringify(MARKUP)})`);
  await page.getByRole("link", { name: "Host" }).click();
  await row(page, MARKUP).waitFor();
  const steps = [
    { do: "set", target: "store/farm/note", value: MARKUP },
    { do: "expect", target: "store/farm/note", equals: MARKUP },
  ];
  await play(page, host, { name: MARKUP, steps }, "passed");
  await page.getByRole("link", { name: MARKUP }).click();
  await page.getByText("test-report.md").click();
  await page.locator("details pre").getByText("bold").waitFor();
  await page.getByRole("link", { name: "Values" }).click();
  await watch(page, "store/farm/note");
  await shows(page, "store/farm/note", JSON.stringify(MARKUP));
  assert.deepEqual([await page.locator("img, b").count(), await page.title()], [0, "Rekindle"]);
});

dashboard("the host page shows packs, a failed reload and observers", async (page, host) => {
  await page.getByRole("link", { name: "Host" }).click();
  host.save("packs/farm/main.rhai", "let = ;");
  await page.getByText("packs/farm/main.rhai:1").waitFor();
  await page.getByText("STALE").waitFor();
  assert.deepEqual((await cells(row(page, "Crops"))).slice(0, 2), ["farm", "1.2.0"]);
  host.save("packs/farm/main.rhai", "");
  await page.getByText(/^farm in [\d.]+ ms$/).waitFor();
  host.call("scenario_start", { scenario: { name: "a long wait", steps: [{ do: "wait", seconds: 50 }] } });
  await row(page, "a long wait").waitFor();
});

dashboard("the host page says why a pack is not running", async (page, host) => {
  await page.getByRole("link", { name: "Host" }).click();
  host.save("packs.ron", `(disabled: ["farm"])`);
  await row(page, "disabled").waitFor();
  const expected = ["farm", "1.2.0", "disabled: it is switched off in packs.ron", "base ^1.0, quests ^1.0 (optional)"];
  assert.deepEqual((await cells(row(page, "Crops"))).slice(0, 4), expected);
});

dashboard("a missing token and a vanished host are said plainly", async (page, host) => {
  assert.ok(!page.url().includes("token"));
  const stranger = await browser.newPage();
  await stranger.goto(new URL(host.link).origin);
  await stranger.getByRole("alert").getByText("the token is missing").waitFor();
  await stranger.close();
  await host.stop();
  await page.getByRole("alert").getByText("The host does not answer").waitFor();
});
