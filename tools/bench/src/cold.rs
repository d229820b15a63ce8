//! A cold load, in a process of its own, so that it neither reuses nor tidies an earlier one's heap.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rekindle::Kernel;

use crate::corpus::Corpus;
use crate::host::declare;
use crate::peers::PlainRhai;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Side {
    Plain,
    Ours,
}

pub fn time(side: &str, corpus: &Corpus) -> Duration {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--cold", side]).current_dir(corpus.folder.path()).output().unwrap();
    let (took, definitions): (Duration, usize) = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(definitions, corpus.definitions());
    took
}

/// Loads the corpus in the current folder. Plain Rhai is handed its list of files for nothing.
pub fn run(side: Side) {
    let entries = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut scripts = Vec::from_iter(entries("packs".as_ref()).flat_map(|pack| Vec::from_iter(entries(&pack))));
    scripts.retain(|path| path.extension().is_some_and(|ending| ending == "rhai"));
    let began = Instant::now();
    let report = |took: Duration, definitions: usize| println!("{}", serde_json::json!((took, definitions)));
    match side {
        Side::Plain => {
            let mut plain = PlainRhai::new();
            plain.reload(&scripts);
            report(began.elapsed(), plain.definitions.len());
        }
        Side::Ours => {
            let kernel = declare(Kernel::builder(".")).build().unwrap();
            report(began.elapsed(), kernel.status().packs.iter().map(|pack| pack.definitions).sum());
        }
    }
}
