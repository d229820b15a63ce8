//! A seeded property: a game that is put back plays on exactly as one that never was.

use std::fmt::Write;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use fastrand::Rng;
use rekindle::{Kernel, Notice, SavedWorld, Snapshot};
use serde::{Deserialize, Serialize};

use crate::rig::manifest;

pub const PACKS: [&str; 3] = ["a", "b", "c"];
pub const EVENTS: usize = 4;
const TICKS: usize = 24;

pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("REKINDLE_SEEDS").map_or(20, |count| count.parse().unwrap())
}

/// Something that a handler does. `depth` bounds the closures inside it.
fn statement(rng: &mut Rng, depth: usize) -> String {
    let (n, seconds) = (rng.usize(..3), f64::from(rng.u8(1..30)) / 10.0);
    let event = format!("t:e{}", rng.usize(..EVENTS));
    match rng.usize(..if depth == 0 { 18 } else { 24 }) {
        0 => "count += 1;".into(),
        1 => "list.push(count); if list.len() > 5 { list.shift(); }".into(),
        2 => format!("table.rows[{n}].n += random::int(1, 9);"),
        3 => format!("table[`k${{count % 4}}`] = list; table.remove(\"k{n}\");"),
        4 => "say(`${counter.next.call()} ${counter.peek.call()}`);".into(),
        5 => "counter = make_counter(count);".into(),
        6 => format!("store::update(\"k{n}\", [], |it| it + [count]);"),
        7 => format!("store::remove(\"k{n}\");"),
        8 => "pay(random::int(1, 100));".into(),
        9 => format!("task::start(\"t{n}\", story, [count, {seconds:?}]);"),
        10 => format!("say(task::cancel(\"t{n}\"));"),
        11 => format!("schedule({seconds:?}, \"t:later\", #{{ n: count }});"),
        12 => "if handles.len() > 0 { handles.pop().cancel(); }".into(),
        13 => format!("if count % {} == 0 {{ throw `no ${{count}}`; }}", n + 1),
        14 => "if random::int(0, 3) == 0 { emit(\"t:nudge\", #{ n: count }); }".into(),
        15 => "announce(`news ${count}`);".into(),
        16 => "text += count; if text.len() > 9 { text.crop(4); }".into(),
        17 => {
            "say(`${count} ${list} ${table} ${text} ${gold()} ${time::now()} ${store::keys()} ${task::keys()}`);".into()
        }
        18 => format!("handles.push(after({seconds:?}, || {}));", block(rng, depth - 1)),
        19 => format!("if handles.len() < 6 {{ handles.push(every({seconds:?}, || {})); }}", block(rng, 0)),
        20 => format!("if handles.len() < 6 {{ handles.push(on(\"{event}\", || {})); }}", block(rng, 0)),
        21 => format!("{{ let own = count; after({seconds:?}, || {{ own += 1; after(0.5, || say(own)); }}); }}"),
        22 => format!("try {{ atomically(|| {{ {} throw 1; }}); }} catch {{ say(count); }}", block(rng, depth - 1)),
        _ => format!("atomically(|| {});", block(rng, depth - 1)),
    }
}

fn block(rng: &mut Rng, depth: usize) -> String {
    format!("{{ {} }}", Vec::from_iter((0..rng.usize(1..5)).map(|_| statement(rng, depth))).join(" "))
}

pub fn pack(rng: &mut Rng) -> String {
    let mut text = String::from(
        r#"fn make_counter(from) { let n = from; #{ next: || { n += 1; n }, peek: || n } }
        fn story(n, seconds) {
            for round in 0..3 {
                task::wait(seconds);
                let nudge = task::wait_for("t:nudge", 1.5);
                n += if nudge == () { random::int(1, 5) } else { nudge.n };
                say(`story ${n}`);
            }
        }
        let count = 0; let list = []; let text = ""; let handles = []; let counter = make_counter(0);
        let table = #{ rows: [#{ n: 0 }, #{ n: 1 }, #{ n: 2 }] };
        on("t:later", |ev| say(`later ${ev.n}`));
        handles.push(every(0.7, || say("timer")));
        on("tick", |ev| say(`tick ${ev.count}`));
        "#,
    );
    for event in (0..EVENTS).map(|n| format!("t:e{n}")).chain(["tick".into(), "world.ready".into()]) {
        let keep = if rng.bool() { "handles.push" } else { "" };
        writeln!(text, "{keep}(on(\"{event}\", || {{ count += 1; {} }}));", block(rng, 2)).unwrap();
    }
    text
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Host {
    gold: i64,
    #[serde(skip)]
    said: Vec<String>,
}

struct Game {
    kernel: Kernel<Host>,
    host: Host,
    notices: Receiver<Notice>,
}

/// What the host does in one tick: the events that it emits, and the time that passes.
type Input = (Vec<usize>, Duration);
/// The checksum after a tick, and all that came out of it.
type Outcome = (u64, Vec<String>);

impl Game {
    fn start(mains: &[String]) -> Self {
        let (sender, notices) = channel();
        let builder = Kernel::<Host>::in_memory()
            .deterministic()
            .function("say", |host: &mut Host, what: rekindle::rhai::Dynamic| host.said.push(what.to_string()))
            .function("pay", |host: &mut Host, amount: i64| host.gold += amount)
            .function("gold", |host: &mut Host| host.gold)
            .saved_state(|host| host.gold, |host, gold| host.gold = gold.unwrap_or_default())
            .on_notice(move |notice| drop(sender.send(notice)));
        let builder = PACKS.iter().zip(mains).fold(builder, |builder, (id, main)| builder.pack(id, files(id, main)));
        let mut game = Self { kernel: builder.build().unwrap(), host: Host::default(), notices };
        assert_eq!(game.kernel.status().packs.len(), PACKS.len(), "{:?}", game.kernel.status().problems);
        game.kernel.restore_world(&mut game.host, SavedWorld::default()).unwrap();
        game.output();
        game
    }

    /// Problems are left out: one that repeats is told ever less often, which is the log's affair and not the game's.
    fn output(&mut self) -> Vec<String> {
        self.notices.try_iter().for_each(drop);
        [std::mem::take(&mut self.host.said), self.kernel.take_announcements()].concat()
    }

    fn tick(&mut self, (events, dt): &Input) -> (Snapshot, Outcome) {
        for event in events {
            self.kernel.packs().emit_named(&mut self.host, &format!("t:e{event}"), ()).unwrap();
        }
        self.kernel.update(&mut self.host, *dt);
        let snapshot = self.kernel.snapshot(&self.host);
        let outcome = (snapshot.checksum(), self.output());
        (snapshot, outcome)
    }

    fn play(&mut self, inputs: &[Input]) -> Vec<Outcome> {
        inputs.iter().map(|input| self.tick(input).1).collect()
    }

    fn reload(&mut self, id: &str, main: &str) {
        self.kernel.set_pack(id, files(id, main));
        self.kernel.finish_reload(&mut self.host);
        assert!(self.notices.try_iter().any(|notice| matches!(notice, Notice::Reloaded(_))));
    }

    fn restore(&mut self, snapshot: &Snapshot) {
        self.kernel.restore(&mut self.host, snapshot).unwrap();
    }
}

fn files(id: &str, main: &str) -> [(&'static str, String); 2] {
    [("pack.ron", manifest(id, "")), ("main.rhai", main.to_owned())]
}

fn inputs(rng: &mut Rng) -> Vec<Input> {
    let input = |rng: &mut Rng| {
        ((0..rng.usize(..3)).map(|_| rng.usize(..EVENTS)).collect(), Duration::from_millis(rng.u64(..600)))
    };
    (0..TICKS).map(|_| input(rng)).collect()
}

#[track_caller]
fn assert_alike(seed: u64, got: &[Outcome], expected: &[Outcome]) {
    assert_eq!(got.len(), expected.len());
    for (tick, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert_eq!(got, expected, "seed {seed}, {tick} ticks on");
    }
}

#[test]
fn after_a_restore_the_same_calls_give_the_same_game() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let (mains, played) = (PACKS.map(|_| pack(&mut rng)), inputs(&mut rng));
        let expected = Game::start(&mains).play(&played);
        assert!(expected.windows(2).all(|pair| pair[0].0 != pair[1].0), "a checksum follows the game");

        let mut game = Game::start(&mains);
        let (snapshots, first_time): (Vec<_>, Vec<_>) = played.iter().map(|input| game.tick(input)).unzip();
        assert_alike(seed, &first_time, &expected);
        for _ in 0..3 {
            // Some other play comes between, and the next snapshot may lie before or after this one.
            game.play(&inputs(&mut rng)[..4]);
            let tick = rng.usize(..TICKS);
            game.restore(&snapshots[tick]);
            assert_eq!(game.kernel.snapshot(&game.host).checksum(), expected[tick].0, "seed {seed}");
            assert_alike(seed, &game.play(&played[tick + 1..]), &expected[tick + 1..]);
        }
    }
}

#[test]
fn a_checksum_does_not_depend_on_the_snapshots_before_it() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let (mains, played) = (PACKS.map(|_| pack(&mut rng)), inputs(&mut rng));
        let mut unwatched = Game::start(&mains);
        for (events, dt) in &played {
            for event in events {
                unwatched.kernel.packs().emit_named(&mut unwatched.host, &format!("t:e{event}"), ()).unwrap();
            }
            unwatched.kernel.update(&mut unwatched.host, *dt);
        }
        let watched = Game::start(&mains).play(&played);
        assert_eq!(unwatched.kernel.snapshot(&unwatched.host).checksum(), watched[TICKS - 1].0, "seed {seed}");
    }
}

#[test]
fn a_snapshot_from_before_a_reload_is_restored_as_if_that_reload_happened_then() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let (mains, played) = (PACKS.map(|_| pack(&mut rng)), inputs(&mut rng));
        let migration = if rng.bool() { "migrate(2, |data| { data.old = data.keys(); data });" } else { "" };
        let (id, edited, tick) = (rng.choice(PACKS).unwrap(), pack(&mut rng) + migration, rng.usize(1..TICKS - 4));

        let mut reference = Game::start(&mains);
        reference.play(&played[..tick]);
        reference.reload(id, &edited);
        let expected = reference.play(&played[tick..]);

        let mut game = Game::start(&mains);
        game.play(&played[..tick]);
        let snapshot = game.kernel.snapshot(&game.host);
        game.play(&played[tick..tick + 4]);
        game.reload(id, &edited);
        game.play(&played[tick + 4..]);
        for _ in 0..2 {
            game.restore(&snapshot);
            assert_alike(seed, &game.play(&played[tick..]), &expected);
        }
    }
}
