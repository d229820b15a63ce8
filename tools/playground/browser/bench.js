// Prints the compressed size of the smallest host's module, and the time of the `compute` workloads in the browser
// over that on the desktop. REKINDLE has to be a release build.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { counterWith, logged } from "./counter.js";
import { desktop, end, host, inAProfile, repository, target, textsOf } from "./rig.js";

const ROUNDS = 15;
/** The browser compiles a function again, and better, once it has run for a while. */
const WARM_UP = 5;
const median = (numbers) => numbers.toSorted((one, other) => one - other)[numbers.length >> 1];

for (const path of [join(target, "counter/counter_bg.wasm"), join(repository, "tools/playground/dist/playground.wasm")]) {
  const bytes = readFileSync(path);
  const sizes = [bytes, gzipSync(bytes, { level: 9 }), brotliCompressSync(bytes)].map((it) => `${(it.length / 1e6).toFixed(2)} MB`);
  console.log(`${path.split(/[\\/]/).at(-1)}: ${sizes[0]}, ${sizes[1]} with gzip, ${sizes[2]} with Brotli`);
}

const ratios = [];
for (const [file, text] of Object.entries(textsOf("tools/bench/workloads")).filter(([file]) => file.endsWith(".rhai"))) {
  const timing = `let times = [];
    on("tick", |ev| if ev.count <= ${ROUNDS + WARM_UP} {
        let began = timestamp();
        let answer = work();
        times.push(began.elapsed * 1000.0);
        if ev.count == ${ROUNDS + WARM_UP} { print(\`timed [\${answer}, \${times.extract(${WARM_UP})}]\`); }
    });`;
  const root = counterWith({ "packs/mine/main.rhai": `${text}\n${timing}` });
  desktop(root, "bundle");
  const [answer, native] = JSON.parse(/timed (.*)/.exec(desktop(root, "run", "--ticks", `${ROUNDS + WARM_UP}`))[1]);
  const [line] = await inAProfile((page) => Promise.all([logged(page, /timed (.*)/), page.goto(host(join(root, "web")))]));
  const [same, web] = JSON.parse(line);
  if (same !== answer) throw new Error(`${file} gives ${same} in the browser, and ${answer} on the desktop`);
  ratios.push(median(web) / median(native));
  console.log(`${file.padEnd(16)} ${median(web).toFixed(1).padStart(6)} ms over ${median(native).toFixed(1).padStart(5)} ms: ${ratios.at(-1).toFixed(2)}`);
}
const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
console.log(`compute, browser over desktop: ${mean.toFixed(2)}, and ${Math.max(...ratios).toFixed(2)} at worst`);
await end();
