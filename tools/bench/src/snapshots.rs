//! What it costs to hold a game, and to put it back.

use std::time::Duration;

use rekindle::{Builder, Kernel, SavedWorld, Snapshot};
use serde::{Deserialize, Serialize};

use crate::host::{files, stop_on_trouble, with_packs};
use crate::sampling::{medians, ratio, timed};
use crate::{Figure, Target};

const FRAME: Duration = Duration::from_millis(16);
const ROUNDS: usize = 201;
/// Keys that one handler adds, so that it stays within its budget.
const BATCH: usize = 2_000;
const PACKS: usize = 100;
const ENTITIES: usize = 2_000;
const TICKS: usize = 8;

/// A world of `batches` × 2,000 keys, with a twentieth as many tasks and as many timers.
fn filled(batches: usize) -> impl FnMut() -> Duration {
    let keys = batches * BATCH;
    let main = format!(
        r#"fn sleep() {{ task::wait(1000000); }}
        on("p0:fill", |from| for n in from..from + {BATCH} {{
            store::set(`crate/${{n}}`, #{{ n: n, item: "wood" }});
            if n % 20 == 0 {{ task::start(`task/${{n}}`, sleep); after(1000000, || record(n)); }}
        }});
        on("tick", || for i in 0..100 {{
            store::update(`crate/${{random::int(0, {keys} - 1)}}`, (), |it| {{ it.n += 1; it }});
        }});"#
    );
    let (mut kernel, mut sum) = (with_packs([main]).build().unwrap(), 0);
    kernel.restore_world(&mut sum, SavedWorld::default()).unwrap();
    for from in (0..keys).step_by(BATCH) {
        kernel.packs().emit_named(&mut sum, "p0:fill", from).unwrap();
    }
    assert_eq!(kernel.status().timers, keys / 20);
    let mut last = kernel.snapshot(&sum);
    move || {
        timed(|| {
            kernel.update(&mut sum, FRAME);
            let snapshot = kernel.snapshot(&sum);
            assert_ne!(snapshot.checksum(), last.checksum(), "the tick has changed the store");
            last = snapshot;
        })
    }
}

fn growth() -> Figure {
    let [large, small] = medians(ROUNDS, [&mut filled(100), &mut filled(1)]);
    ratio("snapshot_growth", Target::AtMost(1.5), ("200,000 keys", large), ("2,000", small))
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    position: f64,
    health: i64,
}

pub type Game = Vec<Entity>;

/// In each tick, each pack moves its 20 entities, and changes a variable and a key of its store.
pub fn crowded(declare: fn(Builder<Game>) -> Builder<Game>) -> (Kernel<Game>, Game) {
    let each = ENTITIES / PACKS;
    let main = |pack: usize| {
        format!(
            r#"let ticks = 0;
            on("tick", |ev| {{
                ticks += 1;
                for entity in {0}..{0} + {each} {{
                    let speed = if health(entity) < 30 {{ 0.5 }} else {{ 2.0 }};
                    move_to(entity, position(entity) + speed * ev.dt);
                }}
                store::set("roll", random::int(0, ticks));
            }});"#,
            pack * each
        )
    };
    let fresh = || (0..ENTITIES as i64).map(|n| Entity { position: 0.0, health: n % 100 }).collect();
    let builder = declare(Kernel::in_memory())
        .function("health", |game: &mut Game, entity: i64| game[entity as usize].health)
        .function("position", |game: &mut Game, entity: i64| game[entity as usize].position)
        .function("move_to", |game: &mut Game, entity: i64, to: f64| game[entity as usize].position = to)
        .saved_state(Game::clone, move |game, saved| *game = saved.unwrap_or_else(fresh))
        .on_notice(stop_on_trouble);
    let builder = (0..PACKS).fold(builder, |builder, pack| builder.pack(&format!("p{pack}"), files(pack, main(pack))));
    let (mut kernel, mut game) = (builder.build().unwrap(), Game::new());
    kernel.restore_world(&mut game, SavedWorld::default()).unwrap();
    (kernel, game)
}

/// As a rollback session does: it goes back 8 ticks and plays 8, and the next round begins one tick later.
fn rollback() -> Figure {
    let ((mut kernel, mut game), (mut plain, mut plain_game)) =
        (crowded(Builder::deterministic), crowded(Builder::deterministic));
    let mut snapshots = vec![kernel.snapshot(&game)];
    let mut with_rollback = || {
        timed(|| {
            kernel.restore(&mut game, &snapshots[0]).unwrap();
            let tick = |_| -> Snapshot {
                kernel.update(&mut game, FRAME);
                kernel.snapshot(&game)
            };
            snapshots = (0..TICKS).map(tick).collect();
        })
    };
    let mut without = || timed(|| (0..TICKS).for_each(|_| plain.update(&mut plain_game, FRAME)));
    let [rolled, straight] = medians(ROUNDS, [&mut with_rollback, &mut without]);

    let (mut reference, mut expected) = crowded(Builder::deterministic);
    (0..ROUNDS + TICKS).for_each(|_| reference.update(&mut expected, FRAME));
    assert!(game == expected && game[0].position > 0.0, "rollback has changed where the entities are");
    assert_eq!(snapshots[TICKS - 1].checksum(), reference.snapshot(&expected).checksum());
    ratio("rollback", Target::AtMost(1.5), ("restore, 8 ticks with snapshots", rolled), ("8 plain ticks", straight))
}

pub fn measure() -> Vec<Figure> {
    vec![growth(), rollback()]
}
