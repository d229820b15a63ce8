//! How much memory the corpus takes, and whether reloads leave anything behind.

use std::time::Duration;

use rekindle::Kernel;

use crate::corpus::Corpus;
use crate::host::{declare, files, with_packs};
use crate::peers::PlainRhai;
use crate::{Figure, Target, heap};

/// A pack whose closures hold themselves and each other.
pub fn cyclic(edition: usize) -> String {
    format!(
        r#"let machine = #{{ edition: {edition}, parts: [] }};
        machine.parts.pad(200, "a part of the machine");
        machine.answer = || machine.edition;
        let ring = [];
        let link = || ring.len() + machine.parts.len();
        ring += [link];
        define("item", #{{ id: "item_{edition}", name: "Edition {edition}", price: 1, tags: [] }});
        on("p0:ping_1", || record(machine.edition));
        on("pack.reloaded", || {{ let own = #{{}}; own.again = || own; after(1000, || own.len() + ring.len()); }});
        every(1, || machine.parts.push("worn"));"#
    )
}

pub fn measure() -> Vec<Figure> {
    heap::start_counting();
    let corpus = Corpus::new(100);
    let trees = heap::peak(|| PlainRhai::new().compile(&corpus.scripts));
    let ours = heap::peak(|| declare(Kernel::builder(corpus.folder.path())).build().unwrap());
    drop(corpus);

    let before = heap::live();
    let mut kernel = with_packs([cyclic(0)]).build().unwrap();
    let mut heap_after = |editions: std::ops::RangeInclusive<usize>| {
        for edition in editions {
            kernel.set_pack("p0", files(0, cyclic(edition)));
            kernel.finish_reload(&mut 0);
            kernel.update(&mut 0, Duration::from_secs(1));
            assert_eq!(crate::host::edition(&kernel, "p0"), edition as i64);
        }
        (heap::live() - before) as f64
    };
    let (early, late) = (heap_after(1..=100), heap_after(101..=10_000));
    let basis =
        format!("the kernel's heap after 10,000 reloads {:.1} kB / after 100 {:.1} kB", late / 1e3, early / 1e3);
    vec![
        Figure { key: "memory_growth", value: late / early, target: Target::AtMost(1.05), basis },
        Figure { key: "peak_memory_mb", value: ours, target: Target::None, basis: "heap, loading the corpus".into() },
        Figure {
            key: "bare_trees_mb",
            value: trees,
            target: Target::None,
            basis: "heap, plain Rhai's syntax trees alone".into(),
        },
    ]
}
