//! Files that have been damaged, deleted or replaced while the world was closed.

use rekindle_saves::{Goal, NotOpened, Problem, Storage};

use crate::rig::{JOURNAL, assert_holds, bank, open, put, setting, text, try_open, write};
use crate::simulated_disk::SimulatedDisk;

/// `bank` has `a=1` in its file, and each of `later` in a line of the journal.
fn saved(later: &[&str]) -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    let mut world = open(&disk);
    write(&mut world, setting(1, "a", "1"), Goal::Checkpoint);
    for key in later {
        write(&mut world, setting(2, key, "2"), Goal::Commit);
    }
    disk
}

/// The store of `bank`, and the one note about it. A look beforehand finds the same, and changes nothing.
#[track_caller]
fn opened(disk: &SimulatedDisk) -> (String, Problem) {
    let open = |read_only| {
        let (mut world, mut notes) = try_open(disk, read_only).unwrap();
        let store = bank(&mut world, &mut notes);
        assert!(notes.len() == 1, "{notes:?}");
        (store, notes.remove(0))
    };
    let (steps, (looked, _)) = (disk.steps(), open(true));
    assert_eq!(disk.steps(), steps);
    let (store, note) = open(false);
    assert_eq!(store, looked);
    (store, note)
}

#[track_caller]
fn refusal(disk: &SimulatedDisk) -> Problem {
    let steps = disk.steps();
    let Err(NotOpened::Unreadable(problem)) = try_open(disk, false) else { panic!("it opened") };
    assert_eq!(disk.steps(), steps);
    problem
}

fn line(text: &str) -> String {
    format!("{:08x} {text}\n", crc32fast::hash(text.as_bytes()))
}

#[test]
fn a_damaged_file_is_kept_and_its_spare_copy_stands_in() {
    let disk = saved(&[]);
    for aside in ["bank.ron.damaged-1", "bank.ron.damaged-2"] {
        put(&disk, "bank.ron", "(\nnonsense");
        let (store, note) = opened(&disk);
        assert_holds(&note.message, &["w/bank.ron is damaged", &format!("moved aside to w/{aside}")]);
        let place = note.place.unwrap();
        assert_eq!((store.as_str(), note.is_warning, place.line, place.text.as_str()), ("a=1", true, 2, ""));
        assert_eq!((text(&disk, aside), text(&disk, "bank.ron")), ("(\nnonsense".into(), text(&disk, "bank.ron.bak")));
    }
}

#[test]
fn without_a_sound_copy_a_store_starts_afresh_and_a_world_stays_closed() {
    let disk = saved(&[]);
    put(&disk, "bank.ron", "one");
    put(&disk, "bank.ron.bak", "other");
    let (store, note) = opened(&disk);
    assert_eq!((store.as_str(), note.is_warning), ("", false));
    assert_eq!(["bank.ron.damaged-1", "bank.ron.damaged-2"].map(|file| text(&disk, file)), ["one", "other"]);

    put(&disk, "_world.ron", "one");
    assert_eq!(try_open(&disk, false).unwrap().0.record().ticks, 1);
    put(&disk, "_world.ron", "one");
    put(&disk, "_world.ron.bak", "other");
    let problem = refusal(&disk);
    assert_holds(&problem.message, &["has no sound copy"]);
    assert_eq!(problem.place.unwrap().file, "w/_world.ron");
}

#[test]
fn the_copy_of_a_deleted_file_is_kept_but_not_used() {
    let disk = saved(&[]);
    let before = text(&disk, "bank.ron");
    disk.remove("bank.ron").unwrap();
    let (store, note) = opened(&disk);
    assert_holds(&note.message, &["w/bank.ron is missing", "copy w/bank.ron.kept-1 to bank.ron"]);
    assert_eq!((store.as_str(), text(&disk, "bank.ron.kept-1")), ("", before));
}

#[test]
fn a_journal_is_used_up_to_its_damage_and_kept() {
    let disk = saved(&["b", "c", "d"]);
    let damaged = text(&disk, JOURNAL).replace("\"c\"", "\"x\"").replace('\n', "\r\n");
    put(&disk, JOURNAL, &damaged);
    let (store, note) = opened(&disk);
    assert_holds(&note.message, &["line 2 is damaged", "kept as w/_journal.kept-1"]);
    assert_eq!((store.as_str(), text(&disk, "_journal.kept-1")), ("a=1 b=2", damaged));

    let disk = saved(&["b"]);
    put(&disk, JOURNAL, &(text(&disk, JOURNAL) + &line("")));
    assert_eq!(bank(&mut open(&disk), &mut Vec::new()), "a=1 b=2");
}

#[test]
fn a_journal_is_not_applied_to_a_file_of_another_version() {
    let disk = saved(&["b"]);
    put(&disk, "bank.ron", &text(&disk, "bank.ron").replace("state_version: 1", "state_version: 2"));
    let (store, note) = opened(&disk);
    assert_holds(&note.message, &["its changes to `bank` are left out"]);
    assert_eq!(store, "a=1");
}

#[test]
fn a_line_that_is_whole_but_not_understood_keeps_the_world_closed() {
    let with = |old: &str, new: &str| {
        let disk = saved(&["b"]);
        let first = text(&disk, JOURNAL);
        put(&disk, JOURNAL, &(first.clone() + &line(&first[9..].trim_end().replace(old, new))));
        disk
    };
    assert_holds(&refusal(&with("format:2", "format:4")).message, &["line 2 of w/_journal", "format 4"]);
    assert_holds(&refusal(&with("state_version:1", "state_version:0")).message, &["`state_version` of `bank` is 0"]);
    for id in ["../bank", "a/b", "1bank", "bAnk"] {
        assert_holds(&refusal(&with("bank", id)).message, &["is no pack's id"]);
    }
    assert!(try_open(&with("bank", "bank_2"), false).is_ok());
}
