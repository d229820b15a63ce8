//! The `rekindle` command: Rekindle's command line around the sample host.

fn main() -> std::process::ExitCode {
    rekindle_homestead::tool().main(env!("CARGO_BIN_NAME"))
}
