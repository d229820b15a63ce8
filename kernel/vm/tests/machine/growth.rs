//! Ordinary idioms cost what they look like. Copying counts as steps, so each has to fit a budget that is linear in its size.

use std::time::Duration;

use rekindle_vm::{Additions, Limits};

use crate::rig::{PLATFORM, Rig};

/// Each goes through `N` turns, and has to give `N`.
const IDIOMS: &[&str] = &[
    // Queues.
    "let q = []; for i in 0..N { q.push(1); } let n = 0; while !q.is_empty() { n += q.shift(); } n",
    "let q = []; q.pad(N, 1); for i in 0..N { q.push(q.remove(0)); q += [q.shift()]; } q.len()",
    "let q = []; for i in 0..N { q.insert(0, i); } q.len()",
    "let q = []; q.pad(N, 1); for i in 0..N { q.append(q.drain(0, 2)); q.push(1); q.chop(N); } q.len()",
    // Strings.
    r#"let s = ""; for i in 0..N { s = s + "sixteen letters" + '.'; } s.len() / 16"#,
    r#"let s = ""; for i in 0..N { s = `${s}sixteen letters${i % 10}`; } s.len() / 16"#,
    r#"let s = ""; while s.len() < 16 * N { s += "sixteen lëtters."; } s.len / 16"#,
    r#"let s = ""; let add = || s = s + "sixteen letter" + 1 + '.'; for i in 0..N { add.call(); } s.len() / 16"#,
    r#"let s = ""; s.pad(8 * N, "ä......."); let n = 0; for i in 0..s.len() { if s[i] == 'ä' { n += 1; } } n"#,
    r#"let s = ""; s.pad(8 * N, "ä......."); let n = 0; for i in 0..N { n += s.sub_string(i * 8, 1).len(); } n"#,
    r#"let s = ""; s.pad(8 * N, ".......ä"); let n = 0; let at = 0; while at < s.len { at = s.index_of('ä', at) + 1; n += 1; } n"#,
    r#"let s = ""; s.pad(8 * N, "."); for i in 0..N { s[i] = s.get(i + 1); s.set(i, '#'); } s.len() / 8"#,
    r#"let s = ""; s.pad(8 * N, "ä"); let n = 0; while s.len() > 0 { s.pop(); n += 1; } n / 8"#,
    r#"let s = ""; let add = |i| s = `${s}sixteen letters${i % 10}`; for i in 0..N { add.call(i); } s.len() / 16"#,
    r#"let it = #{ s: "" }; while it.s.len() < 16 * N { it.s = it.s + "sixteen letters" + 1; } it.s.len() / 16"#,
    // A map by number.
    "let m = #{}; for i in 0..2 * N { m[`${i}`] = i; } for i in 0..N { m.remove(`${i}`); } m.len()",
    // Taken out, changed, and put back.
    "let all = [[], []]; for i in 0..2 * N { let one = all[i % 2]; one.push(i); all[i % 2] = one; } all[0].len()",
    "let m = #{}; for i in 0..N { let key = `k${i % 1}`; let one = m[key] ?? []; one += i; m[key] = one; } m.k0.len()",
    "let all = [[]]; let unit = #{ id: 0 }; for i in 0..N { all[unit.id] = grown(all[unit.id], i); } all[0].len()",
    "let it = #{ bag: [], count: 0 }; for i in 0..N { it.stow(i); } it.bag.len()",
    "let all = [#{ bag: [], count: 0 }]; for i in 0..N { all[0].stow(i); } all[0].count",
    "let it = #{ log: [] }; let note = || it.log = it.log + [1]; for i in 0..N { note.call(); } it.log.len()",
    "let all = [[]]; for i in 0..2 * N { let one = all[0]; if i % 2 == 0 { one.push(i); all[0] = one; } } all[0].len()",
    "let all = [[], []]; for i in 0..2 * N { let one = all[i % all.len()]; one += i; all[i % all.len()] = one; } all[1].len()",
    "let all = [[], []]; for i in 0..N { let a = all[0]; let b = all[1]; a.push(i); b.push(i); all[0] = a; all[1] = b; } all[1].len()",
    "let all = [[], []]; for i in 0..N { for (one, at) in all { one.push(i); all[at] = one; } } all[0].len()",
    // Looked at through a copy, and changed where it is.
    "let all = [#{ log: [], hp: 1 }]; for i in 0..N { let one = all[0]; if one.hp > 0 { all[0].log.push(i); } } all[0].log.len()",
    "let all = [#{ bag: [], count: 0 }]; for i in 0..N { let one = all[0]; all[0].stow(one.count); } all[0].count",
    "let all = [[], []]; for i in 0..N { for (one, at) in all { all[at].push(one.len()); } } all[0].len()",
    // Handed on.
    "let list = []; for i in 0..N { list = grown(grown(list, i), i); } list.len() / 2",
    "let list = []; for i in 0..N { let longer = grown(list, i); list = longer; } list.len()",
    "let list = []; let it = #{}; for i in 0..N { list = it.onto(list); } list.len()",
    "let list = []; let step = |list| list + [0]; for i in 0..N { list = step.call(list); } list.len()",
    "let it = #{ log: [], n: 0 }; for i in 0..N { it = #{ log: grown(it.log, i), n: it.n + 1 }; } it.n",
    "let all = []; all.pad(N, 0); all.reduce(|so_far, it| so_far + [it], []).len()",
];

const HELPERS: &str = "
    fn grown(list, item) { list.push(item); list }
    fn onto(list) { grown(list, 0) }
    fn stow(item) { let bag = this.bag; bag.push(item); this.count += 1; this.bag = bag; }";

#[test]
fn no_idiom_takes_quadratic_time() {
    let limits = Limits { call_time: Duration::from_millis(8), ..Limits::default() };
    let run = |idiom: &str| {
        let script = format!("const N = 20000; {HELPERS} {idiom}");
        Rig::new(limits, PLATFORM, Additions::default()).show(&script)
    };
    let slow = Vec::from_iter(IDIOMS.iter().map(|idiom| (idiom, run(idiom))).filter(|(_, result)| result != "20000"));
    assert!(slow.is_empty(), "{slow:#?}");

    let copies = "let all = []; for i in 0..N { let before = all; all.push(before.len()); before.len(); } all.len()";
    assert!(
        run(copies).contains("stopped after running"),
        "the budget has to be too small for a real copy in each turn"
    );
}
