// A real `rekindle dev --serve` on a copy of the sample project, and a browser to look at it with.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const repository = join(import.meta.dirname, "../../..");
const binary = process.env.REKINDLE ?? join(repository, "target/debug/rekindle");

export async function startHost() {
  const root = mkdtempSync(join(tmpdir(), "rekindle-dashboard-"));
  for (const folder of ["packs", "hooks", "harness/scenarios"]) {
    cpSync(join(repository, folder), join(root, folder), { recursive: true });
  }
  const child = spawn(binary, ["-C", root, "dev", "--serve"], { stdio: ["pipe", "pipe", "inherit"] });
  await new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", () => reject(new Error("the host ended before it was ready")));
    createInterface(child.stdout).on("line", (line) => line.startsWith("ready:") && resolve());
  });
  const ctl = (...words) => execFileSync(binary, ["-C", root, "ctl", ...words], { encoding: "utf8" });
  const call = (op, args = {}) => JSON.parse(ctl("call", op, JSON.stringify(args)));
  return {
    root,
    call,
    link: ctl("dashboard").trim(),
    type: (line) => child.stdin.write(`${line}\n`),
    save: (path, text) => writeFileSync(join(root, path), text),
    value: (name) => call("values", { names: [name] }).values[0].value,
    async stop() {
      if (child.exitCode === null) await Promise.all([once(child, "exit"), child.stdin.write("quit\n")]);
      rmSync(root, { recursive: true, force: true });
    },
  };
}

export function startBrowser() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH; set CHROMIUM to a browser's path");
  const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"].map((what) => `--disable-${what}`);
  return chromium.launch({ executablePath, args: ["--no-first-run", ...quiet] });
}
