// A project with the smallest host as its web build.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { folderWith, target, textsOf } from "./rig.js";

export function counterWith(files) {
  const root = folderWith({ ...textsOf("tools/web/examples/counter"), ...files });
  cpSync(join(target, "counter"), join(root, "web"), { recursive: true });
  return root;
}

/** The first group of the next line in the browser's console that matches. */
export const logged = (page, pattern) =>
  page.waitForEvent("console", { predicate: (line) => pattern.test(line.text()), timeout: 90_000 }).then((line) => pattern.exec(line.text())[1]);

export async function goldReaches(page, least) {
  await page.waitForFunction((least) => parseInt(document.querySelector("h1").textContent) >= least, least);
}
