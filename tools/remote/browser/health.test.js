import assert from "node:assert/strict";
import { existsSync, realpathSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { browser, cells, dashboard, go, health, press, problem, row, shows, told, watch } from "./dashboard.js";
import { Host } from "./host.js";

dashboard("the header tells of a frozen host, and of one that has ended", async (page, host) => {
  host.signal("SIGSTOP");
  await health(page, /^not responding/);
  host.signal("SIGCONT");
  // If it was frozen in the middle of a handler, it now warns that this one is slow.
  await health(page, /^playing/);
  host.call("play_stop");
  await health(page, /^stopped/);
  await host.stop();
  await health(page, /^not running$/);
  await page.getByRole("alert").getByText("The host does not answer").waitFor();
});

dashboard("the header tells of a pack that sits out", async (page, host) => {
  host.call("play_stop");
  host.call("play_start", { world: "w" });
  host.ctl("set", "store/farm/sold", "1");
  host.call("play_stop");
  host.save("saves/w/farm.ron", host.read("saves/w/farm.ron").replace(/state_version: \d+/, "state_version: 99"));
  host.call("play_start", { world: "w" });
  await health(page, "sitting out: farm");
  await page.locator("#problems").getByText("newer").first().waitFor();
});

dashboard("the header tells of a handler that has failed once, but not of a typo at the console", async (page, host) => {
  host.save("packs/base/main.rhai", `${host.read("packs/base/main.rhai")}\non("base:boom", || { throw "once"; });`);
  await page.getByText("generation 2").waitFor();
  host.type("eval no_such_function()");
  host.type(`eval emit("base:boom")`);
  await page.locator("#problems .error").getByText(`throw "once"`).waitFor();
  await health(page, /^playing · 1 error · 1 warning$/);
});

dashboard("the header tells of a handler that is switched off", async (page, host) => {
  const main = host.read("packs/base/main.rhai");
  host.save("packs/base/main.rhai", `${main}\non("tick", || { throw "always"; });`);
  await health(page, "1 handler switched off");
  host.save("packs/base/main.rhai", main);
  await health(page, "playing · healthy");
});

dashboard("a broken file is shown on every page, with its line and help", async (page, host) => {
  const main = host.read("packs/farm/main.rhai");
  await go(page, "Host");
  host.save("packs/farm/main.rhai", `${main}\n`);
  await page.getByText(/^farm in [\d.]+ ms$/).waitFor();
  assert.deepEqual((await cells(row(page, "Crops"))).slice(0, 2), ["farm", "1.2.0"]);

  host.save("packs/farm/main.rhai", `define("itme", #{ id: "x" });`);
  for (const name of ["Values", "Results", "Host"]) {
    await go(page, name);
    await health(page, "STALE");
    for (const text of ["packs/farm/main.rhai:1:", `define("itme"`, "help: valid: building"]) {
      await page.locator("#problems .error").getByText(text).waitFor();
    }
  }
  await page.getByText("Failed or held back: packs/farm").waitFor();
  assert.equal(await page.getByText(/^farm in/).count(), 0);
});

dashboard("the host page shows observers, and why a pack is not running", async (page, host) => {
  await go(page, "Host");
  host.save("packs.ron", `(disabled: ["farm"])`);
  await row(page, "disabled").waitFor();
  const expected = ["farm", "1.2.0", "disabled: it is switched off in packs.ron", "base ^1.0, quests ^1.0 (optional)"];
  assert.deepEqual((await cells(row(page, "Crops"))).slice(0, 4), expected);
  host.call("scenario_start", { scenario: { name: "a long wait", steps: [{ do: "wait", seconds: 50 }] } });
  await row(page, "a long wait").waitFor();
});

dashboard("a link works in a new tab and after a restart, but not in another browser", async (page, host) => {
  const link = host.ctl("dashboard");
  const stored = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, location.href]));
  assert.ok(!stored.includes(link.split("=")[1]));
  const stranger = await browser.newPage();
  await stranger.goto(page.url());
  await stranger.getByRole("alert").getByText("the token is missing").waitFor();
  await stranger.close();

  await watch(page, "player.gold");
  await host.stop();
  await health(page, "not running");
  await host.start();
  host.ctl("set", "player.gold", "33");
  await health(page, "playing · healthy");
  await shows(page, "player.gold", "33");
  for (const address of [page.url(), link]) {
    const tab = await page.context().newPage();
    await tab.goto(address);
    await shows(tab, "player.gold", "33");
    await tab.close();
  }
});

dashboard("a page names its project, and never acts on a copy of it", async (page, host) => {
  assert.equal(await page.title(), `${basename(host.root)} · homestead · Rekindle`);
  await page.getByRole("heading", { name: basename(host.root) }).waitFor();
  await page.getByText(realpathSync(host.root)).waitFor();
  const gold = await watch(page, "player.gold");
  await host.stop();
  const copy = new Host(host);
  try {
    await copy.start();
    await host.start();
    await gold.fill("99");
    await press(page, "Apply player.gold");
    await told(page, "Set player.gold");
    assert.deepEqual([host.value("player.gold"), copy.value("player.gold")], [99, 20]);
  } finally {
    await copy.remove();
  }
});

dashboard("a tab keeps to its project when another one comes to have its port", async (page, host) => {
  const { port } = new URL(page.url());
  await host.stop();
  const other = new Host();
  try {
    const address = { name: "homestead", project: realpathSync(other.root), port: Number(port), dashboard_key: "another", game_key: "any" };
    other.save(`.rekindle/hosts/${port}.address`, JSON.stringify(address));
    await other.start();
    const tab = await page.context().newPage();
    await tab.goto(other.ctl("dashboard"));
    await health(tab, "playing · healthy");
    await page.bringToFront();
    await page.reload();
    await page.getByRole("alert").getByText("the token is missing or wrong").waitFor();
  } finally {
    await other.remove();
  }
});

/** Each with its file, the line that is added to that, and a part of what is shown. */
const MISTAKES = {
  "a comment that never closes": ["packs/farm/main.rhai", "/* never closed", "never closes"],
  "a syntax error in a translation": ["packs/farm/locale/en.ftl", "broken = { oops", "locale/en.ftl:"],
  "a script that nothing imports yet": ["packs/farm/later.rhai", "let = 1;", "later.rhai:2:"],
  "a misspelt function": ["packs/farm/main.rhai", `on("world.left", || prnt(1));`, "prnt"],
  "a suite that does not parse": ["packs/farm/tests/new.rhai", "let = 1;", "tests/new.rhai:2:"],
  "a tool that throws": ["harness/tools/new.rhai", `throw "no tool";`, "no tool"],
  "a pack list that names no pack": ["packs.ron", `(disabled: ["fram"])`, "no pack `fram`"],
  "a setting that does not fit": ["settings.ron", `{ "base:starting_gold": "much" }`, "starting_gold"],
};

for (const [name, [path, text, sign]] of Object.entries(MISTAKES)) {
  dashboard(`${name} is shown, also after a restart and in a new world, until it is mended`, async (page, host) => {
    const before = existsSync(join(host.root, path)) ? host.read(path) : null;
    const isListed = () => {
      const { problems, failures, failed_tests: failed } = host.call("status");
      const all = /** @type {{message: string, place: {file: string} | null}[]} */ ([...problems, ...failures, ...failed]);
      return all.some(({ place }) => place?.file === path);
    };
    host.save(path, `${before ?? ""}\n${text}\n`);
    await problem(page, sign);
    assert.ok(isListed());

    await host.stop();
    await host.start();
    const { id } = host.call("status").host;
    await page.locator("#headline").getByText(id).waitFor();
    await problem(page, sign);
    host.call("play_stop");
    host.call("play_start");
    assert.ok(isListed());
    assert.doesNotMatch(await page.locator("#health").innerText(), /healthy/);

    if (before === null) rmSync(join(host.root, path));
    else host.save(path, before);
    await health(page, "playing · healthy");
  });
}

dashboard("a test that fails is named, with its line", async (page, host) => {
  host.save("packs/farm/tests/sums.rhai", `test("adds up", |t| {\n  t.eq(1 + 1, 3);\n});`);
  assert.match(await problem(page, "farm/sums: adds up"), /expected 3.*sums\.rhai:2:.*t\.eq/s);
  await health(page, /^playing · 1 test failed$/);
});

dashboard("a warning about one pack goes when another mends it", async (page, host) => {
  host.save("packs/base/main.rhai", `${host.read("packs/base/main.rhai")}\non("base:dusk", || print("dusk"));`);
  await problem(page, "nothing emits `base:dusk`");
  host.save("packs/farm/main.rhai", `${host.read("packs/farm/main.rhai")}\non("world.left", || emit("base:dusk"));`);
  await health(page, "playing · healthy");
});

dashboard("the host's page shows what each pack takes, and what it may do", async (page, host) => {
  host.save("packs/farm/pack.ron", host.read("packs/farm/pack.ron").replace("version:", `permissions: ["notes"], version:`));
  host.save("packs/farm/main.rhai", `${host.read("packs/farm/main.rhai")}\nlet map = blob(5 << 20); on("tick", || map.len());`);
  await go(page, "Host");
  const farm = row(page, "notes: not allowed");
  await farm.getByText(/^5\.\d MiB, \d+ KiB stored$/).waitFor();
  assert.ok((await cells(farm)).some((text) => /^\d+\.\d\d ms \(\d+\.\d%\)$/.test(text)));
});
