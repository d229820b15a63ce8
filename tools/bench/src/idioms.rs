//! Ordinary idioms at two sizes. One that copies or searches in each turn grows a hundredfold, and not tenfold.

use crate::host::with_packs;
use crate::sampling::{medians, ratio, timed};
use crate::{Figure, Target};

const SMALL: i64 = 2_000;
const ROUNDS: usize = 31;

/// Each goes through `N` turns, and has to give `N`.
const IDIOMS: [(&str, &str); 7] = [
    (
        "queue_growth",
        "let open = [];
        for i in 0..N { open.push(1); open.insert(0, 0); }
        let sum = 0;
        while !open.is_empty() { sum += open.shift(); }
        sum",
    ),
    (
        "string_growth",
        r#"let text = "";
        for i in 0..N { text = text + "line " + i % 10; text += "; "; }
        text.len() / 8"#,
    ),
    (
        "letters_growth",
        r#"let text = "";
        text.pad(4 * N, "..é.");
        let found = 0;
        let at = 0;
        while at < text.len() { if text[at] == 'é' { found += 1; } at += 1; }
        found"#,
    ),
    (
        "by_number_growth",
        "let owners = #{};
        for id in 0..2 * N { owners[`${id}`] = id; }
        for id in 0..N { owners.remove(`${2 * id}`); }
        owners.len()",
    ),
    (
        "appending_growth",
        "let seen = [];
        for i in 0..N { seen = seen + [i]; }
        seen.len()",
    ),
    (
        "put_back_growth",
        "let chests = [#{ items: [] }, #{ items: [] }];
        for i in 0..2 * N { let chest = chests[i % 2]; chest.items.push(i); chests[i % 2] = chest; }
        chests[0].items.len()",
    ),
    (
        "threading_growth",
        "let diary = #{ days: [] };
        for i in 0..N { let later = with_day(diary, i); diary = later; }
        diary.days.len()",
    ),
];

pub fn measure() -> Vec<Figure> {
    IDIOMS.into_iter().map(|(key, idiom)| growth(key, idiom)).collect()
}

fn growth(key: &'static str, idiom: &str) -> Figure {
    let [mut large, mut small] = [10 * SMALL, SMALL].map(|turns| {
        let main = format!(
            "const N = {turns};
            fn with_day(diary, day) {{ diary.days.push(day); diary }}
            fn work() {{ {idiom} }}
            on(\"p0:work\", || record(work()));"
        );
        let kernel = with_packs([main]).build().unwrap();
        move || {
            let mut answer = 0;
            let took = timed(|| kernel.packs().emit_named(&mut answer, "p0:work", ()).unwrap());
            assert_eq!(answer, turns, "{key}");
            took
        }
    });
    let [large, small] = medians(ROUNDS, [&mut large, &mut small]);
    ratio(key, Target::AtMost(13.0), ("20,000 turns", large), ("2,000", small))
}
