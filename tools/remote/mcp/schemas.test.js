// Calls every tool through the official TypeScript client, which holds each answer against the tool's
// output schema. The arguments are held against its input schema here.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { Host, binary } from "../browser/host.js";

test("every tool keeps to its own schemas", async (context) => {
  const [host, client] = [new Host(), new Client({ name: "test", version: "1" })];
  context.after(() => client.close().finally(() => host.remove()));
  await host.start();
  await client.connect(new StdioClientTransport({ command: binary, args: ["-C", host.root, "mcp"] }));
  const { tools } = await client.listTools();
  const untried = new Set(tools.map(({ name }) => name));
  const validator = new AjvJsonSchemaValidator();
  let heartbeats = 0;

  /** @type {(name: string, args: object) => boolean} */
  const fits = (name, args) => validator.getValidator(tools.find((tool) => tool.name === name)?.inputSchema ?? { not: {} })(args).valid;

  /** @type {(name: string, args?: Record<string, unknown>) => Promise<any>} */
  const call = async (name, args = {}) => {
    assert.ok(fits(name, args), `the arguments of ${name}`);
    const result = await client.callTool({ name, arguments: args }, undefined, { onprogress: () => (heartbeats += 1) });
    assert.equal(result.isError, false, JSON.stringify(result.content));
    untried.delete(name);
    return result.structuredContent;
  };

  const plain = "api check test_headless actions scenarios hosts status hooks values logs reload play_pause play_resume";
  for (const name of plain.split(" ")) await call(name);
  await call("set_value", { name: "player.gold", value: 3 });
  await call("set_values", { values: { "player.gold": 4 } });
  await call("values", { names: ["no such value"] });
  await call("save_profile", { values: [{ name: "shop.open" }] });
  await call("edit_profile", { defaults: { "player.gold": 5 } });
  await call("profile");
  await call("apply_profile");
  await call("replay", { seconds: 60 });
  await call("timeline");
  await call("record", { file: "harness/replays/so-far.play" });
  await call("rewind", { tick: 0 });
  // It watches for two seconds of the host's clock.
  await call("hook_run", { ids: ["tick-rate"] });
  assert.ok(heartbeats > 0);

  const { id: run } = await call("scenario_run", { name: "buy-a-carrot", live: true });
  const replay = JSON.parse((await call("artifact", { run, name: "test-context.json" })).text);
  await call("play_stop");
  assert.equal((await call("timeline")).play, null);
  const again = await call("scenario_start", { scenario: replay });
  assert.equal((await call("scenario_wait", { run: again.id })).status, "passed");
  assert.ok(!fits("scenario_start", { scenario: { ...replay, scenario: { name: "no steps" } } }));
  await call("play_start", { mode: "run" });
  const waiting = await call("scenario_start", { scenario: { name: "waits", steps: [{ do: "wait", seconds: 50 }] } });
  for (const name of ["scenario_status", "result", "scenario_stop", "result"]) await call(name, { run: waiting.id });
  await call("scenario_wait", { run: (await call("raw_test", { code: `test("fails", |t| t.eq(1, 2));` })).id });
  await call("test", { suites: ["base"] });
  host.save(".rekindle/results/cut/test-result.json", "{");
  await call("results");

  host.save("packs/farm/main.rhai", "let = ;");
  for (const name of ["reload", "check", "test_headless"]) assert.equal((await call(name)).outcome, "failed");
  await call("status");
  assert.deepEqual([...untried], []);
});
