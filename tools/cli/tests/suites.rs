//! The repository's own Rhai suites, one test each.

fn main() -> std::process::ExitCode {
    let builder = rekindle::Kernel::builder(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    rekindle_homestead::harness().cargo_test(rekindle_homestead::declare(builder))
}
