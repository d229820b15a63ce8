//! What it costs that packs change each other's content.

use std::time::Duration;

use rekindle::Kernel;

use crate::corpus::Corpus;
use crate::host::{Item, declare};
use crate::loading::leaf_reload;
use crate::sampling::{medians, ratio, timed};
use crate::{Figure, Target};

pub fn measure() -> Vec<Figure> {
    let [many, few] = [1_000, 100].map(with_a_rebalance);
    let [among_many, among_few] = medians(101, [&mut leaf_reload(&many), &mut leaf_reload(&few)]);
    let [in_one, in_one_tenth] = medians(9, [&mut patched(2, 2_500), &mut patched(2, 250)]);
    let [in_each, in_each_tenth] = medians(9, [&mut patched(1_000, 1), &mut patched(100, 1)]);
    vec![
        ratio("patch_all_growth", Target::AtMost(1.5), ("1,000 packs", among_many), ("100 packs", among_few)),
        ratio("patch_growth", Target::AtMost(13.0), ("5,000 patches", in_one), ("500", in_one_tenth)),
        ratio("patcher_growth", Target::AtMost(13.0), ("1,000 patching packs", in_each), ("100", in_each_tenth)),
    ]
}

fn with_a_rebalance(packs: usize) -> Corpus {
    let corpus = Corpus::new(packs);
    let home = corpus.folder.path().join("packs/rebalance");
    std::fs::create_dir(&home).unwrap();
    std::fs::write(home.join("pack.ron"), r#"(id: "rebalance", version: "1.0.0")"#).unwrap();
    std::fs::write(home.join("main.rhai"), r#"patch_all("item", |old| #{ price: old.price * 2 });"#).unwrap();
    let kernel = declare(Kernel::builder(corpus.folder.path())).build().unwrap();
    assert_eq!(kernel.get::<Item>("p0:item_0_0").unwrap().price, 2);
    corpus
}

/// A cold load in which packs that do not know each other add to one definition's price, `each` times.
fn patched(packs: usize, each: usize) -> impl FnMut() -> Duration {
    move || {
        let base = r#"define("item", #{ id: "x", name: "X", price: 0, tags: [] });"#;
        let mut builder = declare(Kernel::in_memory())
            .pack("base", [("pack.ron", r#"(id: "base", version: "1.0.0")"#), ("main.rhai", base)]);
        for id in (0..packs).map(|number| format!("p{number}")) {
            let manifest = format!(r#"(id: "{id}", version: "1.0.0", depends: {{ "base": "*" }})"#);
            let main =
                format!(r#"for n in 0..{each} {{ patch("item", "base:x", |old| #{{ price: old.price + 1 }}); }}"#);
            builder = builder.pack(&id, [("pack.ron", manifest), ("main.rhai", main)]);
        }
        timed(|| assert_eq!(builder.build().unwrap().get::<Item>("base:x").unwrap().price as usize, packs * each))
    }
}
