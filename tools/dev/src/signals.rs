//! The ways in which the system asks a program to end.

use std::error::Error;

/// Calls `stop` on Ctrl-C, on SIGTERM, and when the terminal is closed.
pub(crate) fn on_stop(stop: impl Fn() + Clone + Send + 'static) -> Result<(), Box<dyn Error>> {
    ctrlc::set_handler(stop.clone())?;
    // Windows asks the newest handler first, so this one comes second.
    #[cfg(windows)]
    on_console_closed(stop)?;
    Ok(())
}

/// Windows ends the process as soon as the handler of a closing console returns, and `ctrlc`'s
/// returns at once. Tokio's never does, which leaves five seconds for the save.
#[cfg(windows)]
fn on_console_closed(stop: impl Fn() + Send + 'static) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let mut closing = runtime.block_on(async { tokio::signal::windows::ctrl_close() })?;
    let listen = move || {
        while runtime.block_on(closing.recv()).is_some() {
            stop();
        }
    };
    std::thread::Builder::new().name("rekindle console".into()).spawn(listen).map(drop)
}
