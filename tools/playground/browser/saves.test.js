// Worlds in the browser's storage.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { counterWith, goldReaches, logged } from "./counter.js";
import { desktop, end, host, inAProfile, isFirefox, origin } from "./rig.js";

after(end);

function site(main) {
  const root = counterWith({ "packs/mine/main.rhai": main });
  desktop(root, "bundle");
  return host(join(root, "web"));
}

// Each tick is a commit of the host's gold, a counter and one of forty large values. So journals grow, and become files.
const LEDGER = `
  on("tick", || {
      let n = store::update("n", 0, |n| n + 1);
      let text = \`\${n} \`;
      while text.len() < 60000 { text += random::int(0, 9000000000000000000).to_hex(); }
      store::set(\`page/\${n % 40}\`, text);
      add_gold(1);
      store::save();
  });
  on("world.ready", || {
      let n = store::get("n", 0);
      let pages = store::keys("page/").map(|key| parse_int(store::get(key).split(" ")[0]));
      pages.sort();
      print(\`opened at \${n}, whole: \${pages.len() == min(n, 40) && pages.all(|page, i| page == n - pages.len() + 1 + i)}\`);
  });`;

/** Opens the page, checks that its world is one commit, and returns that commit's number. */
async function open(page, address) {
  await page.addInitScript(() => {
    const first = ([{ target }]) => (window.firstGold ??= target.tagName === "H1" ? parseInt(target.textContent) || undefined : undefined);
    new MutationObserver(first).observe(document, { childList: true, subtree: true });
  });
  const [opened] = await Promise.all([logged(page, /opened at (.*)/), page.goto(address)]);
  assert.match(opened, /whole: true/);
  await goldReaches(page, 1);
  assert.equal(await page.evaluate(() => window.firstGold), parseInt(opened) + 1, "the host's gold is of the same commit");
  return parseInt(opened);
}

test("a tab that is closed or killed at any moment leaves the world at one commit", () =>
  inAProfile(async (_, context) => {
    const [address, openings] = [site(LEDGER), []];
    for (const [round, ticks] of [3, 19, 1, 30, 17, 45, 18, 2].entries()) {
      const page = await context.newPage();
      openings.push(await open(page, address));
      await goldReaches(page, openings.at(-1) + ticks);
      if (round % 2 === 1 && !isFirefox) {
        const session = await context.newCDPSession(page);
        await Promise.all([page.waitForEvent("crash"), void session.send("Page.crash").catch(() => {})]);
      }
      await page.close();
    }
    assert.deepEqual(openings, openings.toSorted((one, other) => one - other));
    assert.ok(openings.at(-1) > 60, `${openings}`);
  }));

test("a second tab is refused, until the first is closed", () =>
  inAProfile(async (first, context) => {
    const [address, second] = [site(LEDGER), await context.newPage()];
    await open(first, address);
    await second.goto(address);
    await second.getByText("the game is open in another tab").waitFor();
    await first.close();
    assert.ok((await open(second, address)) > 0);
  }));

test("a full quota is an error, keeps the last commit, and is got over", { skip: isFirefox && "only Chromium lets a test set one" }, () =>
  inAProfile(async (page, context) => {
    // After the first ticks it is left to the autosave.
    const address = site(LEDGER.replace("store::save();", "if n <= 3 { store::save(); }"));
    const keeper = await context.newCDPSession(await context.newPage());
    const setQuota = (quotaSize) => keeper.send("Storage.overrideQuotaForOrigin", { origin, quotaSize });
    const full = () => logged(page, /error: .*cannot write saves\/slot1: (the browser's storage for this site is full)/);
    await setQuota(500_000);
    await Promise.all([full(), open(page, address)]);
    await goldReaches(page, 40);

    const [, kept] = await Promise.all([full(), open(page, address)]);
    assert.equal(kept, 3);
    await goldReaches(page, 50);
    await Promise.all([logged(page, /(could be written again)/), setQuota(100_000_000)]);
    await goldReaches(page, parseInt(await page.locator("h1").textContent()) + 10);
    assert.ok((await open(page, address)) >= 50, "what was played meanwhile has been saved");
  }));
