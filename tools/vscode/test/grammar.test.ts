// The colours, through the library that VS Code itself colours with.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { createOnigScanner, createOnigString, loadWASM } from "vscode-oniguruma";
import { Registry, parseRawGrammar } from "vscode-textmate";

test("each word gets its scope, also after strings and comments that nest", async () => {
  await loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const file = path.join(__dirname, "../rhai.tmLanguage.json");
  const grammar = await new Registry({
    onigLib: Promise.resolve({ createOnigScanner, createOnigString }),
    loadGrammar: async () => parseRawGrammar(readFileSync(file, "utf8"), file),
  }).loadGrammar("source.rhai");
  assert.ok(grammar);

  const line = '/* a /* b */ still */ let x = store::get("q\\" // in") + `${#{ n: 12 }.n} text` + \'"\'; return';
  const { tokens } = grammar.tokenizeLine(line, null);
  const scopeOf = (word: string) => tokens.find((token) => token.endIndex > line.indexOf(word))?.scopes.at(-1);
  assert.deepEqual(["still", "let", "store", "get", "// in", "12", "text", "return"].map(scopeOf), [
    "comment.block.rhai",
    "storage.type.rhai",
    "entity.name.namespace.rhai",
    "entity.name.function.rhai",
    "string.quoted.double.rhai",
    "constant.numeric.rhai",
    "string.template.rhai",
    "keyword.control.rhai",
  ]);
});
