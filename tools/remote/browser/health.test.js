import assert from "node:assert/strict";
import { browser, cells, dashboard, go, health, row, shows, watch } from "./dashboard.js";

dashboard("the header tells of a frozen host, and of one that has ended", async (page, host) => {
  host.signal("SIGSTOP");
  await health(page, /^not responding/);
  host.signal("SIGCONT");
  await health(page, "playing · healthy");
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
  await page.locator("#problems").getByText(`throw "once"`).waitFor();
  await health(page, /^playing · 1 error$/);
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
