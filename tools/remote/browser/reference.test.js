// The site that `defs` writes, opened as a file.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { browser, photograph } from "./dashboard.js";
import { Host, binary } from "./host.js";

/** @import {Page} from "playwright-core" */

const { root } = new Host();
execFileSync(binary, ["-C", root, "defs"]);
after(() => rmSync(root, { recursive: true }));

/** @type {(name: string, width: number, check: (page: Page) => Promise<void>) => void} */
function onTheSite(name, width, check) {
  test(name, async (context) => {
    const page = await browser.newPage({ viewport: { width, height: 800 } });
    context.after(() => page.close());
    /** @type {Error[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(pathToFileURL(join(root, "definitions/index.html")).href);
    await check(page);
    assert.deepEqual(errors, []);
  });
}

/** @type {(page: Page) => Promise<string[]>} */
const shownNames = (page) => page.locator("article:visible h3").allTextContents();

onTheSite("the reference is searched with the keyboard alone", 1200, async (page) => {
  const all = await shownNames(page);
  await page.keyboard.press("/");
  await page.keyboard.type("Store::UPDATE");
  const found = await shownNames(page);
  assert.equal(found[0], "store::update", "a name comes before the texts that mention it");
  assert.ok(found.includes("store::get") && !found.includes("give"));
  await photograph(page, "reference search");

  await page.keyboard.press("Enter");
  await page.waitForURL(/#saves-store-update$/);
  assert.deepEqual(await shownNames(page), all);
  const box = await page.locator("#saves-store-update").boundingBox();
  assert.ok(box && box.y > 50 && box.y < 100, "it is just below the header");
  await page.locator("nav a[aria-current]", { hasText: "Saved state" }).waitFor();

  await page.keyboard.press("/");
  await page.keyboard.type("<img src=x> (");
  assert.equal(await page.getByRole("status").textContent(), "No entries fit.");
  await page.keyboard.press("Escape");
  assert.deepEqual(await shownNames(page), all);
});

onTheSite("the reference fits a narrow window", 360, async (page) => {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  const tasks = page.locator("nav a", { hasText: "Tasks" });
  assert.equal(await tasks.isVisible(), false);
  await page.locator("summary").click();
  await tasks.click();
  const box = await page.locator("#tasks").boundingBox();
  assert.ok(box && box.y > 50 && box.y < 100, "it is just below the header");
});
