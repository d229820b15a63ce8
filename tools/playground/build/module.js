// Builds a crate of this workspace for a browser, and installs what that takes into `target`.

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

export const repository = join(import.meta.dirname, "../../..");
export const target = resolve(repository, process.env.CARGO_TARGET_DIR ?? "target");
const WEB = "wasm32-unknown-unknown";

/** @type {(program: string, words: string[], env?: NodeJS.ProcessEnv) => void} */
const run = (program, words, env) => void execFileSync(program, words, { cwd: repository, stdio: "inherit", env });

/** What it prints, or nothing if it fails. @type {(program: string, ...words: string[]) => string | undefined} */
function ask(program, ...words) {
  const { status, stdout } = spawnSync(program, words, { cwd: repository, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/** An environment whose Rust can build for the web: the usual one or, if rustup cannot add the target, conda-forge's. @type {() => NodeJS.ProcessEnv} */
function withRustForTheWeb() {
  const prefix = join(target, "web-rust");
  if (existsSync(ask("rustc", "--print", "target-libdir", "--target", WEB) ?? "")) return process.env;
  if (!existsSync(join(prefix, "lib/rustlib", WEB))) {
    if (ask("rustup", "target", "add", WEB) !== undefined) return process.env;
    if (!ask("micromamba", "--version")) throw new Error(`Rust lacks the target ${WEB}, and rustup could not add it`);
    const packages = ["rust", `rust-std-${ask("rustc", "--print", "host-tuple")}`, `rust-std-${WEB}`].map((it) => `${it}=1.96`);
    run("micromamba", ["create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, "--channel", "conda-forge", ...packages]);
  }
  return { ...process.env, PATH: join(prefix, "bin") + delimiter + process.env.PATH };
}

/** It has to have the version of the library that the module is built with. @type {() => string} */
function wasmBindgen() {
  const version = /name = "wasm-bindgen"\s+version = "(.+?)"/.exec(readFileSync(join(repository, "Cargo.lock"), "utf8"))?.[1];
  const [root, wanted] = [join(target, "wasm-bindgen"), `wasm-bindgen ${version}`];
  const own = join(root, "bin/wasm-bindgen");
  const found = ["wasm-bindgen", own].find((program) => ask(program, "--version") === wanted);
  if (!found) {
    const quickly = ["--debug", "--config", "profile.dev.debug=false", "--bin", "wasm-bindgen"];
    run("cargo", ["install", "wasm-bindgen-cli", "--version", `=${version}`, "--root", root, ...quickly]);
  }
  return found ?? own;
}

/** @type {(subcommand: string, ...words: string[]) => void} */
export const webCargo = (subcommand, ...words) => run("cargo", [subcommand, "--target", WEB, ...words], withRustForTheWeb());

/** Writes the module and its JavaScript to `folder`. `built` is where Cargo leaves it. @type {(selection: string[], built: string, folder: string) => void} */
export function buildModule(selection, built, folder) {
  webCargo("build", "--profile", "web", ...selection);
  rmSync(join(folder, "snippets"), { recursive: true, force: true });
  run(wasmBindgen(), ["--target", "web", "--remove-name-section", "--out-dir", folder, join(target, WEB, "web", built)]);
}
