//! Work that goes on beside the game: on a thread of its own or, on the web, between the host's calls.

use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use super::{IS_WEB, Thread, now, spawn};

pub(crate) trait Worker: Send + 'static {
    type Order: Send + 'static;

    /// Carries out the orders that have come together, and says whether it takes any more.
    /// There are none if it is only [due](Self::due).
    fn work(&mut self, orders: Vec<Self::Order>) -> bool;

    /// When it has work to do without an order, on the clock of [`now`].
    fn due(&self) -> Option<Duration>;
}

pub(crate) struct Background<W: Worker> {
    /// It is dropped first, which ends the thread unless another has a sender too.
    orders: Sender<W::Order>,
    place: Place<W>,
}

enum Place<W: Worker> {
    Apart { _thread: Thread },
    Here(Mutex<W>, Receiver<W::Order>),
}

impl<W: Worker> Background<W> {
    pub fn start(
        name: &str,
        worker: W,
        (orders, inbox): (Sender<W::Order>, Receiver<W::Order>),
    ) -> std::io::Result<Self> {
        let place = match IS_WEB {
            true => Place::Here(worker.into(), inbox),
            false => Place::Apart { _thread: spawn(name, move || serve(worker, &inbox))? },
        };
        Ok(Self { orders, place })
    }

    pub fn order(&self, order: W::Order) {
        let _ = self.orders.send(order);
    }

    /// Without a thread, this is when the work is done. So call it before looking for a result, or waiting for one.
    #[inline]
    pub fn catch_up(&self) {
        if IS_WEB && let Place::Here(worker, inbox) = &self.place {
            let mut worker = worker.lock();
            if !inbox.is_empty() || worker.due().is_some_and(|due| due <= now()) {
                worker.work(inbox.try_iter().collect());
            }
        }
    }
}

fn serve<W: Worker>(mut worker: W, inbox: &Receiver<W::Order>) {
    loop {
        let first = match worker.due() {
            Some(due) => inbox.recv_timeout(due.saturating_sub(now())),
            None => inbox.recv().map_err(Into::into),
        };
        if matches!(first, Err(RecvTimeoutError::Disconnected))
            || !worker.work(first.into_iter().chain(inbox.try_iter()).collect())
        {
            return;
        }
    }
}
