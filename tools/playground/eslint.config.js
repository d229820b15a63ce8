// It is run from the folder above, so that it covers the scripts of `rekindle-web` too.

import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

/** The ways in which text could become markup. */
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  ...typescript.configs.recommended,
  {
    files: ["playground/page/*.ts", "web/src/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-syntax": ["error", ...markup.map((name) => `Identifier[name="${name}"]`)] },
  },
  // The tests run in Node.js, and hand some functions to the page.
  { files: ["playground/{build,browser}/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
