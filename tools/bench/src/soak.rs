//! Real saves under the real watcher, with events flowing and a world being written.

use std::time::{Duration, Instant};

use rekindle::Kernel;

use crate::heap;
use crate::host::{declare, edition, files};
use crate::memory::cyclic;

const WARM_UP: usize = 100;

/// The counts come from `/proc`, and are 0 where there is none.
fn report(when: &str) {
    let count = |folder| std::fs::read_dir(folder).map_or(0, Iterator::count);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown").trim();
    let (threads, descriptors) = (count("/proc/self/task"), count("/proc/self/fd"));
    println!(
        "{when}: {threads} threads, {descriptors} descriptors, heap {} kB, resident {resident}",
        heap::live() / 1_000
    );
}

pub fn run(saves: usize) {
    heap::start_counting();
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("packs/p0");
    let script = |edition| {
        cyclic(edition)
            + r#"on("tick", || store::update("ticks", 0, |ticks| ticks + 1)); expose("ticks", || store::get("ticks"));"#
    };
    std::fs::create_dir_all(&folder).unwrap();
    files(0, script(0)).iter().for_each(|(name, text)| std::fs::write(folder.join(name), text).unwrap());
    let mut kernel = declare(Kernel::builder(root.path())).watch().build().unwrap();
    kernel.open_world(&mut 0, "soak").unwrap();

    let (began, mut ticks) = (Instant::now(), 0);
    for saved in 1..=WARM_UP + saves {
        // In place and by rename, in turn.
        let path = folder.join(if saved % 2 == 0 { "main.rhai" } else { "main.rhai.new" });
        std::fs::write(&path, script(saved)).and_then(|()| std::fs::rename(path, folder.join("main.rhai"))).unwrap();
        let waiting = Instant::now();
        while edition(&kernel, "p0") != saved as i64 {
            assert!(waiting.elapsed() < Duration::from_secs(10), "save {saved} never went live");
            std::thread::sleep(Duration::from_micros(200));
            kernel.update(&mut 0, Duration::from_millis(16));
            ticks += 1;
        }
        if saved == WARM_UP || saved == WARM_UP + saves {
            kernel.finish_reload(&mut 0);
            kernel.save(&mut 0).unwrap();
            report(if saved == WARM_UP { "before" } else { "after" });
        }
    }
    assert_eq!(kernel.backstage(&mut 0, |stage| stage.value("p0.ticks")).unwrap().as_int(), Ok(ticks));
    println!(
        "{saves} saves in {:.0?}, as {} reloads; all {ticks} ticks are in the store",
        began.elapsed(),
        kernel.status().generation - 1 - WARM_UP as u64
    );
}
