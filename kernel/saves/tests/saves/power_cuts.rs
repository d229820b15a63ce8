//! Worlds on a disk that fails at every single step.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use rekindle_saves::{
    Booking, Commit, Earlier, Goal, HostState, PackSave, Record, Slot, Storage, Task, World, write_pack,
};
use rekindle_sorted::SortedMap;

use crate::rig::{self, JOURNAL, Word, change, write};
use crate::simulated_disk::SimulatedDisk;

const PACKS: [&str; 3] = ["bank", "inn", "shop"];
/// How many ways each power cut is tried.
const POWER_CUTS: usize = 4;
const ROUNDS: u64 = 7;
/// The world is closed and opened again after this round.
const RESTART: u64 = 3;
/// In this round `bank` is migrated.
const MIGRATION: u64 = 5;

/// All of a world.
#[derive(Clone, Debug, Default, PartialEq)]
struct Whole {
    record: Record,
    packs: SortedMap<Arc<str>, PackSave<Word>>,
}

/// Every pack is loaded, and nothing is worth telling.
#[track_caller]
fn open(disk: &SimulatedDisk) -> (World<Word>, Whole) {
    let (mut world, mut notes) = (rig::open(disk), Vec::new());
    let load = |pack: Arc<str>| Some((pack.clone(), world.load(&pack, &mut notes).unwrap()?));
    let packs = PACKS.into_iter().map(Arc::from).filter_map(load).collect();
    assert_eq!(notes, []);
    let record = world.record();
    (world, Whole { record, packs })
}

/// Changes every part of a world, in a way that depends on the round.
fn play(whole: &mut Whole, round: u64) -> Commit<Word> {
    let (mut changes, mut earlier) = (SortedMap::new(), SortedMap::new());
    if round == MIGRATION {
        earlier.insert("bank.ron.v1".into(), Earlier::Pack(whole.packs["bank"].clone()));
    }
    for pack in if round.is_multiple_of(2) { ["bank", "shop"] } else { ["bank", "inn"] } {
        let mut change = change(
            if pack == "bank" && round >= MIGRATION { 2 } else { 1 },
            [
                ("gold".into(), Some(round.to_string())),
                (format!("since {round}"), Some("a\nb".into())),
                (format!("since {}", round.saturating_sub(2)), None),
            ],
        );
        let slot = |round| Slot { at: Duration::from_secs(round), turn: 0 };
        let visit = Booking { key: Some("visit".into()), event: "a:due".into(), payload: Word(round.to_string()) };
        change.scheduled = (0..round).map(|old| (slot(old), None)).chain([(slot(round), Some(visit))]).collect();
        let task = Task {
            function: "walk".into(),
            turn: round,
            until: None,
            event: None,
            any_of: Vec::new(),
            calls: Vec::new(),
        };
        change.tasks = [(format!("walk {round}").into(), Some(task)), ("walk 1".into(), None)].into();
        change.header.task_turns = round;
        whole.packs.entry(pack.into()).or_default().apply(change.clone());
        changes.insert(pack.into(), change);
    }
    let host = || HostState::of(round / 2, 1);
    whole.record.ticks = round;
    whole.record.random.insert("shop".into(), round);
    whole.record.host = host().into_text(None).ok();
    let entities = || HostState::of([round / 3], 1);
    whole.record.entities = entities().into_text(None).ok();
    Commit { record: whole.record.clone(), host: Some(host()), entities: Some(entities()), changes, earlier }
}

/// The world after each number of rounds, from one that never sees a disk.
fn commits() -> Vec<Whole> {
    let mut commits = vec![Whole::default()];
    for round in 1..=ROUNDS {
        let mut whole = commits[commits.len() - 1].clone();
        play(&mut whole, round);
        commits.push(whole);
    }
    commits
}

/// Plays and saves every round. `saved` is told of each round whose save has succeeded.
fn session(disk: &SimulatedDisk, mut saved: impl FnMut(u64)) {
    let (mut world, mut whole) = open(disk);
    for round in 1..=ROUNDS {
        if write(&mut world, Some(play(&mut whole, round)), Goal::Commit) {
            saved(round);
        }
        if round == RESTART && write(&mut world, None, Goal::Checkpoint) {
            drop(world);
            (world, whole) = open(disk);
        }
    }
    write(&mut world, None, Goal::Checkpoint);
}

fn steps_of_a_session() -> usize {
    let disk = SimulatedDisk::default();
    session(&disk, drop);
    disk.steps()
}

/// Opens the world, and holds it against the commits from round `saved` on. Returns its round.
#[track_caller]
fn assert_is_a_commit(disk: &SimulatedDisk, commits: &[Whole], saved: u64, context: &str) -> u64 {
    let (_, whole) = open(disk);
    let round = whole.record.ticks;
    assert!(round >= saved, "{context}: round {saved} was saved, and the world is at {round}");
    assert_eq!(whole, commits[round as usize], "{context}");
    if round >= MIGRATION {
        let earlier = disk.read("bank.ron.v1").unwrap().map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(earlier, write_pack(&commits[MIGRATION as usize - 1].packs["bank"]).ok(), "{context}");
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
