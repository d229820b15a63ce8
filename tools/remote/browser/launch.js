// BROWSER is `chromium` or `firefox`; CHROMIUM and FIREFOX give their paths, if they are not on PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** @import {Browser, BrowserType} from "playwright-core" */

export const isFirefox = process.env.BROWSER === "firefox";

/** @type {(variable: string, names: string[]) => string} */
function locate(variable, names) {
  const places = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const path = process.env[variable] ?? places.find(existsSync);
  if (!path) throw new Error(`${names.join(" or ")} is not on PATH; set ${variable} to the browser's path`);
  return path;
}

/** @type {(playwright: {chromium: BrowserType, firefox: BrowserType}) => Promise<Browser>} */
export function launch({ chromium, firefox }) {
  if (isFirefox) {
    // This channel drives an ordinary Firefox by WebDriver BiDi. Playwright 1.66 sends a command that ESR 153 lacks.
    return firefox.launch({ channel: "moz-firefox", executablePath: locate("FIREFOX", ["firefox-esr", "firefox"]) });
  }
  const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"].map((what) => `--disable-${what}`);
  return chromium.launch({ executablePath: locate("CHROMIUM", ["chromium"]), args: ["--no-first-run", ...quiet] });
}
