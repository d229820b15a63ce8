// Builds the smallest host, which the tests and the benchmark use.
//
// Built together with the playground, it shares that one's crates and their features. `--alone` is for measuring its size.

import { join } from "node:path";
import { buildModule, target } from "./module.js";

const company = process.argv.includes("--alone") ? [] : ["-p", "rekindle-playground"];
buildModule([...company, "-p", "rekindle-web", "--example", "counter"], "examples/counter.wasm", join(target, "counter"));
