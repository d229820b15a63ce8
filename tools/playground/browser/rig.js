// A browser, a plain web server, and the desktop's `rekindle` to compare with.
//
// REKINDLE is the path of that, if it is not the debug build.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, extname, join } from "node:path";
import { chromium, firefox } from "playwright-core";
import { launch } from "../../remote/browser/launch.js";
import { repository, target } from "../build/module.js";

export { isFirefox } from "../../remote/browser/launch.js";
export { repository, target };
export const binary = process.env.REKINDLE ?? join(target, "debug/rekindle");
export const browser = await launch({ chromium, firefox });

const scratch = mkdtempSync(join(tmpdir(), "rekindle-web-"));
const folders = new Map([["playground", join(import.meta.dirname, "..")]]);
const server = createServer((request, response) => {
  const [, name, ...rest] = new URL(request.url, "http://localhost").pathname.split("/");
  const path = join(folders.get(name) ?? scratch, ...rest, rest.at(-1) ? "" : "index.html");
  // It knows no more types than a page cannot do without.
  const type = { ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" }[extname(path)] ?? "text/html";
  response.writeHead(existsSync(path) ? 200 : 404, { "content-type": type }).end(existsSync(path) ? readFileSync(path) : "");
}).listen(0, "127.0.0.1");
await once(server, "listening");
export const origin = `http://127.0.0.1:${server.address().port}`;

export async function end() {
  await browser.close();
  server.close();
  rmSync(scratch, { recursive: true });
}

/** Returns the address of the folder. */
export function host(folder) {
  folders.set(`site${folders.size}`, folder);
  return `${origin}/site${folders.size - 1}/`;
}

export function write(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

export const folderWith = (files) => write(mkdtempSync(join(scratch, "project-")), files);

/** The texts below a folder of the repository. */
export function textsOf(folder) {
  const root = join(repository, folder);
  const paths = readdirSync(root, { recursive: true }).filter((path) => statSync(join(root, path)).isFile());
  return Object.fromEntries(paths.filter((path) => !path.endsWith(".play")).map((path) => [path, readFileSync(join(root, path), "utf8")]));
}

export const pack = (id, main, others = {}) => ({
  [`packs/${id}/pack.ron`]: `(id: "${id}", version: "1.0.0")`,
  [`packs/${id}/main.rhai`]: main,
  ...Object.fromEntries(Object.entries(others).map(([path, text]) => [`packs/${id}/${path}`, text])),
});

/** Runs a command that has to succeed, and returns what it has printed. */
export function desktop(root, ...words) {
  const { status, stdout, stderr } = spawnSync(binary, ["-C", root, ...words], { encoding: "utf8", maxBuffer: 1 << 30 });
  assert.equal(status, 0, (stdout + stderr).slice(-3000));
  return stdout;
}

/** Calls `use` with a new profile. It fails too if a page throws, or asks any other machine for something. */
export async function inAProfile(use, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1400, height: 860 }, ...options });
  const accidents = [];
  context.on("weberror", (error) => accidents.push(error.error().message));
  context.on("request", (it) => /^(data:|blob:|http:\/\/127\.0\.0\.1:)/.test(it.url()) || accidents.push(it.url()));
  try {
    const result = await use(await context.newPage(), context);
    assert.deepEqual(accidents, []);
    return result;
  } finally {
    await context.close();
  }
}

/**
 * Calls `run(module, files, argument)` in a worker, which has less stack than a page. `files` makes the module's
 * `Files` of texts or of arrays of bytes. The worker is new, so its code is not optimised yet, and takes the most stack.
 */
export function inAWorker(run, argument) {
  const address = host(folderWith({
    "index.html": `<link rel="icon" href="data:,">`,
    "worker.js": `
      import init, * as module from "/playground/module/rekindle_playground.js";
      function files(all) {
        const made = new module.Files();
        for (const [path, it] of Object.entries(all)) made.add(path, typeof it === "string" ? new TextEncoder().encode(it) : new Uint8Array(it));
        return made;
      }
      let panic = "";
      console.error = (text) => (panic += text);
      onmessage = async ({ data }) => {
        try {
          const { memory } = await init();
          postMessage({ result: await (${run})({ ...module, memory }, files, JSON.parse(data)) });
        } catch (error) {
          postMessage({ error: [error, panic, error.stack?.slice(0, 3000)].join("\\n") });
        }
      };`,
  }));
  return inAProfile(async (page) => {
    await page.goto(address);
    const answer = await page.evaluate((json) => {
      const worker = new Worker("worker.js", { type: "module" });
      worker.postMessage(json);
      return new Promise((resolve, reject) => Object.assign(worker, { onmessage: ({ data }) => resolve(JSON.stringify(data)), onerror: reject }));
    }, JSON.stringify(argument ?? null));
    const { result, error } = JSON.parse(answer);
    assert.equal(error, undefined);
    return result;
  });
}
