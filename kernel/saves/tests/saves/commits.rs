//! What a commit writes, and what becomes of it while the disk or the host's state is not sound.

use std::time::Duration;

use rekindle_saves::{Change, Commit, Goal, HostState, NotOpened, RETRY_AFTER, Storage, World};

use crate::rig::{
    JOURNAL, Word, assert_holds, bank, change, commit, folder, open, put, setting, text, try_open, write,
};
use crate::simulated_disk::SimulatedDisk;

/// A commit that nobody waits for, and its news.
fn autosave(world: &mut World<Word>, commit: Option<Commit<Word>>, now: Duration) -> Option<String> {
    world.commit(commit, None, now, drop).map(|news| news.message)
}

#[test]
fn a_world_is_locked_while_it_is_open_but_can_be_read() {
    let disk = SimulatedDisk::default();
    let mut world = open(&disk);
    assert!(disk.is_claimed());
    assert!(write(&mut world, setting(3, "a", "1"), Goal::Commit));
    drop(world);
    assert!(!disk.is_claimed());

    disk.lock_for_another();
    assert!(matches!(try_open(&disk, false), Err(NotOpened::InUse)));
    let (mut copy, _) = try_open(&disk, true).unwrap();
    assert_eq!(bank(&mut copy, &mut Vec::new()), "a=1");
    assert_eq!(folder(&disk, true).last_record::<Word>().unwrap().ticks, 3);
    assert_eq!(disk.names(), [JOURNAL]);
}

#[test]
fn nothing_is_written_once_another_process_has_the_lock() {
    let disk = SimulatedDisk::default();
    let mut world = open(&disk);
    disk.lock_for_another();
    assert_holds(&autosave(&mut world, setting(1, "a", "1"), Duration::ZERO).unwrap(), &["cannot write w: "]);
    assert!(disk.names().is_empty());
}

#[test]
fn a_world_is_new_until_anything_of_it_is_saved() {
    for first in [Some(commit(1, [])), setting(0, "a", "1")] {
        let mut world = open(&SimulatedDisk::default());
        assert!(world.is_new());
        write(&mut world, first, Goal::Commit);
        assert!(!world.is_new());
    }
    let disk = SimulatedDisk::default();
    for file in ["inn.ron", "inn.ron.bak", "notes.txt"] {
        put(&disk, file, "");
    }
    assert!(!open(&disk).is_new());
    put(&disk, JOURNAL, "");
    assert_eq!(folder(&disk, true).files(), [JOURNAL, "inn.ron"]);
    assert_eq!(folder(&disk, true).names(), ["inn"]);
}

#[test]
fn a_line_holds_only_what_has_changed() {
    let (disk, hosted) =
        (SimulatedDisk::default(), |it: Commit<Word>| Commit { host: Some(HostState::of(7, 1)), ..it });
    let mut world = open(&disk);
    write(&mut world, setting(1, "old", "1").map(hosted), Goal::Commit);
    assert_holds(
        &text(&disk, JOURNAL),
        &["(format:2,whole:true,", "random:", "packs:", "host:", "\"bank\":(whole:true"],
    );
    for is_in_the_files in [false, true] {
        write(&mut world, setting(2, "new", "2").map(hosted), Goal::Commit);
        let journal = text(&disk, JOURNAL);
        assert_eq!(journal.lines().count(), if is_in_the_files { 1 } else { 2 });
        for unchanged in ["whole", "old", "random", "packs", "host"] {
            assert!(!journal.lines().last().unwrap().contains(unchanged), "{unchanged} is in {journal}");
        }
        write(&mut world, None, Goal::Checkpoint);
    }

    let without_a_file = Change { needs_file: false, ..change(1, []) };
    write(&mut world, Some(commit(2, [("inn", without_a_file)])), Goal::Commit);
    assert_eq!(disk.length(JOURNAL).unwrap(), None);
    let mut last = commit(2, [("bank", Change { needs_file: false, ..change(1, [("old".into(), None)]) })]);
    last.record.packs = std::sync::Arc::new([("bank".into(), "1.0.0".into())].into());
    write(&mut world, Some(last), Goal::Commit);
    let mut recovered = open(&disk.after_a_kill());
    assert_eq!((bank(&mut recovered, &mut Vec::new()).as_str(), recovered.record().packs.len()), ("new=2", 1));
}

#[test]
fn files_and_a_journal_that_are_deleted_under_an_open_world_come_back() {
    for (goal, files) in [(Goal::Commit, &[JOURNAL][..]), (Goal::Checkpoint, &["bank.ron", "_world.ron"])] {
        let disk = SimulatedDisk::default();
        let mut world = open(&disk);
        write(&mut world, setting(1, "a", "1"), goal);
        files.iter().for_each(|file| disk.remove(file).unwrap());
        write(&mut world, setting(2, "b", "2"), Goal::Commit);
        assert_eq!(bank(&mut open(&disk.after_a_kill()), &mut Vec::new()), "a=1 b=2");
    }
}

#[test]
fn the_hosts_state_comes_back_after_its_file_is_deleted_though_the_first_try_fails() {
    let disk = SimulatedDisk::default();
    let mut world = open(&disk);
    write(&mut world, Some(Commit { host: Some(HostState::of(7, 1)), ..commit(1, []) }), Goal::Checkpoint);
    ["_world.ron", "_world.ron.bak"].iter().for_each(|file| disk.remove(file).unwrap());
    disk.refuse(Some(JOURNAL));
    assert!(!write(&mut world, setting(2, "a", "1"), Goal::Commit));
    disk.refuse(None);
    assert!(write(&mut world, None, Goal::Commit));
    assert_eq!(open(&disk.after_a_kill()).record().host.unwrap().text(), "7");
}

#[test]
fn what_the_disk_refuses_is_kept_told_once_and_written_later() {
    let disk = SimulatedDisk::default();
    let mut world = open(&disk);
    assert!(!world.has_work_left());
    disk.refuse(Some(JOURNAL));
    let news = autosave(&mut world, setting(1, "a", "1"), Duration::ZERO).unwrap();
    assert_holds(&news, &["cannot write w/_journal: ", "\nhelp: the state is kept in memory"]);
    assert_eq!(autosave(&mut world, setting(2, "b", "2"), Duration::ZERO), None);
    assert!(world.has_work_left());
    assert_eq!((world.record().ticks, bank(&mut world, &mut Vec::new()).as_str()), (2, "a=1 b=2"));

    for file in ["_world.ron", "inn.ron", "shop.ron"] {
        put(&disk, file, "as it is");
    }
    let texts = world.texts(|pack| pack != "shop").unwrap();
    assert_eq!(Vec::from_iter(texts.keys()), ["bank", "inn"]);
    assert_holds(&texts["bank"], &["\"b\": \"2\""]);
    assert_eq!(texts["inn"], "as it is");

    disk.refuse(None);
    let news = world.commit(None, None, Duration::ZERO, drop).unwrap();
    assert_eq!((news.message.as_str(), news.is_warning), ("w could be written again", true));
    assert!(!world.has_work_left());
    assert_eq!(autosave(&mut world, setting(3, "c", "3"), Duration::ZERO), None);
    assert_eq!(text(&disk, JOURNAL).lines().count(), 2);
}

#[test]
fn a_checkpoint_that_failed_is_tried_again_after_a_while() {
    let (disk, start) = (SimulatedDisk::default(), Duration::from_secs(10));
    let mut world = open(&disk);
    disk.refuse(Some("bank.ron.tmp"));
    world.commit(setting(1, "a", "1"), Some(Goal::Checkpoint), start, |outcome| assert!(outcome.failure.is_some()));
    disk.refuse(None);
    autosave(&mut world, None, start + RETRY_AFTER / 2);
    assert!(world.has_work_left());
    assert_eq!(autosave(&mut world, None, start + RETRY_AFTER).unwrap(), "w could be written again");
    assert!(!world.has_work_left());
    assert_eq!(disk.names(), ["_world.ron", "_world.ron.bak", "bank.ron", "bank.ron.bak"]);
}

#[test]
fn stores_wait_for_a_sound_state_of_the_hosts() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Forgetful {
        #[serde(skip_deserializing)]
        gold: u8,
    }
    let with =
        |gold, key| setting(1, key, "1").map(|it| Commit { host: Some(HostState::of(Forgetful { gold }, 1)), ..it });
    let disk = SimulatedDisk::default();
    let mut world = open(&disk);
    assert_holds(&autosave(&mut world, with(1, "a"), Duration::ZERO).unwrap(), &["cannot save the host's state"]);
    assert_eq!(autosave(&mut world, with(2, "b"), Duration::ZERO), None);
    assert_eq!(autosave(&mut world, None, Duration::ZERO), None);
    assert!(disk.names().is_empty());

    let news = world.commit(
        [with(3, "c"), with(0, "d"), setting(2, "e", "1")].into_iter().flatten(),
        None,
        Duration::ZERO,
        drop,
    );
    assert_eq!(news.unwrap().message, "w could be written again");
    let mut recovered = open(&disk.after_a_kill());
    assert_eq!(bank(&mut recovered, &mut Vec::new()), "a=1 b=1 c=1 d=1 e=1");
    assert_holds(recovered.record().host.unwrap().text(), &["gold: 0"]);
}
