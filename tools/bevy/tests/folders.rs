//! Where a game's packs and worlds are, and the move of worlds out of `assets/saves`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::time::{Duration, SystemTime};

use bevy_ecs::prelude::World;
use rekindle::{Builder, Kernel};

const MAIN: &str = r#"action("write", "", |words| store::set("word", words[0]));
    on("world.ready", || announce(store::get("word", "nothing")));"#;

struct Game(tempfile::TempDir);

impl Game {
    fn new() -> Self {
        let game = Self(tempfile::tempdir().unwrap());
        game.write("assets/packs/a/pack.ron", r#"(id: "a", version: "1.0.0")"#);
        game.write("assets/packs/a/main.rhai", MAIN);
        game
    }

    fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(inside)
    }

    fn write(&self, inside: &str, text: &str) {
        fs::create_dir_all(self.path(inside).parent().unwrap()).unwrap();
        fs::write(self.path(inside), text).unwrap();
    }

    fn saving_in(&self, folder: &str) -> Builder<World> {
        Kernel::builder(self.path("assets")).saves_folder(self.path(folder))
    }

    /// Leaves a world that holds `word`, and was saved so many days ago.
    fn save(&self, folder: &str, name: &str, word: &str, days_ago: u64) {
        let (mut kernel, mut host) = (self.saving_in(folder).build().unwrap(), World::new());
        kernel.open_world(&mut host, name).unwrap();
        kernel.perform(&mut host, &format!("write {word}")).unwrap();
        kernel.close_world(&mut host).unwrap();
        let then = SystemTime::now() - Duration::from_secs(days_ago * 86_400);
        for file in self.path(folder).join(name).read_dir().unwrap() {
            File::options().write(true).open(file.unwrap().path()).unwrap().set_modified(then).unwrap();
        }
    }

    /// Starts the game, and opens each world that it lists: `name=word`.
    fn start(&self) -> String {
        let (problems, heard) = channel();
        let builder = rekindle_bevy::builder(self.path("assets")).on_notice(move |notice| {
            // On a busy machine, any call may be slow.
            if notice.level() <= log::Level::Warn && !notice.to_string().contains("a slow call") {
                problems.send(notice.to_string()).unwrap();
            }
        });
        let (mut kernel, mut host, mut words) = (builder.build().unwrap(), World::new(), BTreeMap::new());
        for world in kernel.worlds() {
            kernel.open_world(&mut host, &world.name).unwrap();
            words.insert(world.name, kernel.take_announcements().concat());
            kernel.close_world(&mut host).unwrap();
        }
        assert_eq!(Vec::from_iter(heard.try_iter()), [""; 0]);
        Vec::from_iter(words.iter().map(|(name, word)| format!("{name}={word}"))).join(", ")
    }
}

#[test]
fn assets_are_found_in_the_crate_that_cargo_runs() {
    // This kernel lacks the example's API, so the pack is found but does not load.
    let kernel = rekindle_bevy::builder("../siege").build().unwrap();
    assert_eq!(kernel.installed_packs()[0].id, "base");
}

#[test]
fn worlds_move_out_of_the_assets_once() {
    let game = Game::new();
    game.save("assets/saves", "one", "first", 1);
    game.save("assets/saves", "two", "second", 1);
    for _ in 0..2 {
        assert_eq!(game.start(), "one=first, two=second");
        assert!(game.path("saves/one/a.ron").is_file() && !game.path("assets/saves").exists());
    }
}

#[test]
fn what_is_no_world_stays_among_the_assets() {
    let game = Game::new();
    game.save("assets/saves", "one", "first", 1);
    game.write("assets/saves/icons/disk.png", "a picture");
    assert_eq!(game.start(), "one=first");
    assert!(game.path("assets/saves/icons/disk.png").is_file() && !game.path("assets/saves/one").exists());
}

#[test]
fn of_two_worlds_with_one_name_the_newer_keeps_it_and_neither_is_lost() {
    let game = Game::new();
    let long = "ö".repeat(50);
    for (name, inside, beside) in [("a", 1, 2), ("b", 2, 1), (&long, 1, 2)] {
        game.save("assets/saves", name, "inside", inside);
        game.save("saves", name, "beside", beside);
    }
    game.save("saves", "a (2)", "third", 3);
    let short = &long[..90];
    let expected =
        format!("a=inside, a (2)=third, a (3)=beside, b=beside, b (2)=inside, {short} (2)=beside, {long}=inside");
    assert_eq!(game.start(), expected);
    assert_eq!(game.start(), expected);
}

#[test]
fn a_move_that_was_cut_short_is_finished() {
    let game = Game::new();
    // One world had been moved, and another's namesake had made room.
    game.save("saves", "a", "moved", 1);
    game.save("saves", "b (2)", "beside", 2);
    game.save("assets/saves", "b", "inside", 1);
    assert_eq!(game.start(), "a=moved, b=inside, b (2)=beside");
}

#[cfg(unix)]
#[test]
fn a_world_that_cannot_be_renamed_is_copied_once_even_after_half_a_copy() {
    let game = Game::new();
    game.save("assets/elsewhere", "a", "linked", 1);
    fs::create_dir(game.path("assets/saves")).unwrap();
    std::os::unix::fs::symlink("../elsewhere/a", game.path("assets/saves/a")).unwrap();
    game.write("saves/.copying/a.ron", "(cut sh");
    assert_eq!(game.start(), "a=linked");
    game.save("saves", "a", "played", 0);
    assert_eq!(game.start(), "a=played");
    assert!(fs::read_to_string(game.path("assets/saves/a/a.ron")).unwrap().contains("linked"));
}

#[test]
fn nothing_moves_while_a_world_is_open_or_there_is_nowhere_to_go() {
    let game = Game::new();
    game.save("assets/saves", "a", "first", 1);
    game.save("assets/saves", "b", "second", 1);
    game.write("saves", "a file in the way");
    assert_eq!(game.start(), "a=first, b=second");
    fs::remove_file(game.path("saves")).unwrap();

    let (mut other, mut host) = (game.saving_in("assets/saves").build().unwrap(), World::new());
    other.open_world(&mut host, "b").unwrap();
    assert_eq!(rekindle_bevy::builder(game.path("assets")).build().unwrap().worlds().len(), 2);
    assert!(!game.path("saves/a").exists());
    other.close_world(&mut host).unwrap();
    assert_eq!(game.start(), "a=first, b=second");
    assert!(!game.path("assets/saves").exists());
}
