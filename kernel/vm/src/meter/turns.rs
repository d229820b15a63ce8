//! Keeps the time of one owner's calls apart from that of another's handlers, which they set off.
//!
//! A pack that asks a slow stranger must not be stopped for the stranger's time. So the call inside gets
//! an allowance of its own, and that of the call around it stands still. An owner that is called back
//! goes on with the allowance that it has, or recursion would give it time without end.

use std::time::Duration;

use super::Meter;
use super::usage::{HostCalls, Usage};

/// Stands for the owner of a call that has none, such as a test's.
pub(super) const NOBODY: usize = 0;

/// The allowance of an owner whose call is waiting for another's.
#[derive(Default)]
pub(super) struct Suspended {
    owner: usize,
    allowance: Duration,
    usage: Option<Usage>,
    host_calls: HostCalls,
    steps: u64,
    fuel: i64,
    has_resumed: bool,
}

/// Where the allowance that is in use has to go back to, if it was that of an outer call.
pub(super) struct Borrowed(Option<usize>);

impl Meter {
    /// Whether what is running has been brought about by a call without an owner.
    #[inline]
    pub(super) fn is_in_an_ownerless_call(&self) -> bool {
        self.nesting.get() > 0 && self.owner.get() == NOBODY
    }

    /// `None` if the call is to share the allowance of the one around it.
    #[cold]
    pub(super) fn switch_to(&self, owner: usize, began: Option<Duration>, allowance: Duration) -> Option<Borrowed> {
        if owner == NOBODY || [NOBODY, owner].contains(&self.owner.get()) {
            return None;
        }
        let outer = self.suspend();
        let mut suspended = self.suspended.borrow_mut();
        let earlier = suspended.iter().rposition(|it| it.owner == owner);
        match earlier {
            Some(index) => self.resume(std::mem::take(&mut suspended[index])),
            None => self.begin(owner, began, allowance),
        }
        suspended.push(outer);
        Some(Borrowed(earlier))
    }

    #[cold]
    pub(super) fn switch_back(&self, Borrowed(earlier): Borrowed) {
        let mut suspended = self.suspended.borrow_mut();
        if let Some(index) = earlier {
            suspended[index] = self.suspend();
        }
        self.resume(suspended.pop().expect("`switch_to` has put it there"));
    }

    pub(super) fn suspend(&self) -> Suspended {
        if self.usage.borrow().is_some() {
            self.read_the_clock();
        }
        Suspended {
            owner: self.owner.get(),
            allowance: self.allowance.get(),
            usage: self.usage.take(),
            host_calls: self.host_calls.clone(),
            steps: self.steps() - self.first_step.get(),
            fuel: self.fuel.get(),
            has_resumed: self.has_resumed.get(),
        }
    }

    pub(super) fn resume(
        &self,
        Suspended { owner, allowance, mut usage, host_calls, steps, fuel, has_resumed }: Suspended,
    ) {
        usage.iter_mut().for_each(|usage| usage.skip_to(self.now()));
        self.owner.set(owner);
        self.allowance.set(allowance);
        self.usage.replace(usage);
        self.host_calls.set(host_calls);
        self.first_step.set(self.steps() - steps);
        self.refuel(fuel);
        self.has_resumed.set(has_resumed);
    }
}
