// The kernel's own script cases, and a way to play projects in the browser.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inAWorker, pack, repository } from "./rig.js";

/** Those of one file in `kernel/tests/scripts`, whose form `kernel/tests/scripts.rs` describes. */
export function casesIn(name) {
  const text = readFileSync(join(repository, `kernel/tests/scripts/${name}.txt`), "utf8");
  return `\n${text}`.split("\n=== ").slice(1).map((all) => {
    const [name, ...sections] = all.split("\n--- ");
    const found = { name: name.split("\n")[0], files: {}, prints: "", reports: "" };
    for (const [head, ...lines] of sections.map((section) => section.split("\n"))) {
      const [id, needed] = head.split(/ needs |\//);
      if (head === "prints" || head === "reports") found[head] = lines.join("\n").trim();
      else if (head.includes("/")) found.files = { ...pack(id, ""), ...found.files, [`packs/${head}`]: lines.join("\n") };
      else found.files = { ...pack(id, ""), ...found.files, [`packs/${id}/pack.ron`]: `(id: "${id}", version: "1.0.0", depends: { "${needed}": "*" })` };
    }
    return found;
  });
}

/** Plays each `{name, files}` for so many ticks. With `checks`, it is also searched for mistakes, and its world is written out. */
export function play(projects, { ticks, checks = false }) {
  return inAWorker(async ({ Play, check, memory }, files, { projects, ticks, checks }) => {
    const results = [];
    for (const project of projects) {
      try {
        const game = await Play.start(files(project.files), false);
        const notices = [];
        for (let tick = 0; tick < ticks; tick++) {
          game.tick();
          notices.push(...JSON.parse(game.notices()));
        }
        if (checks) {
          check(files(project.files));
          game.world();
        }
        game.free();
        const printed = notices.filter((it) => it.kind === "info" && it.text.startsWith("[")).map((it) => it.text.replace(/^\[\w+\] /gm, ""));
        const reported = notices.filter((it) => it.kind !== "info").map((it) => it.text.slice(0, 1000)).join("\n");
        results.push({ name: project.name, printed, reported, memory: memory.buffer.byteLength });
      } catch (error) {
        throw new Error(`${project.name}: ${error}\n${error.stack}`);
      }
    }
    return results;
  }, { projects, ticks, checks });
}
