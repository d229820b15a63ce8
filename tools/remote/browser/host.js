// A real `rekindle dev --serve` on a copy of the sample project.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

const repository = join(import.meta.dirname, "../../..");
export const binary = process.env.REKINDLE ?? join(repository, "target/debug/rekindle");

export class Host {
  root = mkdtempSync(join(tmpdir(), "rekindle-dashboard-"));
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #child;

  /** @param {Host} [original] A host whose whole folder is to be copied, in place of the sample. */
  constructor(original) {
    for (const folder of original ? ["."] : ["packs", "hooks", "harness/scenarios"]) {
      cpSync(join(original?.root ?? repository, folder), join(this.root, folder), { recursive: true });
    }
  }

  /** @returns {Promise<void>} */
  start() {
    const child = spawn(binary, ["-C", this.root, "dev", "--serve"], { stdio: ["pipe", "pipe", "inherit"] });
    this.#child = child;
    return new Promise((resolve, reject) => {
      child.on("error", reject).on("exit", () => reject(new Error("the host ended before it was ready")));
      createInterface(child.stdout).on("line", (line) => line.startsWith("ready:") && resolve());
    });
  }

  /** @type {(...words: string[]) => string} */
  ctl = (...words) => execFileSync(binary, ["-C", this.root, "ctl", ...words], { encoding: "utf8" }).trim();

  /** @type {(op: string, args?: object) => any} */
  call = (op, args = {}) => JSON.parse(this.ctl("call", op, JSON.stringify(args)));

  /** @type {(name: string) => unknown} */
  value = (name) => this.call("values", { names: [name] }).values[0].value;

  /** Types a line at the console. @type {(line: string) => void} */
  type = (line) => void this.#child?.stdin?.write(`${line}\n`);

  /** @type {(signal: NodeJS.Signals) => void} */
  signal = (signal) => void this.#child?.kill(signal);

  /** @type {(path: string) => string} */
  read = (path) => readFileSync(join(this.root, path), "utf8");

  /** @type {(path: string, text: string) => void} */
  save = (path, text) => {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  };

  /** @returns {Promise<void>} */
  async stop() {
    if (this.#child?.exitCode !== null) return;
    this.signal("SIGCONT");
    this.type("quit");
    await once(this.#child, "exit");
  }

  /** @returns {Promise<void>} */
  async remove() {
    await this.stop();
    rmSync(this.root, { recursive: true, force: true });
  }
}
