//! Worlds on a disk that fails at every single step.

use std::time::Duration;

use fastrand::Rng;

use super::disk::Disk;
use super::folder::Folder;
use super::journal::JOURNAL;
use super::simulated_disk::SimulatedDisk;
use super::{Booking, HostSnapshot, SavedWorld, Scheduled, Store, Value, World};
use crate::pack::PackId;

/// How many ways each power cut is tried.
const POWER_CUTS: usize = 4;
const ROUNDS: u64 = 7;
/// The world is closed and opened again after this round.
const RESTART: u64 = 3;
/// In this round `bank` is migrated.
const MIGRATION: u64 = 5;

fn open(disk: &SimulatedDisk) -> World {
    let folder = Folder { disk: Box::new(disk.clone()), shown: "w".into(), read_only: false };
    World::in_folder("w", folder).unwrap()
}

fn value(text: impl ToString) -> Value {
    ron::from_str(&text.to_string()).unwrap()
}

fn change(world: &World, pack: &str, change: impl FnOnce(&mut Store)) {
    let pack = PackId::from(pack);
    world.load(&pack).unwrap();
    world.with(&pack, |store| {
        store.state_version = store.state_version.max(1);
        change(store);
    });
}

/// Changes every part of a world, in a way that depends on the round.
fn play(world: &World, round: u64) {
    if round == MIGRATION {
        let bank = PackId::from("bank");
        world.keep_earlier(&bank, world.load(&bank).unwrap());
        change(world, "bank", |store| {
            *store = store.with_data(&Default::default(), usize::MAX, &Default::default()).unwrap();
            store.state_version = 2;
        });
    }
    for pack in if round.is_multiple_of(2) { ["bank", "shop"] } else { ["bank", "inn"] } {
        change(world, pack, |store| {
            store.insert("gold".into(), value(round));
            store.insert(format!("since {round}"), value("['\\n', \"x\"]"));
            store.take(&format!("since {}", round.saturating_sub(2)));
            for key in [None, Some("visit".to_owned())] {
                let scheduled = Scheduled { event: "a:due".into(), payload: value(round) };
                assert!(store.book(Duration::from_secs(3 + round / 2), Booking { key, scheduled }, 100, usize::MAX));
            }
        });
    }
    for due in world.tick(Duration::from_secs(1), |pack| pack == "bank") {
        change(world, &due.pack, |store| drop(store.unbook(due.slot)));
    }
    world.roll(&"shop".into(), |dice| dice.u8(..));
}

fn host(round: u64) -> Option<HostSnapshot> {
    Some(HostSnapshot::of(round / 2, 1))
}

/// The world after each number of rounds, from one that never sees a disk.
fn commits() -> Vec<SavedWorld> {
    let world = World::in_memory(SavedWorld::default()).unwrap();
    let mut commits = vec![world.export(None).unwrap()];
    for round in 1..=ROUNDS {
        play(&world, round);
        commits.push(world.export(host(round)).unwrap());
    }
    commits
}

/// Plays and saves every round. `saved` is told of each round whose save has succeeded.
fn session(disk: &SimulatedDisk, mut saved: impl FnMut(u64)) {
    let mut world = open(disk);
    for round in 1..=ROUNDS {
        play(&world, round);
        if world.save(host(round)).is_ok() {
            saved(round);
        }
        if round == RESTART && world.close(None).is_ok() {
            world = open(disk);
        }
    }
}

fn steps_of_a_session() -> usize {
    let disk = SimulatedDisk::default();
    session(&disk, drop);
    disk.steps()
}

/// Opens the world, and holds it against the commits from round `saved` on. Returns its round.
#[track_caller]
fn assert_is_a_commit(disk: &SimulatedDisk, commits: &[SavedWorld], saved: u64, context: &str) -> u64 {
    let world = open(disk);
    for pack in ["bank", "shop", "inn"] {
        world.load(&pack.into()).unwrap();
    }
    let round = world.ticks();
    assert!(round >= saved, "{context}: round {saved} was saved, and the world is at {round}");
    assert_eq!(world.export(None).unwrap(), commits[round as usize], "{context}");
    assert_eq!(world.take_notes(), [], "{context}");
    if round >= MIGRATION {
        let earlier = disk.read("bank.ron.v1").unwrap().map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(earlier.as_ref(), commits[MIGRATION as usize - 1].0.get("bank"), "{context}");
    }
    round
}

#[test]
fn a_kill_or_a_power_cut_at_any_step_leaves_a_commit() {
    let (commits, mut dice) = (commits(), Rng::with_seed(1));
    let mut rounds_met = std::collections::BTreeSet::new();
    for step in 0..=steps_of_a_session() {
        let (disk, mut saved) = (SimulatedDisk::default(), 0);
        disk.fail(step..usize::MAX);
        session(&disk, |round| saved = round);
        rounds_met.insert(assert_is_a_commit(&disk.after_a_kill(), &commits, saved, &format!("kill at {step}")));
        for _ in 0..POWER_CUTS {
            assert_is_a_commit(&disk.after_a_power_cut(&mut dice), &commits, saved, &format!("power cut at {step}"));
        }
    }
    assert_eq!(rounds_met.len(), commits.len());
}

#[test]
fn a_power_cut_at_any_step_of_a_recovery_leaves_a_commit() {
    let (commits, mut dice) = (commits(), Rng::with_seed(2));
    // Neighbouring steps leave much the same to recover. A commit has more steps than this stride.
    for step in (0..steps_of_a_session()).step_by(3) {
        let (killed, mut saved) = (SimulatedDisk::default(), 0);
        killed.fail(step..usize::MAX);
        session(&killed, |round| saved = round);
        let undisturbed = killed.after_a_kill();
        drop(open(&undisturbed));
        assert_eq!(undisturbed.length(JOURNAL).unwrap(), None);
        for recovery_step in 0..undisturbed.steps() {
            let disk = killed.after_a_kill();
            disk.fail(recovery_step..usize::MAX);
            drop(open(&disk));
            let context = format!("kill at {step}, and a power cut at {recovery_step} of the recovery");
            assert_is_a_commit(&disk.after_a_power_cut(&mut dice), &commits, saved, &context);
        }
    }
}

#[test]
fn a_disk_that_is_full_for_a_while_at_any_step_loses_nothing() {
    let (commits, mut dice) = (commits(), Rng::with_seed(3));
    for step in 0..steps_of_a_session() {
        for length in [1, 3] {
            let (disk, context) = (SimulatedDisk::default(), format!("{length} failures from {step}"));
            disk.fail(step..step + length);
            let mut saved = 0;
            session(&disk, |round| {
                saved = round;
                assert_is_a_commit(&disk.after_a_power_cut(&mut dice), &commits, round, &context);
            });
            assert!(saved >= ROUNDS - length as u64, "{context}: saving never worked again");
            assert_is_a_commit(&disk.after_a_power_cut(&mut dice), &commits, saved, &context);
        }
    }
}

#[test]
fn a_closed_world_has_no_journal_that_a_power_cut_could_bring_back() {
    let (disk, mut dice) = (SimulatedDisk::default(), Rng::with_seed(4));
    session(&disk, drop);
    for _ in 0..POWER_CUTS {
        assert_eq!(disk.after_a_power_cut(&mut dice).length(JOURNAL).unwrap(), None);
    }
}

#[test]
fn a_save_costs_what_changed_and_the_journal_stays_in_proportion() {
    let disk = SimulatedDisk::default();
    let world = open(&disk);
    change(&world, "big", |store| (0..50_000).for_each(|key| store.insert(format!("key/{key}"), value(key))));
    world.close(None).unwrap();
    let size = disk.length("big.ron").unwrap().unwrap() as usize;

    let (world, before) = (open(&disk), disk.bytes_written());
    let (mut saves, mut journal) = (0, 0);
    // Up to the first checkpoint, which counts too. A long value gets there sooner.
    loop {
        saves += 1;
        change(&world, "big", |store| store.insert("key/7".into(), value(format!("\"{saves:2000}\""))));
        world.save(None).unwrap();
        let length = disk.length(JOURNAL).unwrap().unwrap_or(0) as usize;
        assert!(length < 2 * size, "{length} bytes of journal for {size} of store");
        if length < std::mem::replace(&mut journal, length) {
            break;
        }
    }
    let average = (disk.bytes_written() - before) / saves;
    assert!(average * 100 < size, "{average} bytes a save, for a store of {size}");
}
