//! Seeded properties: a play that is recorded, or gone back in, is the same play. And what the host has to do for that.

use std::any::Any;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use fastrand::Rng;
use rekindle::extension::{Back, Backstage, Comparison, Playback, Recording};
use rekindle::{Budgets, Builder, Error, Kernel, Notice, Packs, SavedWorld};
use serde::{Deserialize, Serialize};

use crate::rig::manifest;
use crate::rollback::{EVENTS, PACKS, pack, seeds};

const TICK: Duration = Duration::from_millis(50);
const TICKS: usize = 24;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Host {
    gold: i64,
    steps: i64,
}

#[derive(Serialize, Deserialize)]
struct Poke(usize);

#[derive(Clone, Copy)]
enum Input {
    Poke(usize),
    Emit(usize),
    Reseed(u64),
    Tick(Duration),
}

fn files(id: &str, main: &str) -> [(&'static str, String); 2] {
    [("pack.ron", manifest(id, "")), ("main.rhai", main.to_owned())]
}

fn builder(mains: &[impl AsRef<str>]) -> Builder<Host> {
    let builder = Kernel::<Host>::in_memory()
        .function("say", |_: &mut Host, _: rekindle::rhai::Dynamic| ())
        .function("pay", |host: &mut Host, amount: i64| host.gold += amount)
        .function("gold", |host: &mut Host| host.gold)
        .input("poke", |host, packs, Poke(event)| {
            host.steps += 1;
            packs.emit_named(host, &format!("t:e{event}"), ()).unwrap();
        })
        .saved_state(Host::clone, |host, saved| *host = saved.unwrap_or_default())
        .on_notice(drop);
    PACKS.iter().zip(mains).fold(builder, |builder, (id, main)| builder.pack(id, files(id, main.as_ref())))
}

struct Game {
    kernel: Kernel<Host>,
    host: Host,
    notices: Receiver<Notice>,
}

impl Game {
    fn start(builder: Builder<Host>) -> Self {
        let (sender, notices) = channel();
        let kernel = builder.on_notice(move |notice| drop(sender.send(notice))).build().unwrap();
        let mut game = Self { kernel, host: Host::default(), notices };
        game.backstage(|stage| stage.keep_the_play());
        game.kernel.restore_world(&mut game.host, SavedWorld::default()).unwrap();
        game
    }

    fn backstage<T>(&mut self, run: impl FnOnce(Backstage) -> T) -> T {
        self.kernel.backstage(&mut self.host, run)
    }

    fn take(&mut self, input: Input) {
        let Self { kernel, host, .. } = self;
        match input {
            Input::Poke(event) => kernel.input(host, Poke(event)).unwrap(),
            Input::Emit(event) => kernel.packs().emit_named(host, &format!("t:e{event}"), ()).unwrap(),
            Input::Reseed(seed) => kernel.reseed(seed),
            Input::Tick(dt) => kernel.update(host, dt),
        }
    }

    fn ticks(&mut self, count: usize) {
        (0..count).for_each(|_| self.take(Input::Tick(TICK)));
    }

    /// The checksum after each tick.
    fn play(&mut self, ticks: &[Vec<Input>]) -> Vec<u64> {
        let tick = |inputs: &Vec<Input>| {
            inputs.iter().for_each(|input| self.take(*input));
            self.kernel.snapshot(&self.host).checksum()
        };
        ticks.iter().map(tick).collect()
    }

    fn reload(&mut self, id: &str, main: &str) {
        self.kernel.set_pack(id, files(id, main));
        self.kernel.finish_reload(&mut self.host);
        assert!(self.notices.try_iter().any(|notice| matches!(notice, Notice::Reloaded(_))));
    }

    fn stored(&self, key: &str) -> i64 {
        self.kernel.packs().stored("a", key).unwrap().unwrap()
    }

    /// All that the generated packs can store.
    fn saved(&self) -> (i64, Vec<Option<Vec<i64>>>) {
        let keys = PACKS.iter().flat_map(|pack| ["k0", "k1", "k2"].map(|key| (pack, key)));
        (self.host.gold, keys.map(|(pack, key)| self.kernel.packs().stored(pack, key).unwrap()).collect())
    }
}

fn inputs(rng: &mut Rng, ticks: usize) -> Vec<Vec<Input>> {
    let act = |rng: &mut Rng| match rng.u8(..9) {
        0 => Input::Reseed(rng.u64(..)),
        1..5 => Input::Emit(rng.usize(..EVENTS)),
        _ => Input::Poke(rng.usize(..EVENTS)),
    };
    let tick = |_| {
        let acts = Vec::from_iter((0..rng.usize(..3)).map(|_| act(rng)));
        [acts, vec![Input::Tick(Duration::from_millis(rng.u64(..600)))]].concat()
    };
    (0..ticks).map(tick).collect()
}

fn with_playback<T>(builder: Builder<Host>, file: &Path, run: impl FnOnce(&Playback) -> T) -> T {
    let recording = Recording::read(file, "the play").unwrap();
    let blueprint = builder.build().unwrap().backstage(&mut Host::default(), |stage| stage.blueprint());
    run(&Playback::new(&recording, blueprint, &|| Box::new(Host::default()) as Box<dyn Any>, &|_| Vec::new()))
}

fn compare(builder: Builder<Host>, file: &Path) -> Comparison {
    with_playback(builder, file, |playback| playback.compare(&mut playback.start(drop), None))
}

#[track_caller]
fn assert_as_recorded(builder: Builder<Host>, file: &Path) {
    assert_eq!(compare(builder, file).problem, None);
}

/// Set for the process that replays.
const FOLDER: &str = "REKINDLE_TEST_RECORDINGS";

#[test]
fn a_recorded_play_has_the_same_checksum_at_every_tick_in_a_fresh_process() {
    let generate = |seed| {
        let mut rng = Rng::with_seed(seed);
        (PACKS.map(|_| pack(&mut rng)), inputs(&mut rng, TICKS))
    };
    if let Some(folder) = std::env::var_os(FOLDER) {
        for seed in seeds() {
            let (file, mut checksums) = (Path::new(&folder).join(format!("{seed}.play")), Vec::new());
            with_playback(builder(&generate(seed).0), &file, |playback| {
                playback.play(&mut playback.start(drop), |stage| checksums.push(stage.checksum()));
                assert_eq!(playback.compare(&mut playback.start(drop), None).problem, None, "seed {seed}");
            });
            std::fs::write(file.with_extension("sums"), format!("{checksums:?}")).unwrap();
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let record = |seed| {
        let (mains, played) = generate(seed);
        Game::start(builder(&mains).record(folder.path().join(format!("{seed}.play")))).play(&played)
    };
    let expected = Vec::from_iter(seeds().map(record));
    let name = "replays::a_recorded_play_has_the_same_checksum_at_every_tick_in_a_fresh_process";
    let mut itself = Command::new(std::env::current_exe().unwrap());
    let output = itself.args(["--exact", name]).env(FOLDER, folder.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    for (seed, expected) in seeds().zip(expected) {
        let replayed = std::fs::read_to_string(folder.path().join(format!("{seed}.sums"))).unwrap();
        assert_eq!(replayed, format!("{expected:?}"), "seed {seed}");
    }
}

#[test]
fn an_edit_is_found_at_the_first_tick_at_which_it_changes_a_stored_value() {
    const EDITS: [(&str, &str); 3] = [
        ("it + [count]", "it + [count + time::ticks() / 9]"),
        ("pay(random", "pay(count % 2 + random"),
        ("store::remove", "store::get"),
    ];
    let (folder, mut found) = (tempfile::tempdir().unwrap(), 0);
    for seed in seeds() {
        let (mut rng, file) = (Rng::with_seed(seed), folder.path().join(format!("{seed}.play")));
        let (mains, played) = (PACKS.map(|_| pack(&mut rng)), inputs(&mut rng, TICKS));
        let (mut edited, (old, new)) = (mains.clone(), rng.choice(EDITS).unwrap());
        let main = &mut edited[rng.usize(..PACKS.len())];
        *main = format!("// Every line moves.\n{}", main.replace(old, new));

        let (mut then, mut now) = (Game::start(builder(&mains).record(&file)), Game::start(builder(&edited)));
        let (mut tick, mut first) = (0, (then.saved() != now.saved()).then_some(0));
        for input in played.concat() {
            tick += usize::from(matches!(input, Input::Tick(_)));
            [&mut then, &mut now].into_iter().for_each(|game| game.take(input));
            first = first.or((then.saved() != now.saved()).then_some(tick));
        }
        let ends_differently = then.saved() != now.saved();
        drop(then);

        let comparison = compare(builder(&edited), &file);
        let said =
            comparison.problem.map(|it| it.message.split([' ', ',', '\n']).nth(5).unwrap().parse::<usize>().unwrap());
        assert_eq!((said, !comparison.differences.is_empty()), (first, ends_differently), "seed {seed}");
        found += usize::from(first.is_some());
    }
    assert!(found >= seeds().count() / 4, "only {found} edits have changed anything");
}

#[test]
fn a_rewind_gives_the_game_as_it_was_and_then_the_reload_that_came_since() {
    for seed in seeds().take(8) {
        let mut rng = Rng::with_seed(seed);
        let (mains, played) = (PACKS.map(|_| pack(&mut rng)), inputs(&mut rng, 80));
        let (id, edited) = (rng.choice(PACKS).unwrap(), pack(&mut rng));
        let (reloaded_at, back_to) = (rng.usize(1..70), rng.usize(..70));

        let (mut reference, first_part) = (Game::start(builder(&mains)), reloaded_at.min(back_to));
        reference.play(&played[..first_part]);
        reference.reload(id, &edited);
        let expected = reference.play(&played[first_part..]).split_off(back_to - first_part);

        let mut game = Game::start(builder(&mains));
        game.play(&played[..reloaded_at]);
        game.reload(id, &edited);
        game.play(&played[reloaded_at..]);
        let back = Back::ToTick(back_to as u64);
        let replayed = game.backstage(|stage| stage.replay(back, drop)).unwrap();
        assert_eq!((replayed.from.tick, replayed.tick, replayed.outside.is_none()), (back_to as u64, 80, true));
        assert_eq!(game.backstage(|stage| stage.checksum()), expected[expected.len() - 1], "seed {seed}");
        game.backstage(|stage| stage.rewind(back)).unwrap();
        assert_eq!(game.play(&played[back_to..]), expected, "seed {seed}");
    }
}

#[test]
fn any_tick_of_a_long_play_comes_back_across_many_reloads() {
    let main =
        |step: i64| format!("let n = 0; on(\"tick\", || {{ n += {step}; store::update(\"sum\", 0, |it| it + n); }});");
    let (mut game, mut sums) = (Game::start(builder(&[main(1)])), vec![0]);
    for tick in 1..=3_000 {
        game.ticks(1);
        sums.push(game.stored("sum"));
        if tick % 170 == 0 {
            game.reload("a", &main(tick));
        }
    }
    for tick in [2_999, 2_890, 2_889, 2_001, 1_024, 171, 169, 1] {
        assert_eq!(game.backstage(|stage| stage.rewind(Back::ToTick(tick))).unwrap().tick, tick);
        assert_eq!(game.stored("sum"), sums[tick as usize], "tick {tick}");
    }
}

#[test]
fn a_play_that_outgrows_its_memory_loses_its_beginning_and_says_so() {
    let mut game = Game::start(builder(&["on(\"a:load\", || store::update(\"loads\", 0, |n| n + 1));"]));
    let load = "x".repeat(40_000);
    for _ in 0..600 {
        game.kernel.packs().emit_named(&mut game.host, "a:load", &load).unwrap();
        game.ticks(1);
    }
    let refusal = game.backstage(|stage| stage.inputs_so_far("all")).unwrap_err();
    assert!(refusal.to_string().contains("the beginning of this play is not kept"), "{refusal}");
    let rewound = game.backstage(|stage| stage.rewind(Back::ToTick(0))).unwrap();
    assert!(rewound.is_at_the_start && (100..400).contains(&rewound.tick), "{rewound:?}");
    assert_eq!(game.stored("loads"), rewound.tick as i64);
}

#[test]
fn a_host_that_changes_its_state_by_itself_is_named_and_no_pack_is() {
    let (folder, mains) = (tempfile::tempdir().unwrap(), ["on(\"tick\", || store::set(\"seen\", gold()));"]);
    let file = folder.path().join("one.play");
    let play = |game: &mut Game| {
        game.ticks(7);
        game.host.gold = 50;
        game.ticks(5);
    };
    play(&mut Game::start(builder(&mains).record(&file)));
    let problem = compare(builder(&mains), &file).problem.unwrap();
    assert!(problem.message.contains("at tick 7, where the host's state was changed outside any input"), "{problem}");
    assert!(problem.message.contains("host/gold was 50, and is 0") && (problem.pack, problem.place) == (None, None));

    let mut game = Game::start(builder(&mains));
    play(&mut game);
    game.backstage(|stage| stage.rewind(Back::By(TICK * 2))).unwrap();
    assert_eq!((game.host.gold, game.stored("seen")), (50, 50));
    let replayed = game.backstage(|stage| stage.replay(Back::ToTick(3), drop)).unwrap();
    assert_eq!(replayed.outside.map(|it| it.tick), Some(7));
}

#[test]
fn what_the_clock_decided_is_replayed_as_it_happened() {
    let main = r#"let since = timestamp();
        on("tick", || store::set("waited", since.elapsed));
        on("tick", || loop { dawdle(); store::update("turns", 0, |n| n + 1); });"#;
    let (folder, mut budgets) = (tempfile::tempdir().unwrap(), Budgets::default());
    budgets.call_time = Duration::from_millis(10);
    let on_a_machine = |pause: u64| {
        let dawdle = move |_: &mut Host, packs: Packs<Host>| {
            std::thread::sleep(Duration::from_millis(if packs.is_replaying() { 0 } else { pause }));
        };
        builder(&[main]).budgets(budgets).function("dawdle", dawdle)
    };
    let file = folder.path().join("one.play");
    let mut game = Game::start(on_a_machine(5).record(&file));
    game.ticks(1);
    assert!(game.notices.try_iter().any(|notice| notice.to_string().contains("stopped after running for more than")));
    drop(game);
    assert_as_recorded(on_a_machine(0), &file);
}

#[test]
fn a_recording_holds_the_players_choices_and_all_that_came_before_the_world() {
    let main = r#"setting("step", #{ type: "int", fallback: 1, about: "" });
        let step = settings::get("step");
        let beats = 0;
        every(0.12, || { beats += step; if has_world() { store::set("beats", beats); } });"#;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("one.play");
    let (mut kernel, mut host) = (builder(&[main]).record(&file).build().unwrap(), Host::default());
    for step in [3, 40] {
        (0..4).for_each(|_| kernel.update(&mut host, TICK));
        kernel.restore_world(&mut host, SavedWorld::default()).unwrap();
        kernel.update(&mut host, TICK * 3);
        kernel.set_setting(&mut host, "a:step", step).unwrap();
        kernel.update(&mut host, TICK * 5);
        assert_eq!(kernel.packs().stored("a", "beats").unwrap(), Some(2 * step));
        kernel.close_world(&mut host).unwrap();
    }
    drop(kernel);
    assert_as_recorded(builder(&[main]), &file);
}

#[test]
fn whatever_is_done_to_a_file_it_is_refused_or_plays_as_recorded() {
    let (folder, mains) =
        (tempfile::tempdir().unwrap(), ["on(\"tick\", || { pay(1); store::set(\"x\", [gold()]); });"]);
    let file = folder.path().join("one.play");
    let mut game = Game::start(builder(&mains).record(&file));
    for _ in 0..3 {
        game.ticks(2);
        game.kernel.save(&mut game.host).unwrap();
    }
    // A crash runs no destructor.
    let (crashed, whole) = (std::fs::read(&file).unwrap(), (drop(game), std::fs::read(&file).unwrap()).1);
    let read = |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| Recording::read(&file, "the play")).unwrap();

    assert!(!read(&whole).unwrap().is_cut_short() && read(&crashed).unwrap().is_cut_short());
    assert_eq!(compare(builder(&mains), &file).ticks, 6);
    assert!(read(&[&crashed[..], &[0; 500]].concat()).unwrap().is_cut_short());
    for length in (0..whole.len()).step_by(7).filter(|length| read(&whole[..*length]).is_ok_and(|it| it.is_cut_short()))
    {
        let comparison = compare(builder(&mains), &file);
        assert_eq!((comparison.problem, comparison.ticks % 2), (None, 0), "cut at {length}");
    }
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        assert!(matches!(read(&damaged), Err(Error::Unreadable(_))), "byte {at}");
    }
    let newer = read(b"rekindle recording 2\n").unwrap_err().to_string();
    assert!(newer.starts_with("the play is too new: it has format 2"), "{newer}");
    std::fs::File::create(&file).unwrap().set_len((256 << 20) + 1).unwrap();
    assert!(Recording::read(&file, "the play").unwrap_err().to_string().contains("too large"));
}

#[test]
fn an_input_has_to_be_declared_once() {
    let twice = builder(&[""]).input("again", |_, _, Poke(_)| ()).build().unwrap_err();
    assert!(twice.to_string().contains("the input `again`, or its type, is declared twice"), "{twice}");
    let undeclared = builder(&[""]).build().unwrap().input(&mut Host::default(), 7_u8).unwrap_err();
    assert_eq!(undeclared.to_string(), "u8 is not declared as an input");
}

#[test]
fn a_snapshot_takes_the_hosts_saved_state_once() {
    let (sender, takes) = channel();
    let builder = Kernel::<i64>::in_memory()
        .saved_state(move |gold| (sender.send(()), *gold).1, |gold, saved| *gold = saved.unwrap_or(0));
    let mut kernel = builder.build().unwrap();
    assert_ne!(kernel.snapshot(&1).checksum(), kernel.snapshot(&2).checksum());
    assert_eq!(takes.try_iter().count(), 2);
}

#[test]
fn a_recording_in_memory_is_whole_each_time_that_it_is_asked_for() {
    let mut rig =
        crate::rig::with(r#"on("tick", || store::set("roll", random::float()));"#, |it| it.record_in_memory());
    rig.kernel.restore_world(&mut Vec::new(), SavedWorld::default()).unwrap();
    for ticks in [3, 6] {
        (0..3).for_each(|_| rig.kernel.update(&mut Vec::new(), Duration::from_millis(50)));
        let recording = Recording::of_bytes(rig.kernel.recording(&mut Vec::new()).unwrap(), "it").unwrap();
        let blueprint = rig.kernel.backstage(&mut Vec::new(), |stage| stage.blueprint());
        let playback = Playback::new(&recording, blueprint, &|| Box::new(Vec::<String>::new()), &|_| Vec::new());
        let comparison = playback.compare(&mut playback.start(drop), None);
        assert_eq!((recording.is_cut_short(), comparison.ticks, comparison.problem), (false, ticks, None));
    }
}
