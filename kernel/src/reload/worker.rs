//! The thread that reads changed files, builds generations and frees old ones.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::{Mutex, MutexGuard};

use super::veto::{Attempt, Held};
use super::{Generation, Kit, Staged};
use crate::source::{Extras, Folder, Hint, Reader};
use crate::store::World;
use crate::threads::{cores, thread};
use crate::{Diagnostic, Notice};

/// A build starts over at most this often for files that keep changing under it.
const FRESH_STARTS: usize = 3;

pub(crate) enum Order {
    Look(Hint),
    /// Rebuild everything, from the text up.
    Rebuild,
    /// The staged generation cannot go live, because of this migration.
    Object(Diagnostic),
    Free(Box<dyn Send>),
    Tell(Diagnostic),
    /// Answer once all earlier orders have been carried out.
    Answer(Sender<()>),
    Stop,
}

/// What the worker and the host's thread share. Whoever holds it has the staged generation to itself.
#[derive(Default)]
pub(crate) struct Desk {
    pub current: Arc<Generation>,
    pub world: Weak<World>,
    pub staged: Option<Staged>,
    pub held: Vec<Held>,
    pub notices: Vec<Notice>,
    pub extras: Option<Extras>,
}

pub(crate) struct Reloader {
    pub orders: Sender<Order>,
    desk: Arc<Mutex<Desk>>,
    /// Lets `update` pass by without taking the lock.
    pub has_news: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

struct Worker {
    kit: Arc<Kit>,
    reader: Reader,
    desk: Arc<Mutex<Desk>>,
    has_news: Arc<AtomicBool>,
    /// As the host's thread last got them.
    extras: Extras,
    /// All cores but one, which is left to the host's thread.
    threads: usize,
}

impl Reloader {
    /// With `poll`, every file is read again at that interval.
    pub fn start(
        kit: Arc<Kit>,
        reader: Reader,
        current: Arc<Generation>,
        poll: Option<Duration>,
        (orders, inbox): (Sender<Order>, Receiver<Order>),
    ) -> std::io::Result<Self> {
        let (desk, has_news) =
            (Arc::new(Mutex::new(Desk { current, ..Desk::default() })), Arc::<AtomicBool>::default());
        let extras = reader.snapshot.extras.clone();
        let threads = (cores() - 1).max(1);
        let mut worker = Worker { kit, reader, desk: desk.clone(), has_news: has_news.clone(), extras, threads };
        let thread = thread("rekindle build").spawn(move || worker.run(&inbox, poll))?;
        Ok(Self { orders, desk, has_news, thread: Some(thread) })
    }

    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    pub fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock()
    }

    /// Returns once the worker has nothing left to do.
    pub fn wait(&self) {
        let (answer, answered) = crossbeam_channel::bounded(1);
        self.order(Order::Answer(answer));
        let _ = answered.recv();
    }
}

impl Drop for Reloader {
    fn drop(&mut self) {
        self.order(Order::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Worker {
    fn run(&mut self, inbox: &Receiver<Order>, poll: Option<Duration>) {
        let mut next_poll = poll.map(|interval| Instant::now() + interval);
        loop {
            let first = match next_poll.map_or_else(|| inbox.recv().map_err(Into::into), |due| inbox.recv_deadline(due))
            {
                Ok(order) => order,
                Err(RecvTimeoutError::Timeout) => Order::Look(Hint::Everything),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let began = Instant::now();
            let (mut folders, mut objection, mut waiting) = (BTreeSet::new(), None, Vec::new());
            for order in [first].into_iter().chain(inbox.try_iter()) {
                match order {
                    Order::Look(hint) => self.reader.read(&hint, &mut folders),
                    Order::Rebuild => {
                        self.reader.read(&Hint::Everything, &mut folders);
                        self.kit.compiler.forget();
                        folders.extend(self.reader.snapshot.packs.keys().cloned());
                    }
                    Order::Object(problem) => objection = Some(problem),
                    Order::Free(old) => drop(old),
                    Order::Tell(problem) => self.reader.warnings.push(problem),
                    Order::Answer(answer) => waiting.push(answer),
                    Order::Stop => return,
                }
            }
            self.build(folders, objection.as_ref(), began);
            // Dropping a sender is the answer.
            drop(waiting);
            if next_poll.is_some_and(|due| due <= began) {
                next_poll = poll.map(|interval| Instant::now() + interval);
            }
        }
    }

    fn build(&mut self, mut folders: BTreeSet<Folder>, objection: Option<&Diagnostic>, began: Instant) {
        let mut verdict = None;
        if !folders.is_empty() || objection.is_some() {
            let mut desk = self.desk.lock();
            let (superseded, old, world, mut held) =
                (desk.staged.take(), desk.current.clone(), desk.world.upgrade(), desk.held.clone());
            drop(desk);
            folders.extend(superseded.iter().flat_map(|staged| staged.folders.iter().cloned()));
            let threads = self.threads;
            for start in 1..=FRESH_STARTS {
                let disk = self.reader.snapshot.clone();
                let attempt =
                    Attempt { kit: &self.kit, old: &old, disk: &disk, world: world.as_ref(), objection, threads };
                attempt.reconsider(&mut held, &mut folders);
                let judged = attempt.judge(folders.clone());
                // A file that was caught half written has moved on by now.
                if start == FRESH_STARTS || !self.reader.read_again(&folders) {
                    held.extend(judged.held);
                    verdict = Some((judged.staged, held, judged.notices));
                    break;
                }
            }
        }
        let extras = &self.reader.snapshot.extras;
        let changed_extras = (!self.extras.ptr_eq(extras)).then(|| extras.clone());
        if verdict.is_none() && changed_extras.is_none() && self.reader.warnings.is_empty() {
            return;
        }
        self.extras = extras.clone();
        let mut desk = self.desk.lock();
        desk.notices.extend(self.reader.warnings.drain(..).map(Notice::Problem));
        desk.extras = changed_extras.or(desk.extras.take());
        if let Some((mut staged, held, notices)) = verdict {
            staged.iter_mut().for_each(|staged| staged.report.took = began.elapsed());
            (desk.staged, desk.held) = (staged, held);
            desk.notices.extend(notices);
        }
        self.has_news.store(true, SeqCst);
    }
}
