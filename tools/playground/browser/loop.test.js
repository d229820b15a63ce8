// `dev --serve` with a web build.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { counterWith, goldReaches, logged } from "./counter.js";
import { binary, end, inAProfile, write } from "./rig.js";

after(end);

test("a save reloads the game in the browser, and errors show there and in the terminal", { timeout: 120_000 }, async () => {
  const root = counterWith({});
  const dev = spawn(binary, ["-C", root, "dev", "--serve", "--no-world"], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = on(createInterface(dev.stdout), "line");
  const printed = async (pattern) => {
    for (;;) {
      const found = pattern.exec((await lines.next()).value[0]);
      if (found) return found[1];
    }
  };
  const save = (text) => write(root, { "packs/mine/main.rhai": text });
  try {
    const link = await printed(/the game is at (\S+),/);
    await inAProfile(async (page) => {
      await page.goto(link);
      await goldReaches(page, 2);
      save(`on("pack.reloaded", || add_gold(1000000));`);
      await goldReaches(page, 1_000_002);

      save("let <b>x</b> = ;");
      await page.getByRole("alert").getByText("packs/mine/main.rhai:1").waitFor();
      await printed(/^reload FAILED: mine/);
      assert.equal(await page.locator("b").count(), 0);

      // The desktop has no world open, so only the browser meets this.
      save(`on("world.ready", || { throw "<i>only here</i>\\x1b[2J"; });`);
      await page.getByRole("alert").getByText("<i>only here</i>").waitFor();
      assert.doesNotMatch(await printed(/^(\[browser\] error: .*only here.*)/), /\p{Cc}/u);

      await Promise.all([logged(page, /(mended)/), save(`print("mended");`)]);
      await page.getByRole("alert").waitFor({ state: "detached" });
    });
    const status = async (address) => (await fetch(address)).status;
    assert.equal(await status(link.replace(/game\/\w+/, "game/guess")), 404);
    assert.equal(await status(`${link}..%2Fpacks%2Fmine%2Fpack.ron`), 404);
    assert.equal(await status(`${link}${encodeURIComponent(`${root}/packs/mine/pack.ron`)}`), 404);
  } finally {
    dev.stdin.write("quit\n");
    await once(dev, "exit");
  }
});
