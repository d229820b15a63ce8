// Shows `test-report.md`. It knows only the Markdown that the harness writes: headings, lists, tables
// and bold text. Anything else stays text.

import { make, table } from "./page.js";

/** @import {Content} from "./page.js" */

/** @type {Record<string, string>} */
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

/** @type {(text: string) => string} */
const unescaped = (text) => text.replace(/\\.|&(?:lt|gt|amp);/g, (found) => ENTITIES[found] ?? found.slice(1));

/**
 * Splits at each `mark` that no backslash escapes.
 * @param {string} text
 * @param {string} mark
 * @returns {string[]}
 */
function split(text, mark) {
  const parts = [""];
  for (const [token] of text.matchAll(/\\.|\*\*|./gsu)) {
    if (token === mark) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts;
}

/** @type {(text: string) => Content[]} */
const inline = (text) => split(text, "**").map((part, index) => (index % 2 ? make("strong", {}, unescaped(part)) : unescaped(part)));

/** @type {(line: string) => string[]} */
const cells = (line) => split(line, "|").slice(1, -1).map((cell) => unescaped(cell.trim()));

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
function block(text) {
  const lines = text.trim().split(/\r?\n/);
  if (lines.every((line) => line.startsWith("|"))) return table(cells(lines[0]), lines.slice(2).map(cells), "None.");
  if (lines.every((line) => line.startsWith("- "))) {
    return make("ul", {}, ...lines.map((line) => make("li", {}, ...inline(line.slice(2)))));
  }
  const [, level, title] = /^(#+) (.*)$/.exec(text.trim()) ?? [];
  return level ? make(level === "#" ? "h3" : "h4", {}, ...inline(title)) : make("p", {}, ...inline(text));
}

/** @type {(text: string) => HTMLElement} */
export const formatted = (text) => make("div", { className: "report" }, ...text.split(/(?:\r?\n){2,}/).map(block));
