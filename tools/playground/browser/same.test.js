// A game is the same in a browser as on the desktop.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { casesIn, play } from "./cases.js";
import { desktop, end, folderWith, inAWorker, pack, repository, textsOf, write } from "./rig.js";

after(end);

const { "checksums.txt": checksums, ...orbit } = textsOf("tools/cli/tests/orbit");
const bytesOf = (...path) => [...readFileSync(join(...path))];
const replay = (texts, bytes) =>
  inAWorker(({ replay }, files, { texts, bytes }) => JSON.parse(replay(files(texts), "it", new Uint8Array(bytes))), { texts, bytes });

test("each tick has the checksum that the desktop's tests pin", async () => {
  const expected = checksums.trim().split("\n");
  const found = await inAWorker(async ({ Play }, files, { orbit, ticks }) => {
    const game = await Play.start(files(orbit), false);
    return Array.from({ length: ticks }, () => (game.tick(), game.checksum()));
  }, { orbit, ticks: expected.length });
  assert.deepEqual(found, expected);
});

test("a desktop's recording replays in the browser, and a difference is found", async () => {
  const root = folderWith(orbit);
  desktop(root, "run", "--ticks", "400", "--record", "it.play");
  assert.deepEqual(await replay(orbit, bytesOf(root, "it.play")), { same: true, text: "it: 400 ticks as recorded" });
  const main = "packs/orbit/main.rhai";
  const nudged = await replay({ ...orbit, [main]: orbit[main].replace("1.37", "1.3700000000000003") }, bytesOf(root, "it.play"));
  assert.equal(nudged.same, false);
});

test("a browser's recording replays on the desktop", async () => {
  const bytes = await inAWorker(async ({ Play }, files, orbit) => {
    const game = await Play.start(files(orbit), false);
    for (let tick = 0; tick < 400; tick++) {
      game.tick();
      if (tick % 50 === 0) ["K", "Right"].forEach((key) => game.press(key));
    }
    return [...game.recording()];
  }, orbit);
  assert.match(desktop(write(folderWith(orbit), { "it.play": Buffer.from(bytes) }), "replay", "it.play"), /400 ticks as recorded/);
});

test("the recording that every release has to replay", async () => {
  const folder = "tools/cli/tests/recorded";
  const { same, text } = await replay(textsOf(folder), bytesOf(repository, folder, "harness/replays/format-1.play"));
  assert.ok(same, text);
});

test("a zipped pack loads from its bytes, with its data and its translations", async () => {
  const files = { "d.ron": "[1, 2]", "locale/en.ftl": "apples = { $n ->\n [one] an apple\n *[other] { $n } apples\n }\n" };
  const root = folderWith(pack("fruit", `for n in files::data("d.ron") { print(tr("apples", #{ n: n * n * n })); }`, files));
  desktop(root, "package", "fruit");
  const zip = bytesOf(root, "dist/fruit-1.0.0.zip");
  const [whole, cut] = await play([zip, zip.slice(0, -30)].map((bytes) => ({ files: { "packs/fruit.zip": bytes } })), { ticks: 1 });
  assert.deepEqual(whole.printed, ["an apple", "8 apples"]);
  assert.match(cut.reported, /the zip is cut short/);
});

test("the evaluator's own cases print the same", async () => {
  const needsItsHost = /\b(pay|gold|double|explode|use_item)\b|"item"|"tick"/;
  const cases = ["evaluator", "scoping"].flatMap(casesIn).filter((it) => !needsItsHost.test(Object.values(it.files).join()));
  const results = await play(cases, { ticks: 60 });
  assert.ok(cases.length >= 20, `${cases.length}`);
  cases.forEach(({ name, prints }, index) => assert.equal(results[index].printed.join("\n"), prints, `${name}: ${results[index].reported}`));
});

// A panic cannot be caught here, and sizes have 32 bits. So this tries the edges of both.
test("the library gives the same results for awkward arguments", async () => {
  const folder = join(repository, "kernel/vm/src/library");
  const source = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8").split("#[cfg(test)]")[0]).join("");
  const own = [...source.matchAll(/\("([a-z_]+\d?)", /g)].map(([, name]) => name);
  const ofRhai = [...source.matchAll(/const (?:READING|CHANGING): &str = "([^"]+)"/g)].flatMap(([, names]) => names.match(/\w+/g));
  const leftOut = ["timestamp", "print", "debug", "sleep", "exit", "curry", "call", "is_shared", "type_of", "is_def_fn", "is_def_var", "eval"];
  const names = [...new Set([...own, ...ofRhai])].filter((name) => !leftOut.includes(name)).sort();
  assert.ok(names.length > 120, `${names.length}`);

  const operators = ["+", "-", "*", "/", "%", "**", "<<", ">>", "<", "==", "in"].map((it) => `a ${it} b`);
  const forms = [...operators, "a[b]", "{ a[b] = 1; a }", "{ a[b] = 'é'; a }", "{ a[b] += 1; a }", "{ a -= b; a }"];
  const calls = names.flatMap((name) => ["a", "a, b", "a, b, c", "a, b, c, d"].map((args) => [name, args]));
  const attempts = [...forms.map((form) => [form, 2]), ...calls.map(([name, args]) => [`[${name}(${args}), a]`, args.split(",").length])];
  const script = `
    const INTS = [0, 2, -1, 64, 2147483648, -2147483649, 4294967297, 9223372036854775807, -9223372036854775807 - 1];
    fn firsts() { ["aéß😀", [1, 2, 3], blob(9, 7), #{ a: 1 }, 5, -9223372036854775807 - 1, 1.5e300, 0.0 / 0.0, 'é', 1..4294967299, vec2(1, 2)] }
    fn others() { global::INTS + [1..4294967298, -4294967297..2, 4294967296..=9223372036854775807, 2..1, "é", 'é', 2.5, blob(2, 1), [1]] }
    fn sweep(name, count, attempt) {
        let sum = 0;
        for a in firsts() { for b in if count > 1 { others() } else { [0] } { for c in if count > 2 { others() } else { [0] } {
            // These would be stopped for their size, which ends the sweep. The hostile cases have them.
            if name.contains("pad") && type_of(b) == "i64" && b > 64 || name.contains("blob(") && type_of(a) == "i64" && a > 64 { continue; }
            for d in if count < 4 { [0] } else if type_of(a) in ["blob", "array", "i64"] && type_of(b) + type_of(c) == "i64i64" { [-1, 2.5, "é", blob(2, 1), [1]] } else { [] } {
                let text = "fails";
                try { text = attempt.call(a, b, c, d).to_debug(); } catch {}
                for letter in text { sum = (sum * 31 + letter.to_int()) % 1000000007; }
            }
        } } }
        print(\`\${name}: \${sum}\`);
    }
    const ATTEMPTS = [${attempts.map(([form, count]) => `|| sweep(${JSON.stringify(form)}, ${count}, |a, b, c, d| ${form})`).join(",\n")}];
    on("tick", |ev| ATTEMPTS[ev.count - 1].call());`;
  const files = pack("a", script);
  const native = desktop(folderWith(files), "run", "--ticks", `${attempts.length}`).split("\n").filter((line) => line.startsWith("[a] "));
  const [{ printed, reported }] = await play([{ name: "sweep", files }], { ticks: attempts.length });
  assert.equal(native.length, attempts.length);
  assert.deepEqual(printed, native.map((line) => line.slice(4)));
  assert.doesNotMatch(reported, /^error/m);
});
