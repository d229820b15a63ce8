// Opens the dashboard of a new host for each test.
//
// Set SCREENSHOTS to a folder to keep a picture of each test's last page.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { chromium, firefox } from "playwright-core";
import { Host } from "./host.js";
import { launch } from "./launch.js";

/** @import {Locator, Page} from "playwright-core" */

export const browser = await launch({ chromium, firefox });
after(() => browser.close());

/** @type {(page: Page, name: string) => Promise<void>} */
export async function photograph(page, name) {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name.replace(/\W+/g, "-")}.png`), fullPage: true });
}

/**
 * A test fails too if the page throws, or asks any other server for something.
 * @param {string} name
 * @param {(page: Page, host: Host) => Promise<void>} check
 * @returns {void}
 */
export function dashboard(name, check) {
  test(name, async () => {
    const host = new Host();
    const context = await browser.newContext({ viewport: { width: 1200, height: 760 } });
    const page = await context.newPage();
    try {
      await host.start();
      const link = host.ctl("dashboard");
      /** @type {string[]} */
      const accidents = [];
      // A screenshot adds a style to the page, which Firefox refuses aloud.
      const isFromAScreenshot = (/** @type {Error} */ error) => process.env.SCREENSHOTS && error.message.includes("inline style");
      page.on("pageerror", (error) => isFromAScreenshot(error) || accidents.push(error.message));
      page.on("request", (it) => it.url().startsWith("data:") || it.url().startsWith(`${new URL(link).origin}/`) || accidents.push(it.url()));
      await page.goto(link);
      await health(page, "playing · healthy");
      await check(page, host);
      assert.deepEqual(accidents, []);
    } finally {
      await photograph(page, name).finally(() => host.remove());
      await context.close();
    }
  });
}

/** @type {(page: Page, text: string) => Locator} */
export const row = (page, text) => page.locator("tbody tr:visible").filter({ hasText: text });

/** @type {(line: Locator) => Promise<string[]>} */
export const cells = (line) => line.locator("td").allTextContents();

/** @type {(page: Page, name: string) => Promise<void>} */
export const go = (page, name) => page.getByRole("link", { name }).click();

/** @type {(page: Page, name: string) => Promise<void>} */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** Waits until the header says this. @type {(page: Page, text: string | RegExp) => Promise<void>} */
export const health = (page, text) => page.locator("#health").getByText(text).waitFor();

/** Waits for a problem that says this, and gives all its text. @type {(page: Page, text: string | RegExp) => Promise<string>} */
export const problem = (page, text) => page.locator(".problem").filter({ hasText: text }).first().innerText();

/** Waits for the answer to what was last asked. @type {(page: Page, text: string | RegExp) => Promise<void>} */
export const told = (page, text) => page.locator("#values-said").getByText(text).waitFor();

/** @type {(page: Page, name: string, value: string, column?: string) => Promise<void>} */
export const shows = (page, name, value, column = ".now") => row(page, name).locator(column).getByText(value, { exact: true }).waitFor();

/** Returns the field of the new row. @type {(page: Page, name: string) => Promise<Locator>} */
export async function watch(page, name) {
  await page.getByLabel("Value to watch").selectOption(name);
  await press(page, "Watch");
  await told(page, `Watching ${name}.`);
  return page.getByLabel(`New value of ${name}`);
}

/** Returns the run's id. @type {(page: Page, host: Host, scenario: {name: string, steps: object[]}, status: string) => Promise<string>} */
export async function play(page, host, scenario, status) {
  const { id } = host.call("scenario_start", { scenario });
  await go(page, "Results");
  await row(page, scenario.name).getByText(status, { exact: true }).waitFor();
  return id;
}
