// Writes the playground to `dist`, as files that any web server can host. With `--serve`, it then serves them.

import { cpSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { build, context } from "esbuild";
import { buildModule, repository } from "./module.js";

const here = join(import.meta.dirname, "..");
const site = join(here, "dist");

/** The texts below `folder`, by their paths from `start` on. @type {(folder: string, start: string) => Record<string, string>} */
function texts(folder, start) {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => statSync(join(folder, path)).isFile());
  const text = (/** @type {string} */ path) => readFileSync(join(folder, path), "utf8").replaceAll("\r\n", "\n");
  return Object.fromEntries(paths.sort().map((path) => [`${start}/${path.replaceAll(sep, "/")}`, text(path)]));
}

/** Each is a pack in a folder whose name starts with its place in the list. @type {(folder: string) => object} */
function example(folder) {
  const id = folder.replace(/^\d+-/, "");
  const files = texts(join(here, "samples", folder), `packs/${id}`);
  return { id, title: /name: "(.+?)"/.exec(files[`packs/${id}/pack.ron`])?.[1], files };
}

buildModule(["-p", "rekindle-playground"], "rekindle_playground.wasm", join(here, "module"));
rmSync(site, { recursive: true, force: true });
const entryPoints = ["main.ts", "worker.ts", "style.css"].map((name) => join(here, "page", name));
await build({ entryPoints, outdir: site, bundle: true, minify: true, format: "esm", target: "es2022" });
cpSync(join(here, "page/index.html"), join(site, "index.html"));
cpSync(join(here, "module/rekindle_playground_bg.wasm"), join(site, "playground.wasm"));
const examples = readdirSync(join(here, "samples")).sort().map(example);
writeFileSync(join(site, "samples.json"), JSON.stringify({ files: texts(join(repository, "packs"), "packs"), examples }));

if (process.argv.includes("--serve")) {
  const { port } = await (await context({})).serve({ servedir: site, host: "127.0.0.1" });
  console.log(`The playground is at http://127.0.0.1:${port}/`);
}
