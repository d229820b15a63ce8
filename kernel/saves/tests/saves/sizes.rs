//! The journal stays in proportion to the world.

use rekindle_saves::{Goal, Storage, World};

use crate::rig::{JOURNAL, Word, bank, open, setting, write};
use crate::simulated_disk::SimulatedDisk;

const MEGABYTE: usize = 1 << 20;
const ONE_SAVE: usize = MEGABYTE / 8;

/// A world whose files have about `size` bytes.
fn world_of(disk: &SimulatedDisk, size: usize) -> World<Word> {
    let mut world = open(disk);
    assert!(write(&mut world, setting(0, "ballast", &"x".repeat(size)), Goal::Checkpoint));
    world
}

/// Changes one key until the journal shrinks. Returns in how many saves.
fn saves_until_it_shrinks(world: &mut World<Word>, disk: &SimulatedDisk) -> usize {
    let length = || disk.length(JOURNAL).unwrap().unwrap_or(0) as usize;
    let shrinks = |_: &usize| {
        let before = length();
        assert!(write(world, setting(1, "k", &"y".repeat(ONE_SAVE)), Goal::Commit));
        assert!(length() < before + ONE_SAVE + 500, "a save has cost more than what changed");
        length() <= before
    };
    (1..40).find(shrinks).unwrap()
}

#[test]
fn a_checkpoint_comes_when_the_journal_is_longer_than_a_megabyte_and_than_the_files() {
    for (size, saves) in [(0, 8), (MEGABYTE + ONE_SAVE * 3 / 2, 10)] {
        let disk = SimulatedDisk::default();
        assert_eq!(saves_until_it_shrinks(&mut world_of(&disk, size), &disk), saves);
        assert_eq!(disk.length(JOURNAL).unwrap(), None);
    }
}

#[test]
fn while_checkpoints_fail_the_journal_is_compacted_at_twice_that_length() {
    for (size, saves) in [(0, 16), (MEGABYTE + ONE_SAVE * 3 / 4, 18)] {
        let disk = SimulatedDisk::default();
        let mut world = world_of(&disk, size);
        disk.refuse(Some("_world.ron.tmp"));
        assert_eq!(saves_until_it_shrinks(&mut world, &disk), saves);
        assert!(bank(&mut open(&disk.after_a_kill()), &mut Vec::new()) == bank(&mut world, &mut Vec::new()));
    }
}
