// No pack can trap the module, by its stack or by its memory.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { casesIn, play } from "./cases.js";
import { end, inAWorker, pack } from "./rig.js";

after(end);

const WITNESS = pack("witness", `on("tick", |ev| if ev.count == 6 { print("survived") });`);
const nested = (open, middle, close, depth) => open.repeat(depth) + middle + close.repeat(depth);
const times = (count, make) => Object.assign({}, ...Array.from({ length: count }, (_, index) => make(index)));

/** Each is loaded, checked and played beside a pack that has to carry on. */
async function survive(cases, ticks = 6) {
  const all = Object.entries(cases).map(([name, files]) => ({ name, files: { ...files, ...WITNESS } }));
  const results = await play(all, { ticks, checks: true });
  for (const { name, printed, reported } of results) assert.ok(printed.includes("survived"), `${name}: ${reported}`);
  return Object.fromEntries(results.map((it) => [it.name, it]));
}

test("the desktop's runaway scripts are stopped here too", async () => {
  const cases = casesIn("limits");
  const results = await survive(Object.fromEntries(cases.map((it) => [it.name, it.files])));
  assert.ok(cases.length > 40);
  for (const { name } of cases.filter((it) => it.reports)) assert.notEqual(results[name].reported, "", name);
});

test("code may nest up to the limit, in every way, and is refused beyond it", async () => {
  const forms = {
    brackets: (depth) => `let x = ${nested("(", "1", ")", depth)};`,
    arrays: (depth) => `fn f() { ${nested("[", "1", "]", depth)} }`,
    maps: (depth) => `fn f() { ${nested("#{ a: ", "1", "}", depth)} }`,
    calls: (depth) => `let x = ${nested("abs(", "1", ")", depth)};`,
    blocks: (depth) => nested("{ ", "1", "}", depth),
    ifs: (depth) => `fn f(x) { ${nested("if x { ", "task::wait(1);", "}", depth)} } on("world.ready", || task::start("t", f, [true]));`,
    elses: (depth) => `fn f(x) { ${"if x == 0 { 1 } else ".repeat(depth)}{ 2 } }`,
    loops: (depth) => `fn f() { ${nested("for i in 0..1 { ", "", "}", depth)} }`,
    tries: (depth) => `fn f() { ${nested("try { ", "", "} catch {}", depth)} }`,
    switches: (depth) => `fn f(x) { ${nested("switch x { _ => ", "1", "}", depth)} }`,
    closures: (depth) => `let f = ${"|| ".repeat(depth)}1;`,
    templates: (depth) => `let x = ${nested("`${", "1", "}`", depth)};`,
    negations: (depth) => `fn f(x) { ${"!".repeat(depth)}x }`,
    sums: (depth) => `fn f(x) { x${" + x".repeat(depth)} }`,
    powers: (depth) => `fn f(x) { x${" ** x".repeat(depth)} }`,
    conditions: (depth) => `fn f(x) { x${" && x".repeat(depth)} }`,
    fields: (depth) => `fn f(x) { x${".a".repeat(depth)} }`,
    indexes: (depth) => `fn f(x) { x${"[0]".repeat(depth)} }`,
    methods: (depth) => `fn f(x) { x${".abs()".repeat(depth)} }`,
  };
  const depths = [20, 40, 60, 80, 120, 250, 30_000];
  const cases = Object.entries(forms).flatMap(([name, form]) => depths.map((depth) => [`${name} ${depth}`, pack("a", form(depth))]));
  const results = await survive(Object.fromEntries(cases));
  for (const name of Object.keys(forms)) assert.doesNotMatch(results[`${name} 20`].reported, /error/, name);
  assert.match(results["brackets 30000"].reported, /error/);
});

test("whatever else nests is stopped before the browser's stack ends", async () => {
  const deep = "let a = []; for i in 0..195 { a = [a]; } let b = []; for i in 0..195 { b = [b]; }";
  const walk = `a == b; a.to_string(); #{ a: a }.to_json(); parse_json(\`{"a": ${nested("[", "", "]", 120)}}\`); tr("deep");`;
  const locale = (text) => ({ "locale/en.ftl": `deep = ${text}\n` });
  const dig = (call) => `fn dig(n) { if n > 110 { ${deep} try { ${walk} } catch {} } ${call} } on("world.ready", || dig(0));`;
  const texts = locale(nested("{", '"x"', "}", 90));
  const imports = (last) => pack("a", `import "f0";`, times(99, (n) => ({ [`f${n}.rhai`]: n < 98 ? `import "f${n + 1}";` : last })));
  const results = await survive({
    map: pack("a", dig("[1].map(|x| dig(n + 1))"), texts),
    sort: pack("a", dig("[1, 2].sort(|x, y| dig(n + 1))"), texts),
    name: pack("a", dig(`Fn("dig").call(n + 1)`), texts),
    update: pack("a", dig("store::update(`k${n}`, 0, |x| dig(n + 1))"), texts),
    atomically: pack("a", dig("atomically(|| dig(n + 1))"), texts),
    ask: pack("a", `on("a:x", |ev| dig(ev.n)); ${dig(`ask("a:x", #{ n: n + 1 })`)}`, texts),
    host: pack("a", `define("item", #{ id: "i", name: "I", on_use: || dig(store::update("n", 0, |n| n + 1)) }); ${dig(`give("a:i", 1); use_item("a:i")`)}`, texts),
    task: pack("a", dig("task::start(`t${n}`, dig, [n + 1])"), texts),
    "imports, and then deep code": imports(`let x = ${nested("(", "1", ")", 120)}; let f = ${"|| ".repeat(60)}1;`),
    "imports, and then deep calls": imports("fn dig() { [1].map(|x| dig()) } dig();"),
    "a stored value": pack("a", `on("world.ready", || { let a = []; for i in 0..62 { a = [a]; } store::set("a", a); store::save(); });`),
    json: pack("a", `files::data("d.json");`, { "d.json": nested("[", "", "]", 127) }),
    ron: pack("a", `files::data("d.ron"); files::data("e.ron");`, { "d.ron": nested("A(", "1", ")", 60), "e.ron": nested("[", "", "]", 50_000) }),
    manifest: { "packs/a/pack.ron": `(id: "a", x: ${nested("[", "", "]", 50_000)})` },
    placeables: pack("a", `tr("deep");`, locale(nested("{", '"x"', "}", 990))),
    "placeables up to the limit": pack("a", `tr("deep");`, locale(nested("{", '"x"', "}", 250))),
    "calls in a text": pack("a", `tr("deep");`, locale(`{${nested("NUMBER(", "1", ")", 249)}}`)),
    selectors: pack("a", `tr("deep");`, locale(nested("{ 1 ->\n *[a] ", "x", "\n }", 125))),
    "texts in a chain": pack("a", `tr("t0");`, { "locale/en.ftl": Array.from({ length: 5000 }, (_, n) => `t${n} = { t${n + 1} }\n`).join("") }),
    "a kind's field": pack("a", `let t = "int"; for i in 0..190 { t = #{ type: "array", of: t }; } kind("k", #{ fields: #{ f: t } });`),
    "calls in a chain": pack("a", `${Array.from({ length: 5000 }, (_, n) => `fn f${n}() { f${n + 1}(); }\n`).join("")} fn f5000() { task::wait(1); } on("world.ready", || task::start("t", f0));`),
    "packs in a chain": times(1000, (n) => ({ ...pack(`p${n}`, ""), [`packs/p${n}/pack.ron`]: `(id: "p${n}", version: "1.0.0", depends: { "${n ? `p${n - 1}` : "witness"}": "*" })` })),
  });
  for (const name of ["map", "sort", "update", "atomically", "ask", "host", "task"]) {
    assert.match(results[name].reported, /callbacks and calls between files nest more than \d+ deep/, name);
  }
  assert.doesNotMatch(results["a stored value"].reported + results.json.reported, /error/);
});

test("packs that fill all their budgets leave the module far from its 4 GiB", async (t) => {
  const hoard = `let all = []; on("tick", || for i in 0..40 { all.push(blob(1000000 + all.len())); });`;
  const fill = `on("tick", || { let s = ""; s.pad(1000000, '\\x01'); for i in 0..20 { store::set(\`k\${store::keys().len()}\`, s + i); } });`;
  const { all } = await survive({ all: { ...times(12, (n) => pack(`h${n}`, hoard)), ...times(3, (n) => pack(`a${n}`, fill)) } }, 8);
  assert.ok([/memory budget/, /store/].every((it) => it.test(all.reported)));
  t.diagnostic(`the module has grown to ${all.memory >> 20} MiB`);
  assert.ok(all.memory < 1.5 * 2 ** 30, `${all.memory} bytes`);
});

test("the console's actions need no file, thread or process", async () => {
  const lines = ["help", "status", "reload", "test", "hooks", "probes", "catalog", "keys", "step 3", "rewind 1", "replay 1", "record a.play",
    "tasks", "values", "scenario a", "trace *", "profile 0.01", "advance 1", "eval timestamp().elapsed", "world open a", "world open", "eval 6 * 7"];
  const said = await inAWorker(async ({ Play }, files, { texts, lines }) => {
    const game = await Play.start(files(texts), false);
    for (const line of lines) {
      game.perform(line);
      game.tick();
    }
    return game.notices();
  }, { texts: pack("a", "", { "tests/a.rhai": `test("it", |t| t.eq(1, 1));` }), lines });
  for (const text of ["cannot write the recording", "1 passed", "= 42"]) assert.ok(said.includes(text), text);
});
