//! A recording is read, and played, compared and restarted on a twin.
//!
//! An input that does not start as a file does is taken for the entries alone, and is given a sound frame.

use std::any::Any;
use std::cell::RefCell;
use std::path::Path;

use rekindle::extension::{Playback, Recording};
use rekindle::{Builder, Kernel, SavedWorld};
use tempfile::TempDir;

use crate::game::{Game, Host, Paid, manifest, scratch_folder};

const FIRST_LINE: &[u8] = b"rekindle recording 1\n";
const FRAME_HEAD: usize = 12;
const PACK: &str = r#"
    fn tale() { loop { task::wait_for("a:e", 1); store::set("roll", random::float()); } }
    setting("pace", #{ type: "int", fallback: 1 });
    action("buy", "Buys", |words| pay(1));
    let seen = [];
    on("pack.init", || task::start("tale", tale));
    on("paid", |ev| store::update("paid", 0, |sum| sum + ev.amount));
    on("a:e", |ev| { seen.push(ev); store::set("seen", seen); schedule(1, "a:due"); });
    on("a:due", || throw "late");
    on("a:spin", || loop {});
    every(1, || store::set("at", [time::ticks(), settings::get("pace")]));
"#;

thread_local!(static GAME: RefCell<(Game, TempDir)> = (Game::new(builder()), scratch_folder()).into());

fn builder() -> Builder<Host> {
    Kernel::in_memory().pack("a", [("pack.ron", &*manifest("a")), ("main.rhai", PACK)])
}

fn framed(entries: &[u8]) -> Vec<u8> {
    let length = (entries.len() as u32).to_le_bytes();
    let [of_length, of_entries] = [&length, entries].map(|bytes| crc32fast::hash(bytes).to_le_bytes());
    [FIRST_LINE, &length, &of_length, &of_entries, entries].concat()
}

fn unframed(file: &[u8]) -> Vec<u8> {
    let (mut rest, mut entries) = (&file[FIRST_LINE.len()..], Vec::new());
    while let Some(length) = rest.first_chunk() {
        let (frame, after) = rest[FRAME_HEAD..].split_at(u32::from_le_bytes(*length) as usize);
        entries.extend(frame);
        rest = after;
    }
    entries
}

pub fn run(input: &[u8]) {
    GAME.with_borrow_mut(|(game, folder)| {
        let path = folder.path().join("one.play");
        std::fs::write(&path, if input.starts_with(b"rekindle") { input.to_vec() } else { framed(input) }).unwrap();
        let Ok(recording) = Recording::read(&path, "one.play") else { return };
        let blueprint = game.kernel.backstage(&mut game.host, |stage| stage.blueprint());
        let fresh = || Box::new(Host::default()) as Box<dyn Any>;
        let playback = Playback::new(&recording, blueprint, &fresh, &|_| Vec::new());
        let mut player = playback.start(|notice| drop(notice.to_string()));
        playback.changes(&mut player);
        let comparison = playback.compare(&mut player, None);
        if comparison.problem.is_none() && comparison.ticks < 8 {
            drop(playback.with_restarts(None));
        }
    });
}

/// Each further step adds inputs of another kind.
fn record(path: &Path, steps: usize) {
    let mut game = Game::new(builder().record(path));
    assert!(game.open(SavedWorld::default()) && game.has_a_running_pack(), "{:?}", game.problems());
    let all: [fn(&mut Game); 8] = [
        |game| game.kernel.input(&mut game.host, Paid { amount: 3 }).unwrap(),
        |game| game.kernel.packs().emit_named(&mut game.host, "a:e", ("x", [1.5])).unwrap(),
        |game| game.kernel.perform(&mut game.host, "buy 2 nuts").unwrap(),
        |game| game.kernel.set_setting(&mut game.host, "a:pace", 2).unwrap(),
        |game| game.kernel.set_language(&mut game.host, "de").unwrap(),
        |game| game.kernel.backstage(&mut game.host, |stage| stage.set_value("gold", 5_i64.into())).unwrap(),
        |game| drop(game.kernel.packs().emit_named(&mut game.host, "a:spin", ())),
        Game::save_and_reopen,
    ];
    game.kernel.reseed(7);
    for step in &all[..steps] {
        step(&mut game);
        game.play(1);
    }
    game.close();
}

pub fn seeds() -> Vec<Vec<u8>> {
    let folder = scratch_folder();
    let both_forms = |steps| {
        let path = folder.path().join(format!("{steps}.play"));
        record(&path, steps);
        let file = std::fs::read(path).unwrap();
        [unframed(&file), file]
    };
    (0..=8).flat_map(both_forms).collect()
}
