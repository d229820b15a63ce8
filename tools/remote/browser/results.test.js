import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cells, dashboard, go, health, photograph, play, press, row, shows, watch } from "./dashboard.js";

const MARKUP = `<img src=x onerror="document.title='run'"><b>bold</b>`;

dashboard("a report shows expected beside observed, and viewing changes nothing", async (page, host) => {
  const scenario = JSON.parse(host.read("harness/scenarios/buy-a-carrot.json"));
  scenario.steps[5].equals = 7;
  const id = await play(page, host, scenario, "failed");
  const results = join(host.root, ".rekindle/results");
  const record = readFileSync(join(results, id, "test-result.json"), "utf8");

  await page.getByRole("link", { name: scenario.name }).click();
  await row(page, "6 expect").waitFor();
  assert.deepEqual((await cells(row(page, "6 expect"))).slice(1, 5), ["player.gold", "failed", "equals: 7", "8"]);
  assert.deepEqual((await cells(row(page, "interaction"))).slice(0, 4), ["interaction", "yes", "2", "1"]);
  await page.getByText("test-report.md").click();
  await page.locator(".report").getByRole("heading", { name: "buy a carrot", exact: true }).waitFor();
  assert.deepEqual((await cells(row(page, `{"equals":7}`))).slice(0, 6), ["6", "expect", "player.gold", "failed", `{"equals":7}`, "8"]);
  assert.equal(await page.locator(".report strong").textContent(), "failed");
  assert.deepEqual(readdirSync(results), [id]);
  assert.equal(readFileSync(join(results, id, "test-result.json"), "utf8"), record);
});

dashboard("the history tells raw, unproven and damaged runs apart", async (page, host) => {
  await play(page, host, { name: "only waits", steps: [{ do: "wait", seconds: 0.1 }] }, "insufficient evidence");
  host.call("raw_test", { code: `test("adds", |t| t.eq(1 + 1, 2));` });
  await row(page, "adds").getByText("passed", { exact: true }).waitFor();
  host.call("raw_test", { code: `test("subtracts", |t| t.eq(2 - 1, 1)); test("divides", |t| t.eq(4 / 2, 2));` });
  await row(page, "subtracts, and 1 more").getByText("raw", { exact: true }).waitFor();
  for (const [id, text] of [["20200101-cut", '{"status": "pas'], ["20200102-odd", '{"status": "passed", "steps": 3}']]) {
    mkdirSync(join(host.root, ".rekindle/results", id));
    writeFileSync(join(host.root, ".rekindle/results", id, "test-result.json"), text);
    await row(page, id).waitFor();
    assert.equal((await cells(row(page, id)))[1], "damaged");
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
  await page.locator(".report").getByRole("heading", { name: MARKUP, exact: true }).waitFor();
  await page.getByRole("link", { name: "Values" }).click();
  await watch(page, "store/farm/note");
  await shows(page, "store/farm/note", JSON.stringify(MARKUP));
  assert.deepEqual([await page.locator("img, b").count(), (await page.title()).endsWith("Rekindle")], [0, true]);
});

dashboard("a report's numbers are exact", async (page, host) => {
  const steps = `[{"do": "set", "target": "store/farm/n", "value": 9007199254740993}, {"do": "expect", "target": "store/farm/n", "not_equals": 2.0}]`;
  host.save("exact.json", `{"name": "exact", "steps": ${steps}}`);
  host.ctl("scenario", "start", "exact.json", "--wait");
  await go(page, "Results");
  await go(page, "exact");
  await row(page, "2 expect").waitFor();
  assert.deepEqual((await cells(row(page, "2 expect"))).slice(3, 6), ["not_equals: 2.0", "9007199254740993", "0.00 s"]);
});

dashboard("a running scenario shows its name and its progress, and then its verdict", async (page, host) => {
  const steps = [{ do: "set", target: "player.gold", value: 1 }, { do: "expect", target: "player.gold", equals: 2, timeout: 50 }];
  await play(page, host, { name: "waits for gold", steps }, "running");
  await go(page, "waits for gold");
  await page.getByRole("heading", { name: "waits for gold: running" }).waitFor();
  await page.locator("#page-run").getByText("1 of 2 required steps").waitFor();
  assert.deepEqual([await page.getByText("is missing").count(), (await cells(row(page, "2 expect")))[2]], [0, "waiting"]);
  await photograph(page, "running");
  host.ctl("set", "player.gold", "2");
  await page.getByRole("heading", { name: "waits for gold: passed" }).waitFor();
  await page.getByText("test-report.md").waitFor();
});

dashboard("a run that cannot be fetched is an error, and not the run before it", async (page, host) => {
  const id = await play(page, host, { name: "the first", steps: [] }, "insufficient evidence");
  /** @type {(run: string) => Promise<unknown>} */
  const open = (run) => page.evaluate((hash) => (location.hash = hash), `#run/${run}`);
  const heading = page.getByRole("heading", { name: "the first" });
  await open(id);
  await heading.waitFor();
  await open("nothing");
  await page.getByRole("alert").getByText("there is no saved run `nothing`").waitFor();
  assert.equal(await heading.count(), 0);

  await open(id);
  await heading.waitFor();
  await host.stop();
  await open("another");
  await page.getByRole("alert").getByText("The host does not answer").waitFor();
  await heading.waitFor({ state: "detached" });
});

dashboard("in a narrow window nothing is off the screen, and no number is split", async (page, host) => {
  host.ctl("set", "player.gold", "10000");
  host.call("edit_profile", { defaults: { "player.gold": 10000, "store/farm/a_rather_long_key/with_more_to_it": 1234567890123 } });
  host.call("edit_profile", { watch: ["player.inventory"] });
  const steps = [{ do: "snapshot_ui" }, { do: "expect", target: "player.gold", equals: 10001 }];
  const id = await play(page, host, { name: "a scenario with a name of some length", steps }, "failed");
  host.save("packs/farm/main.rhai", `define("itme", #{ id: "a_long_name_for_an_item", name: "A long name for an item" });`);
  await health(page, "STALE");
  const signs = { values: "10000", results: "failed", [`run/${id}`]: "equals: 10001", host: "1.2.0" };
  for (const width of [390, 640, 1000]) {
    await page.setViewportSize({ width, height: 760 });
    for (const [address, sign] of Object.entries(signs)) {
      await page.evaluate((hash) => (location.hash = hash), `#${address}`);
      await row(page, sign).first().waitFor();
      if (address.startsWith("run/")) {
        await page.getByText("test-report.md").click();
        await page.locator(".report").waitFor();
      }
      const faults = await page.evaluate(() => {
        const outside = [...document.querySelectorAll("body *")].filter((it) => it.getBoundingClientRect().right > innerWidth);
        const numbers = [...document.querySelectorAll("td, td *")].filter((it) => it.childElementCount === 0 && /^\d+$/.test(it.textContent ?? ""));
        const split = numbers.filter((it) => {
          const range = new Range();
          range.selectNodeContents(it);
          return range.getClientRects().length > 1;
        });
        const context = document.createElement("canvas").getContext("2d") ?? new CanvasRenderingContext2D();
        const overprinted = [...document.querySelectorAll("td")].filter((it) => {
          const head = getComputedStyle(it, "::before");
          if (head.content === "none" || !it.checkVisibility()) return false;
          context.font = `${head.fontWeight} ${head.fontSize} ${head.fontFamily}`;
          return context.measureText(it.dataset.head ?? "").width > parseFloat(getComputedStyle(it).gridTemplateColumns) + 1;
        });
        return [...outside, ...split, ...overprinted].map((it) => `${it.tagName} ${it.textContent ?? ""}`);
      });
      assert.deepEqual(faults, [], `${address} at ${String(width)} px`);
      await photograph(page, `narrow ${String(width)} ${address.split("/")[0]}`);
    }
  }
});

dashboard("null is shown where it was set or observed, and nowhere else", async (page, host) => {
  const steps = [
    { do: "set", target: "store/farm/gone", value: null },
    { do: "expect", target: "store/farm/gone", equals: null },
    { do: "expect", target: "store/farm/gone", equals: 1 },
    { do: "expect", target: "player.gold", equals: 1 },
  ];
  await play(page, host, { name: "nulls", steps }, "failed");
  await go(page, "nulls");
  await page.getByText("test-report.md").click();
  await page.locator(".report").waitFor();
  const observed = await page.locator(`td[data-head="Observed"]`).allTextContents();
  assert.deepEqual(observed, ["null", "null", "null", "", "null", "null", "null", ""]);
  assert.equal(await page.locator(`td[data-head="Expected"]`).first().textContent(), "null");
});

dashboard("what is opened on a running run stays open, with its focus", async (page, host) => {
  const steps = [{ do: "snapshot_ui" }, { do: "expect", target: "player.gold", equals: 2, timeout: 50 }];
  await play(page, host, { name: "under way", steps }, "running");
  await go(page, "under way");
  const summary = row(page, "1 snapshot_ui").locator("summary");
  await summary.click();
  host.ctl("set", "player.gold", "7");
  await row(page, "2 expect").getByText("7", { exact: true }).waitFor();
  host.ctl("set", "player.gold", "2");
  await page.getByRole("heading", { name: "under way: passed" }).waitFor();
  assert.deepEqual(await summary.evaluate((it) => [it.closest("details")?.open, it === document.activeElement]), [true, true]);
});

dashboard("older runs, Back and a reload all keep the reader's place", async (page, host) => {
  const id = await play(page, host, { name: "a run", steps: [{ do: "snapshot_ui" }] }, "insufficient evidence");
  const results = join(host.root, ".rekindle/results");
  for (let number = 1000; number < 1130; number += 1) {
    cpSync(join(results, id), join(results, `2020${String(number)}`), { recursive: true });
    const record = host.read(`.rekindle/results/${id}/test-result.json`);
    const own = record.replace(id, `2020${String(number)}`).replace("a run", `run ${String(number)}`);
    host.save(`.rekindle/results/2020${String(number)}/test-result.json`, own);
  }
  const place = () => page.evaluate(() => ({ focus: document.activeElement?.textContent, scroll: Math.round(scrollY) }));
  /** @type {(scroll: number) => Promise<unknown>} */
  const scrolledTo = (scroll) => page.waitForFunction((wanted) => Math.round(scrollY) === wanted, scroll);

  await press(page, "Show older runs");
  await row(page, "run 1000").waitFor();
  const inTheList = await place();
  assert.equal(inTheList.focus, "run 1030");
  await page.keyboard.press("Enter");
  await page.getByText("test-result.json").click();
  assert.ok(inTheList.scroll > 1000);

  await page.getByText(`"capabilities"`).waitFor();
  await page.evaluate(() => scrollTo(0, 900));
  await scrolledTo(900);
  await page.reload();
  await scrolledTo(900);

  await page.goBack();
  await scrolledTo(inTheList.scroll);
  assert.deepEqual(await place(), inTheList);
  await page.reload();
  await scrolledTo(inTheList.scroll);
});
