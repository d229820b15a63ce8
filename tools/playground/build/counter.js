// Builds the smallest host, which the tests and the benchmark use.

import { join } from "node:path";
import { buildModule, target } from "./module.js";

buildModule(["-p", "rekindle-web", "--example", "counter"], "examples/counter.wasm", join(target, "counter"));
