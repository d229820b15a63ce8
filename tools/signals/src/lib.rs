//! Tells a console program that it is asked to end, in time for it to save.
//!
//! ```no_run
//! use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
//!
//! static STOP: AtomicBool = AtomicBool::new(false);
//! rekindle_signals::on_stop(|| STOP.store(true, Relaxed))?;
//! while !STOP.load(Relaxed) {
//!     // kernel.update(…)
//! }
//! // kernel.close_world(…)
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Signals belong to the whole process, so the kernel leaves them to the host. This crate knows
//! nothing of the kernel, and is small enough for a player's build.

use std::io;

/// Calls `stop`, on another thread, on Ctrl-C, on SIGTERM, and when the terminal is closed. A program
/// that was started with `nohup` outlives its terminal.
///
/// # Errors
/// The system refuses a handler or a thread.
pub fn on_stop(stop: impl Fn() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name("rekindle signals".into()).spawn(listener(stop)?).map(drop)
}

#[cfg(unix)]
fn listener(stop: impl Fn() + Send + 'static) -> io::Result<impl FnOnce() + Send> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let hang_up = (!ignores_hang_ups()).then_some(SIGHUP);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))?;
    Ok(move || signals.forever().for_each(|_| stop()))
}

/// Safe Rust cannot ask how a signal is handled. But a child inherits that it is ignored, and then survives it.
#[cfg(unix)]
fn ignores_hang_ups() -> bool {
    let child = std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).output();
    child.is_ok_and(|child| child.status.success())
}

/// Windows ends the process as soon as the handler of a closing console returns. Tokio's never
/// does, which leaves five seconds for the save.
#[cfg(windows)]
fn listener(stop: impl Fn() + Send + 'static) -> io::Result<impl FnOnce() + Send> {
    use std::task::Poll;

    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let (mut interrupts, mut breaks, mut closings, mut shutdowns) = {
        let _inside = runtime.enter();
        (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?)
    };
    Ok(move || {
        runtime.block_on(std::future::poll_fn(|context| {
            while interrupts.poll_recv(context).is_ready()
                || breaks.poll_recv(context).is_ready()
                || closings.poll_recv(context).is_ready()
                || shutdowns.poll_recv(context).is_ready()
            {
                stop();
            }
            Poll::Pending
        }))
    })
}

#[cfg(not(any(unix, windows)))]
fn listener(_: impl Fn()) -> io::Result<fn()> {
    Err(io::ErrorKind::Unsupported.into())
}
