//! A world's folder is listed, opened, played and closed. If it has opened once, it has to open again.

use std::cell::RefCell;

use rekindle::Kernel;
use tempfile::TempDir;

use crate::game::{Game, manifest, scratch_folder};
use crate::{fixtures, sections};

const FILES: [&str; 6] = ["_world.ron", "_world.ron.bak", "_journal", "a.ron", "a.ron.bak", "b.ron"];
const PACK: &str = r#"
    fn tale(n) { for i in 0..n { task::wait_for_any(["paid", "a:due"], 1); } }
    migrate(2, |old| old);
    on("a:due", |ev| store::set("last", [ev]));
    on("world.ready", || {
        for key in store::keys() { store::set(key, store::get(key)); }
        schedule(1, "a:due", #{ at: vec2(1, 2), who: entity(3), roll: random::int(0, 9) });
        task::start("tale", tale, [3]);
    });
    on("tick", || store::set("ticks", time::ticks()));
"#;

thread_local!(static GAME: RefCell<(Game, TempDir)> = start().into());

fn start() -> (Game, TempDir) {
    let project = scratch_folder();
    let game =
        Game::new(Kernel::builder(project.path()).pack("a", [("pack.ron", &*manifest("a")), ("main.rhai", PACK)]));
    assert_eq!(game.problems(), [""; 0]);
    (game, project)
}

/// No mutation would hit on the right ones. A line that starts with anything else stays as it is.
fn with_checksums(journal: &str) -> String {
    let line = |line: &str| match line.trim_end_matches('\n') {
        text if text.starts_with('(') => format!("{:08x} {text}\n", crc32fast::hash(text.as_bytes())),
        _ => line.to_owned(),
    };
    journal.split_inclusive('\n').map(line).collect()
}

pub fn run(input: &[u8]) {
    GAME.with_borrow_mut(|(game, project)| {
        let folder = project.path().join("saves/w");
        std::fs::create_dir_all(&folder).unwrap();
        match str::from_utf8(input) {
            Ok(input) => {
                for (name, text) in sections::split(input, "a.ron").into_iter().filter(|(name, _)| FILES.contains(name))
                {
                    let text = if name == "_journal" { with_checksums(text) } else { text.to_owned() };
                    std::fs::write(folder.join(name), text).unwrap();
                }
            }
            Err(_) => std::fs::write(folder.join(FILES[input.len() % FILES.len()]), input).unwrap(),
        }
        game.kernel.worlds();
        if game.kernel.open_world(&mut game.host, "w").is_ok() {
            game.play(2);
            game.kernel.close_world(&mut game.host).expect("the world cannot be saved");
            game.problems();
            game.kernel.open_world(&mut game.host, "w").expect("the world does not open again");
            game.assert_nothing_was_damaged();
            drop(game.kernel.export_world(&mut game.host));
        }
        game.close();
        std::fs::remove_dir_all(folder).unwrap();
    });
}

pub fn seeds() -> Vec<Vec<u8>> {
    let without_checksums = |(name, text): (String, String)| {
        let text = if name == "_journal" { text.split_inclusive('\n').map(|line| &line[9..]).collect() } else { text };
        (name, text)
    };
    let mut worlds =
        Vec::from(["format-1", "format-2", "tasks"].map(|it| fixtures::files(&format!("kernel/tests/fixtures/{it}"))));
    // And one of today's, with all of its play still in the journal.
    let (mut game, project) = start();
    game.kernel.open_world(&mut game.host, "w").unwrap();
    for _ in 0..3 {
        game.play(1);
        game.kernel.save(&mut game.host).unwrap();
    }
    let folder = project.path().join("saves/w").display().to_string();
    worlds.push(fixtures::files(&folder));
    game.close();
    worlds.push(fixtures::files(&folder));
    let worlds = worlds.into_iter().map(|files| sections::join(files.into_iter().map(without_checksums)));
    worlds.chain(fixtures::examples("ron").into_iter().map(String::into_bytes)).collect()
}
