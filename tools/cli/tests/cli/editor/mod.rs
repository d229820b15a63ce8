//! The language server, as an editor speaks to it.

mod client;
mod completion;
mod mistakes;
mod navigation;
mod protocol;

use crate::rig::Project;

const TEXT: &str = "/// Says how many there are.\nfn count(n, noun) { `${n} ${noun}` }\nprivate fn secret() { 1 }\n\
                    // The most that fit.\nexport const MOST = 9;\n";
const BASE: &str = r#"import "text" as text;
kind("tool", #{ fields: #{ weight: "int" }, handlers: ["on_swing"] });
/* 🥕 */ define("item", #{ id: "wood", name: "Wood", price: 3 });
define("creature", #{ id: "goat", name: "Goat" });
for n in 0..2 { define("item", #{ id: `ore_${n}`, name: text::count(n, "ore") }); }
on("pack.init", || emit("base:dawn"));
"#;
const FARM: &str = r#"import "base:text" as words;
patch("item", "base:wood", #{ price: 2 });
on("base:dawn", || print("ö🥕" + words::count(words::MOST, "hen")));
on("item.gained", |ev| if ev.count > 1 { give("base:ore_1", 1); });
"#;
const MAIN: &str = "packs/farm/main.rhai";

/// `farm` depends on `base`.
fn project() -> Project {
    let project = Project::new(&[("packs/base/main.rhai", BASE), ("packs/base/text.rhai", TEXT), (MAIN, FARM)]);
    project.write("packs/farm/pack.ron", r#"(id: "farm", version: "1.0.0", depends: { "base": "^1" })"#);
    project
}
