// Lints the code that is only compiled for the web, and so shows too that the Bevy plugin builds there.

import { webCargo } from "./module.js";

const crates = ["rekindle-playground", "rekindle-web", "rekindle-bevy"].flatMap((name) => ["-p", name]);
webCargo("clippy", ...crates, "--no-deps", "--lib", "--example", "counter", "--", "-D", "warnings");
