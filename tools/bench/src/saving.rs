//! What a world on disk costs the host's thread, and what a save writes.

use std::path::Path;
use std::time::Duration;

use rekindle::{Kernel, SavedWorld, Versions};
use serde::{Deserialize, Serialize};

use crate::host::files;
use crate::sampling::{medians, ratio, timed};
use crate::{Figure, Target};

const ENTITIES: usize = 2_000;
const FRAME: Duration = Duration::from_millis(16);
/// Each round has a few autosaves in it.
const FRAMES: usize = 40;
const AUTOSAVE: Duration = Duration::from_millis(200);
/// Keys that one handler adds, so that it stays within its budget.
const BATCH: usize = 10_000;

#[derive(Clone, Serialize, Deserialize)]
struct Entity {
    kind: u32,
    position: (f32, f32),
    health: i64,
}

type Game = Vec<Entity>;

/// Each tick moves every entity, and calls a handler that changes `changes` keys of the store.
fn start(root: &Path, world: Option<&str>, keys: usize, changes: usize) -> (Kernel<Game>, Game) {
    let main = format!(
        r#"on("p0:fill", |from| for n in from..from + {BATCH} {{ store::set(`crate/${{n}}`, #{{ n: n, item: "wood" }}); }});
        on("tick", || for i in 0..{changes} {{
            store::update(`crate/${{random::int(0, {keys} - 1)}}`, (), |it| {{ it.n += 1; it }});
        }});"#
    );
    let builder = Kernel::<Game>::in_memory()
        .pack("p0", files(0, main))
        .saves_folder(root)
        .autosave(Some(AUTOSAVE))
        .on_notice(|notice| assert!(!matches!(&notice, rekindle::Notice::Problem(it) if it.is_error()), "{notice}"))
        .on_tick(|game, _, dt| game.iter_mut().for_each(|entity| entity.position.0 += dt.as_secs_f32()))
        .versioned_state(Versions::new(), Game::clone, |game, saved| {
            *game = saved.unwrap_or_else(|| vec![Entity { kind: 1, position: (0.0, 0.0), health: 100 }; ENTITIES]);
        });
    let (mut kernel, mut game) = (builder.build().unwrap(), Game::new());
    match world {
        Some(name) => kernel.open_world(&mut game, name).unwrap(),
        None => kernel.restore_world(&mut game, SavedWorld::default()).unwrap(),
    }
    for from in (0..keys).step_by(BATCH) {
        kernel.packs().emit_named(&mut game, "p0:fill", from).unwrap();
    }
    if let Some(name) = world {
        // Opening it again leaves the files up to date, and no journal.
        kernel.open_world(&mut game, name).unwrap();
    }
    (kernel, game)
}

fn longest_update((kernel, game): &mut (Kernel<Game>, Game)) -> Duration {
    let frame = |_| {
        std::thread::sleep(FRAME);
        timed(|| kernel.update(game, FRAME))
    };
    (0..FRAMES).map(frame).max().unwrap()
}

fn stall(root: &Path) -> Figure {
    let (mut on_disk, mut in_memory) = (start(root, Some("stall"), 200_000, 100), start(root, None, 200_000, 100));
    let [disk, memory] = medians(9, [&mut || longest_update(&mut on_disk), &mut || longest_update(&mut in_memory)]);
    let saved = on_disk.0.worlds().into_iter().find(|world| world.name == "stall").unwrap();
    assert!(saved.ticks as usize > FRAMES, "no autosave has reached the disk");
    on_disk.0.close_world(&mut on_disk.1).unwrap();
    ratio("save_stall", Target::AtMost(2.0), ("on disk", disk), ("in memory", memory))
}

/// Checkpoints count too: each writes the store's file and its copy.
fn cost(root: &Path) -> Figure {
    let (mut kernel, mut game) = start(root, Some("cost"), 50_000, 1);
    game.clear();
    let length = |file: &str| std::fs::metadata(root.join("cost").join(file)).map_or(0, |file| file.len());
    let (mut saves, mut journal) = (0, 0);
    while length("_journal") >= journal {
        journal = length("_journal");
        kernel.update(&mut game, FRAME);
        kernel.save(&mut game).unwrap();
        saves += 1;
    }
    let store = length("p0.ron");
    let written = (journal + 2 * (store + length("_world.ron"))) / saves;
    kernel.close_world(&mut game).unwrap();
    let basis = format!("{written} bytes a save, over {saves} saves and their checkpoint / a store of {store}");
    Figure {
        key: "save_cost_percent",
        value: 100.0 * written as f64 / store as f64,
        target: Target::AtMost(1.0),
        basis,
    }
}

pub fn measure() -> Vec<Figure> {
    let root = tempfile::tempdir().unwrap();
    vec![stall(root.path()), cost(root.path())]
}
