import js from "@eslint/js";
import globals from "globals";

/** The ways in which text could become markup. */
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    // ESLint reaches nothing above the folder that it runs in, so `site` is linted from `tools/dev`.
    files: ["dashboard/*.js", "site/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-syntax": ["error", ...markup.map((name) => `Identifier[name="${name}"]`)] },
  },
  // The tests run in Node.js, and hand some functions to the page.
  { files: ["browser/*.js", "mcp/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
