import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { DebugClient } from "@vscode/debugadapter-testsupport";

// The bug: `1..count` leaves one of the items out.
const MAIN = `fn price(count) {
    let total = 0;
    for n in 1..count {
        total += 2;
    }
    total
}
on("shop:buy", |ev| store::set("paid", price(ev.count)));
`;
const SUITE = `test("three cost six", |t| {
    t.need("world");
    emit("shop:buy", #{ count: 3 });
    t.eq(store::get("paid"), 6);
});
`;

test("VS Code's own test client finds a bug with a breakpoint", { timeout: 60_000 }, async (t) => {
  assert.ok(process.env.REKINDLE, "set REKINDLE to the path of the binary");
  const project = realpathSync(mkdtempSync(path.join(tmpdir(), "möhre ")));
  const pack = path.join(project, "packs", "shop");
  mkdirSync(path.join(pack, "tests"), { recursive: true });
  writeFileSync(path.join(pack, "pack.ron"), '(id: "shop", version: "1.0.0")');
  writeFileSync(path.join(pack, "main.rhai"), MAIN);
  writeFileSync(path.join(pack, "tests", "price.rhai"), SUITE);

  const client = new DebugClient(process.env.REKINDLE, "dap", "rekindle", { cwd: project });
  client.defaultTimeout = 30_000;
  await client.start();
  t.after(async () => {
    await client.stop();
    rmSync(project, { recursive: true });
  });

  await client.hitBreakpoint({ test: "shop" }, { path: path.join(pack, "main.rhai"), line: 6 });
  const frameId = (await client.stackTraceRequest({ threadId: 1 })).body.stackFrames[0].id;
  const { variablesReference } = (await client.scopesRequest({ frameId })).body.scopes[0];
  const { variables } = (await client.variablesRequest({ variablesReference })).body;
  assert.deepEqual(
    variables.map(({ name, value }) => `${name} = ${value}`),
    ["count = 3", "total = 4"],
  );

  await client.evaluateRequest({ frameId, expression: "total += 2" });
  const [exited] = await Promise.all([client.waitForEvent("exited"), client.continueRequest({ threadId: 1 })]);
  assert.equal(exited.body.exitCode, 0, "with the missing item added, the test passes");
});
