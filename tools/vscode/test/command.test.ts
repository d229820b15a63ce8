import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import path from "node:path";
import { test } from "node:test";

import { commandLine } from "../src/command";

const folder = path.resolve("/my $& game");
const workspace = { folder, isTrusted: true, command: ["rekindle"], project: "." };

test("the project and the service follow the host's own words", () => {
  const command = ["cargo", "run", "--features", "dev", "--"];
  assert.deepEqual(commandLine({ ...workspace, command, project: "content" }, "dap"), {
    program: "cargo",
    args: ["run", "--features", "dev", "--", "-C", path.join(folder, "content"), "dap"],
    cwd: folder,
  });
});

test("a program with a path is found from the workspace folder", () => {
  for (const command of ["bin/my game", ["./bin/my game"], ["${workspaceFolder}/bin/my game"]]) {
    assert.equal(commandLine({ ...workspace, command }, "lsp").program, path.join(folder, "bin", "my game"));
  }
});

test("an untrusted workspace gets no command", () => {
  for (const service of ["lsp", "dap"] as const) {
    assert.throws(() => commandLine({ ...workspace, isTrusted: false }, service), /trusted workspace/);
  }
});

test("a setting of the wrong shape is named", () => {
  for (const command of [[], "", [""], ["cargo", 1], null, {}]) {
    assert.throws(() => commandLine({ ...workspace, command }, "lsp"), /rekindle\.command/);
  }
  assert.throws(() => commandLine({ ...workspace, project: ["a"] }, "lsp"), /rekindle\.project/);
});

test("the command line starts the real server", () => {
  assert.ok(process.env.REKINDLE, "set REKINDLE to the path of the binary");
  const sample = { ...workspace, folder: path.resolve(__dirname, "../../.."), command: process.env.REKINDLE };
  const { program, args, cwd } = commandLine(sample, "lsp");
  const messages = [{ id: 1, method: "initialize", params: { capabilities: {} } }, { id: 2, method: "shutdown" }, { method: "exit" }];
  const input = messages.map((it) => JSON.stringify(it)).map((it) => `Content-Length: ${it.length}\r\n\r\n${it}`);
  const ended = spawnSync(program, args, { cwd, input: input.join(""), encoding: "utf8" });
  assert.match(ended.stdout, /"hoverProvider":true/);
  assert.equal(ended.status, 0);
});
