//! What reads changed files, builds generations and frees old ones, in the background.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Mutex, MutexGuard};
use rekindle_sorted::SortedSet;
use rekindle_vm::diagnostic::panic_text;

use super::handover::{Basis, Handover};
use super::transaction::{Held, Staging, Transaction};
use super::{BuildContext, Generation};
use crate::platform::{self, Background};
use crate::source::{Chosen, ExtensionFiles, Folder, Hint, Reader};
use crate::{Diagnostic, Notice};

/// A build starts over at most this often for files that keep changing under it.
const FRESH_STARTS: usize = 3;

pub(crate) enum Order {
    Look(Hint),
    /// Rebuild everything, from the text up.
    Rebuild,
    /// Build the staged changes again, without those whose migrations have failed.
    BuildAgain,
    /// Answer with what would come of this choice, and change nothing.
    Try(Chosen, Sender<Trial>),
    Free(Box<dyn Send>),
    /// Pass this on to the host.
    #[cfg(feature = "watch")]
    Tell(Diagnostic),
    /// Drop this sender once all earlier orders have been carried out.
    Answer(Sender<()>),
    Stop,
}

/// What would come of a player's choice.
pub(crate) struct Trial {
    /// Why packs would fail.
    pub problems: Vec<Diagnostic>,
    pub replaces_code: bool,
}

/// The host's end of the build thread.
pub(crate) struct Reloader {
    background: Background<Worker>,
    shared: Arc<Shared>,
}

struct Shared {
    handover: Mutex<Handover>,
    /// Lets `update` pass by without taking the lock. It is only written under the lock.
    has_news: AtomicBool,
}

struct Worker {
    context: Arc<BuildContext>,
    reader: Reader,
    shared: Arc<Shared>,
    /// As the host's thread last got them.
    extension_files: ExtensionFiles,
    /// All cores but one, which is left to the host's thread.
    threads: usize,
    poll: Option<Duration>,
    next_poll: Option<Duration>,
}

/// What the orders that came together ask for.
#[derive(Default)]
struct Round {
    folders: SortedSet<Folder>,
    build_again: bool,
    waiting: Vec<Sender<()>>,
    is_last: bool,
}

impl Reloader {
    /// With `poll`, every file is read again at that interval.
    pub fn start(
        context: Arc<BuildContext>,
        reader: Reader,
        current: Arc<Generation>,
        poll: Option<Duration>,
        orders: (Sender<Order>, Receiver<Order>),
    ) -> std::io::Result<Self> {
        let shared = Arc::new(Shared { handover: Handover::new(current).into(), has_news: false.into() });
        let extension_files = reader.snapshot.extension_files.clone();
        let threads = (platform::cores() - 1).max(1);
        let next_poll = poll.map(|interval| platform::now() + interval);
        let worker = Worker { context, reader, shared: shared.clone(), extension_files, threads, poll, next_poll };
        Ok(Self { background: Background::start("rekindle build", worker, orders)?, shared })
    }

    pub fn order(&self, order: Order) {
        self.background.order(order);
    }

    /// What would come of this choice. `None` if the thread has ended.
    pub fn try_choice(&self, chosen: Chosen) -> Option<Trial> {
        let (answer, answered) = crossbeam_channel::bounded(1);
        self.order(Order::Try(chosen, answer));
        self.background.catch_up();
        answered.recv().ok()
    }

    pub fn handover(&self) -> MutexGuard<'_, Handover> {
        self.shared.handover.lock()
    }

    /// Calls `take` with the handover, if that holds anything new. While observers block a
    /// generation, it does on every update.
    pub fn take_news<T>(&self, take: impl FnOnce(&mut Handover) -> T) -> Option<T> {
        self.background.catch_up();
        if !self.shared.has_news.load(SeqCst) {
            return None;
        }
        let mut handover = self.handover();
        let news = take(&mut handover);
        self.shared.has_news.store(handover.pending().candidate().is_some(), SeqCst);
        Some(news)
    }

    /// Returns once the worker has nothing left to do.
    pub fn wait(&self) {
        let (answer, answered) = crossbeam_channel::bounded(1);
        self.order(Order::Answer(answer));
        self.background.catch_up();
        let _ = answered.recv();
    }
}

impl Drop for Reloader {
    fn drop(&mut self) {
        self.order(Order::Stop);
    }
}

/// The host's own types are built and dropped on this thread, so it has to outlive their panics.
fn surviving<T>(doing: &str, run: impl FnOnce() -> T) -> Result<T, Box<Diagnostic>> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
        Diagnostic::error(format!("the build thread panicked while {doing}: {}", panic_text(&*panic))).into()
    })
}

impl platform::Worker for Worker {
    type Order = Order;

    fn due(&self) -> Option<Duration> {
        self.next_poll
    }

    fn work(&mut self, mut orders: Vec<Order>) -> bool {
        let (began, mut round) = (platform::now(), Round::default());
        let is_time_to_poll = self.next_poll.is_some_and(|due| due <= began);
        orders.extend(is_time_to_poll.then_some(Order::Look(Hint::Everything)));
        for order in orders {
            if let Err(problem) = surviving("reading files or freeing old code", || self.take(order, &mut round)) {
                self.reader.warnings.push(*problem);
            }
        }
        if round.is_last {
            return false;
        }
        let has_changes = !round.folders.is_empty() || round.build_again;
        let staging = has_changes.then(|| self.stage(round.folders));
        self.hand_over(staging, began);
        drop(round.waiting);
        if is_time_to_poll {
            self.next_poll = self.poll.map(|interval| platform::now() + interval);
        }
        true
    }
}

impl Worker {
    fn take(&mut self, order: Order, round: &mut Round) {
        match order {
            Order::Look(hint) => self.reader.read(&hint, &mut round.folders),
            Order::Rebuild => {
                self.reader.read(&Hint::Everything, &mut round.folders);
                self.context.compiler.forget();
                self.reader.snapshot.rebuilds += 1;
                round.folders.extend(self.reader.snapshot.packs.keys().cloned());
            }
            Order::BuildAgain => round.build_again = true,
            Order::Try(chosen, answer) => drop(answer.send(self.try_choice(&chosen))),
            Order::Free(old) => drop(old),
            #[cfg(feature = "watch")]
            Order::Tell(problem) => self.reader.warnings.push(problem),
            Order::Answer(answer) => round.waiting.push(answer),
            Order::Stop => round.is_last = true,
        }
    }

    fn try_choice(&self, chosen: &Chosen) -> Trial {
        let old = self.shared.handover.lock().running();
        let mut disk = self.reader.snapshot.clone();
        disk.choices.choose(chosen);
        let transaction = Transaction {
            context: &self.context,
            old: &old,
            disk: &disk,
            failed_migrations: &[],
            threads: self.threads,
        };
        let staging = transaction.stage_changes([chosen.choice().folder()].into());
        let problems = |notice| if let Notice::ReloadFailed { problems, .. } = notice { problems } else { Vec::new() };
        Trial {
            problems: staging.notices.into_iter().flat_map(problems).collect(),
            replaces_code: staging.staged.is_some_and(|staged| !staged.report.packs.is_empty()),
        }
    }

    /// The result's `held` has all that is held back, and not only what this build adds.
    fn stage(&mut self, mut folders: SortedSet<Folder>) -> Staging {
        let Basis { current, mut held, superseded } = self.shared.handover.lock().begin_build();
        // Any new change may have mended them, so they are then tried again.
        let unchanged = superseded.as_ref().filter(|_| folders.is_empty());
        let failed_migrations = unchanged.map(|staged| staged.failed_migrations.clone()).unwrap_or_default();
        folders.extend(superseded.iter().flat_map(|staged| staged.folders.iter().cloned()));
        let built = surviving("building", || {
            let mut starts = 0;
            let staging = loop {
                let disk = self.reader.snapshot.clone();
                let transaction = Transaction {
                    context: &self.context,
                    old: &current,
                    disk: &disk,
                    failed_migrations: &failed_migrations,
                    threads: self.threads,
                };
                transaction.reconsider(&mut held, &mut folders);
                let staging = transaction.stage_changes(folders.clone());
                starts += 1;
                // A file that was caught half written has moved on by now.
                if starts == FRESH_STARTS || !self.reader.read_again(&mut folders) {
                    break staging;
                }
            };
            drop(superseded);
            staging
        });
        let mut staging = built.unwrap_or_else(|problem| {
            let problem = *problem;
            let ids = folders.iter().map(|folder| current.plan.folders.get(folder).map_or(folder, |pack| &pack.id));
            let failed =
                Notice::ReloadFailed { packs: ids.map(ToString::to_string).collect(), problems: vec![problem.clone()] };
            Staging {
                staged: None,
                held: vec![Held { folders, problems: vec![problem], spoil_content: false }],
                notices: vec![failed],
            }
        });
        staging.held.splice(..0, held);
        staging
    }

    fn hand_over(&mut self, staging: Option<Staging>, began: Duration) {
        let files = &self.reader.snapshot.extension_files;
        let have_files_changed = !self.extension_files.ptr_eq(files);
        if staging.is_none() && !have_files_changed && self.reader.warnings.is_empty() {
            return;
        }
        let mut handover = self.shared.handover.lock();
        handover.tell(self.reader.warnings.drain(..).map(Notice::Problem));
        if have_files_changed {
            self.extension_files = files.clone();
            handover.offer_extension_files(files.clone());
        }
        if let Some(Staging { mut staged, held, notices }) = staging {
            if let Some(staged) = &mut staged {
                staged.report.took = platform::now() - began;
            }
            handover.finish_build(staged, held);
            handover.tell(notices);
        }
        self.shared.has_news.store(true, SeqCst);
    }
}
