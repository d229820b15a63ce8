//! Fuzz targets for all that reads a stranger's bytes. `docs/contributing/checks.md` says how to run them.
//!
//! Each module has a `run`, which takes one input through the public API, and `seeds`, which makes
//! the first inputs from the project's own tests, manual and packs.

mod bounds;
mod fixtures;
mod game;
pub mod natives;
pub mod recordings;
pub mod saves;
mod sections;
pub mod source;
pub mod tasks;
pub mod zips;

pub use bounds::within_bounds;

/// Writes the seeds into the folder that `FUZZ_SEEDS` names, which libFuzzer has yet to read.
pub fn start(seeds: fn() -> Vec<Vec<u8>>) {
    let Some(folder) = std::env::var_os("FUZZ_SEEDS").map(std::path::PathBuf::from) else { return };
    let seeds = seeds();
    assert!(!seeds.is_empty(), "the fixtures have moved");
    for seed in seeds {
        std::fs::write(folder.join(format!("seed-{:08x}", crc32fast::hash(&seed))), seed).unwrap();
    }
}
