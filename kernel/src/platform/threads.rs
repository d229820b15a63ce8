//! The kernel's own threads, and work that is shared between several.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::IS_WEB;

/// Enough for the compiler, so that it need not map a stack of its own for each file.
const STACK: usize = 16 << 20;
/// Fewer packs than this are not worth a thread.
const WORTH_SHARING: usize = 4;

/// Dropping it waits for its end.
pub(crate) struct Thread(Option<std::thread::JoinHandle<()>>);

impl Drop for Thread {
    fn drop(&mut self) {
        let _ = self.0.take().map(std::thread::JoinHandle::join);
    }
}

fn thread(name: &str) -> std::thread::Builder {
    std::thread::Builder::new().name(name.into()).stack_size(STACK)
}

pub(crate) fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> std::io::Result<Thread> {
    thread(name).spawn(run).map(|handle| Thread(Some(handle)))
}

/// Runs `job` on a thread of its own, which nobody waits for. On the web it has run when this returns.
///
/// # Errors
/// The system refuses a thread.
pub fn start_job(name: &str, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    if IS_WEB {
        job();
        return Ok(());
    }
    thread(name).spawn(job).map(drop)
}

/// Runs the two side by side.
pub(crate) fn both<T>(other: impl FnOnce() + Send, own: impl FnOnce() -> T) -> T {
    if IS_WEB {
        other();
        return own();
    }
    std::thread::scope(|scope| {
        scope.spawn(other);
        own()
    })
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Each pack with its result, in no particular order. The caller's is one of the `threads`.
pub(crate) fn side_by_side<P: Sync, R: Send>(
    packs: &[P],
    threads: usize,
    run: impl Fn(&P) -> R + Sync,
) -> Vec<(&P, R)> {
    let next = AtomicUsize::new(0);
    let work = || Vec::from_iter(std::iter::from_fn(|| packs.get(next.fetch_add(1, Relaxed))).map(|it| (it, run(it))));
    if IS_WEB {
        return work();
    }
    std::thread::scope(|scope| {
        let spawn = |_| thread("rekindle load").spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads.min(packs.len() / WORTH_SHARING + 1)).filter_map(spawn).collect();
        let mut results = stacker::maybe_grow(STACK * 3 / 4, STACK, work);
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}
