//! Random edits, breakages, arrivals, departures, observers and worlds, some of them in the middle of
//! a build. After each step the kernel has to equal a cold load of the sources that it has accepted.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use fastrand::Rng;
use rekindle::{Kernel, Observer, SavedWorld};

use crate::rig::{Item, Rig, manifest};

const IDS: [&str; 5] = ["a", "b", "c", "d", "e"];
const BAD_MIGRATION: &str = "throw \"bad step\";";

type Files = Vec<(&'static str, String)>;

/// Holds a build at the top of the next `main.rhai` that it runs, once it has been armed.
struct Gate {
    is_armed: AtomicBool,
    barrier: Barrier,
}

struct Walk {
    dice: Rng,
    rig: Rig,
    gate: Arc<Gate>,
    observer: Option<Observer>,
    disk: BTreeMap<&'static str, Files>,
    /// Every version of every pack, by its number.
    history: Vec<Files>,
}

/// What a dependant does with `other`: it reads its content, and may patch it, call it and cancel its handlers.
fn use_of(dice: &mut Rng, other: &str, number: usize) -> String {
    let mut uses = format!(r#"seen += content::all("item"); seen += {other}::number();"#);
    if dice.bool() {
        uses += &format!(r#"patch("item", "{other}:x", |old| #{{ price: old.price + {number} }});"#);
    }
    uses += &match dice.u8(..12) {
        0 | 6 | 7 => format!(r#"content::remove("item", "{other}:spare");"#),
        8 => format!(r#"content::remove("item", "{other}:part");"#),
        1 | 9..12 => format!(r#"patch("item", "{other}:spare", #{{ name: "spare of {number}" }});"#),
        2 => format!(r#"patch("item", "{other}:old", |old| #{{ name: old.name + " " + seen.len() }}); seen += 1;"#),
        3 => format!(r#"patch("item", "{other}:old", |old| #{{ on_use: |ev| old.on_use.call(ev) + {number} }});"#),
        4 => format!(r#"define("item", #{{ id: "of_{other}", name: "", made_of: "{other}:spare" }});"#),
        5 => format!(r#"on("{other}:hit", #{{ priority: {} }}, |ev| #{{ by: ev.by + [{number}] }});"#, dice.i8(-1..2)),
        _ => String::new(),
    };
    if dice.u8(..3) == 0 {
        uses += &format!("{other}::answer.cancel(); {other}::timer.cancel();");
    }
    format!("import \"{other}:lib\" as {other}; if has_pack(\"{other}\") {{ {uses} }}\n")
}

/// What a pack does to all content, whoever's it is. Some of it fails on some definitions.
fn reach_of(dice: &mut Rng, id: &str, number: usize) -> String {
    let other = IDS[dice.usize(..IDS.len())];
    match dice.u8(..16) {
        0 | 1 => format!(r#"patch_all("item", |old| #{{ price: old.price * 2 % 1000 + {number} + seen.len() }});"#),
        2 => format!(
            r#"patch_all("item", |old| #{{ name: `${{old.name}} ${{content::get("item", "{other}:old")?.price}}` }});"#
        ),
        3 => format!(
            r#"patch_all("item", |old| #{{ name: `${{old.name}} ${{content::all("item").len()}} ${{has_pack("{other}")}}` }});"#
        ),
        4 => r#"patch_all("item", |old| if old.price % 7 == 3 { throw "bad price" });"#.into(),
        5 => format!(r#"patch_all("item", |old| if old.id == "{id}:spare" {{ #{{ made_of: "{other}:old" }} }});"#),
        6 => r#"patch_all("item", |old| #{ made_of: () });"#.into(),
        9 | 10 => format!(r#"define("item", #{{ id: "made", name: "", made_of: "{id}:spare" }});"#),
        7 | 8 => format!(r#"extend("item", #{{ mark: #{{ type: "int", fallback: {number} }} }});"#),
        _ => String::new(),
    }
}

/// Each version has a higher state version than all before it, and each step adds one to `version`.
fn saved_state(dice: &mut Rng, id: &str, number: usize) -> String {
    let (version, last_step) = (number + 2, if dice.u8(..12) == 0 { BAD_MIGRATION } else { "" });
    format!(
        r#"for step in 2..{version} {{ migrate(step, |data| {{ data.version += 1; data }}); }}
           migrate({version}, |data| {{ {last_step} data.version += 1; data }});
           on("pack.init", || store::set("version", {version}));
           on("t:write", || store::update("writes", 0, |writes| writes + 1));
           on("t:audit", || if store::get("version") != {version} {{ say("{id} is not migrated") }});"#
    )
}

/// Its manifest's description is its `number`.
fn pack(dice: &mut Rng, id: &str, number: usize) -> Files {
    let (mut depends, mut optional) = (String::new(), String::new());
    let item = if dice.u8(..6) == 0 { "y" } else { "x" };
    let mut main = format!(
        r#"gate(); let seen = [];
           define("item", #{{ id: "{item}", name: "{number}", price: {number}, on_use: || 1 }});
           define("item", #{{ id: "spare", name: "" }});
           define("item", #{{ id: "part", name: "" }});
           define("item", #{{ id: "whole", name: "", made_of: "{id}:part" }});
           content::rename("item", "old", "{item}");
           event("hit", #{{ fields: #{{ by: #{{ type: "array", fallback: [{number}] }} }} }});
           on("t:who", || say([adjust("{id}:hit", #{{}}), content::all("item")]));
        "#
    );
    // If it does not run its own library, each of its dependants does.
    if dice.u8(..4) != 0 {
        main += "import \"lib\";\n";
    }
    for other in IDS.into_iter().filter(|other| *other != id) {
        // Now and then against the alphabet, which can make a cycle.
        if dice.u8(..if other < id { 2 } else { 25 }) == 0 {
            *(if dice.u8(..3) == 0 { &mut depends } else { &mut optional }) += &format!("\"{other}\": \"^1\", ");
            main += &use_of(dice, other, number);
        }
    }
    main += &format!("on(\"t:who\", || say(`{id} {number} ${{seen}}`)); every(1, || say(\"{id}\"));\n");
    main += &reach_of(dice, id, number);
    main += &saved_state(dice, id, number);
    main += ["let = ;", "throw 1;"].get(dice.usize(..12)).unwrap_or(&"");
    let lib = format!(
        r#"fn number() {{ {number} }}
           export const answer = on("t:who", || say("the library of {id} {number}"));
           export const timer = every(1, || say("the library of {id}"));"#
    );
    let foe = IDS[dice.usize(..IDS.len())];
    let foes = [format!(r#"conflicts: {{ "{foe}": "^1" }},"#), format!(r#"replaces: ["{foe}"],"#)];
    let foes = foes.get(dice.usize(..30)).map_or("", String::as_str);
    let rest = format!("{foes} description: \"{number}\", depends: {{ {depends} }}, optional: {{ {optional} }}");
    let manifest =
        manifest(id, &rest).replace("1.0.0", ["2.0.0", "1.1.0-rc"].get(dice.usize(..15)).unwrap_or(&"1.0.0"));
    vec![("pack.ron", manifest), ("main.rhai", main), ("lib.rhai", lib)]
}

fn cold<'a>(packs: impl IntoIterator<Item = (&'a str, &'a Files)>) -> Rig {
    let builder = Kernel::in_memory().pure("gate", || ());
    Rig::new(packs.into_iter().fold(builder, |builder, (id, files)| builder.pack(id, files.clone())))
}

/// What a host or a pack could see of it.
fn picture(rig: &mut Rig) -> String {
    let (status, mut answers) = (rig.kernel.status(), rig.emit("t:who"));
    answers.extend(rig.pass(1.0));
    let packs = rig.kernel.packs();
    for (id, item) in packs.all::<Item>() {
        let used = packs.call::<Item, i64>(&mut rig.said, &id, "on_use", ());
        answers.push(format!(
            "{} {} {:?} {used:?} {:?}",
            item.name,
            item.price,
            item.made_of,
            packs.origin("item", &id)
        ));
    }
    format!("{answers:#?} {} {}", status.subscriptions, status.timers)
}

impl Walk {
    fn new(seed: u64) -> Self {
        let gate = Arc::new(Gate { is_armed: false.into(), barrier: Barrier::new(2) });
        let shared = gate.clone();
        let rig = Rig::new(Kernel::in_memory().pure("gate", move || {
            if shared.is_armed.swap(false, SeqCst) {
                shared.barrier.wait();
                shared.barrier.wait();
            }
        }));
        Self { dice: Rng::with_seed(seed), rig, gate, observer: None, disk: BTreeMap::new(), history: Vec::new() }
    }

    fn edit(&mut self) {
        let id = IDS[self.dice.usize(..IDS.len())];
        let files = pack(&mut self.dice, id, self.history.len());
        self.rig.kernel.set_pack(id, files.clone());
        self.history.push(files.clone());
        self.disk.insert(id, files);
    }

    fn act(&mut self) {
        let (kernel, said) = (&mut self.rig.kernel, &mut self.rig.said);
        match self.dice.u8(..12) {
            0 => self.observer = self.observer.take().xor(Some(kernel.observe("model"))),
            1 | 2 => kernel.restore_world(said, SavedWorld::default()).unwrap(),
            3 => kernel.close_world(said).unwrap(),
            4 => kernel.reload(),
            5 => {
                let id = IDS[self.dice.usize(..IDS.len())];
                self.disk.remove(id);
                kernel.set_pack(id, Files::new());
            }
            _ => self.edit(),
        }
    }

    fn act_during_a_build(&mut self) {
        self.gate.is_armed.store(true, SeqCst);
        self.edit();
        // The edit may never reach its top level, but this pack does. It shows in no picture.
        let main = format!("gate(); // {}", self.history.len());
        self.rig.kernel.set_pack("z", [("pack.ron", manifest("z", "")), ("main.rhai", main)]);
        self.gate.barrier.wait();
        self.act();
        self.gate.barrier.wait();
    }

    /// Writes to the stores between the build and the swap, so that a migration's trial is out of date.
    fn settle(&mut self) {
        if self.rig.kernel.packs().has_world() {
            self.rig.emit("t:write");
        }
        self.rig.kernel.finish_reload(&mut self.rig.said);
    }

    /// Returns how many comparisons with a cold load could be made.
    fn compare(&self, now: &str, context: &str) -> usize {
        let status = self.rig.kernel.status();
        let mut compared = 0;
        // Packs that are left out have a say in the order, so those that are accepted count too.
        let is_accepted = |id: &str| !status.stale.contains(&format!("memory/{id}"));
        let on_disk = || self.disk.iter().map(|(id, files)| (*id, files));
        let mut accepted = BTreeMap::from_iter(on_disk().filter(|(id, _)| is_accepted(id)));
        for pack in status.packs.iter().filter(|pack| pack.id != "z" && !is_accepted(&pack.id)) {
            accepted.insert(&pack.id, &self.history[pack.description.parse::<usize>().unwrap()]);
        }
        if status.left_out.iter().all(|id| is_accepted(id)) {
            assert_eq!(now, picture(&mut cold(accepted)), "{context}");
            compared += 1;
        }
        let mut whole = cold(on_disk());
        let may_migrate = on_disk().all(|(_, files)| !files[1].1.contains(BAD_MIGRATION));
        if self.observer.is_none() && may_migrate && whole.kernel.status().left_out.is_empty() {
            assert_eq!(now, picture(&mut whole), "sound sources were held back: {context}");
            compared += 1;
        }
        compared
    }
}

#[test]
fn the_kernel_always_equals_a_cold_load_of_what_it_has_accepted() {
    let (mut whole_log, mut vetoes, mut compared) = (String::new(), 0, 0);
    for seed in 0..24 {
        let mut walk = Walk::new(seed);
        walk.rig.kernel.restore_world(&mut walk.rig.said, SavedWorld::default()).unwrap();
        let mut before = None;
        for step in 0..30 {
            if walk.dice.u8(..4) == 0 {
                walk.act_during_a_build();
            } else {
                walk.act();
            }
            walk.settle();
            let (status, now, log) = (walk.rig.kernel.status(), picture(&mut walk.rig), walk.rig.log());
            let context = format!("seed {seed}, step {step}\n{log}\n{:#?}", walk.disk);
            if walk.rig.kernel.packs().has_world() {
                assert_eq!(walk.rig.emit("t:audit"), [""; 0], "{context}");
            }
            whole_log += &log;
            vetoes += status.stale.len();
            // A cold load has no save that could keep a pack out.
            if status.packs.iter().any(|pack| pack.sitting_out) {
                before = None;
                continue;
            }
            if walk.observer.is_some() {
                assert!(before.is_none_or(|before| before == now), "it changed under an observer: {context}");
            }
            compared += walk.compare(&now, &context);
            before = Some(now);
        }
    }
    let [reloads, migrations, bad_steps] =
        ["reloaded:", "the save of", "bad step"].map(|it| whole_log.matches(it).count());
    for sign in ["cannot patch the item", "still refers to it", "is skipped", "conflicts with", "it replaces"] {
        assert!(whole_log.contains(sign), "the walk never got to: {sign}");
    }
    assert!(
        reloads > 100 && vetoes > 100 && compared > 300 && migrations > 20 && bad_steps > 5,
        "the walk is too tame: {reloads} reloads, {vetoes} vetoes, {compared} comparisons, {migrations} migrations, \
         {bad_steps} that failed"
    );
}
