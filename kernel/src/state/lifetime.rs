//! How long a subscription, timer, action, key or live value lasts.

use std::sync::Arc;

use rekindle_vm::Owner;

use super::Sandbox;
use crate::event::Handle;

/// Everything that a script registers has one of these, and [`ends_with`](Self::ends_with) is the
/// only rule by which any of it is dropped.
#[derive(Clone)]
pub(crate) struct Lifetime {
    pub owner: Arc<Owner>,
    pub span: Span,
    /// The sandbox that was active when it was made, and that its handler runs in.
    pub sandbox: Option<Sandbox>,
    /// Subscriptions and timers have one.
    pub handle: Option<Handle>,
}

/// The longest that something can last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Span {
    /// It was made while its owner loaded, and lasts as long as that code.
    Code,
    /// It was made later, and must not reach the save of the next world.
    World,
    /// A test or a read-only hook made it for itself, and may watch worlds come and go.
    Sandbox,
}

/// Something with its lifetime.
#[derive(Clone)]
pub(crate) struct Living<T> {
    pub item: T,
    pub lifetime: Lifetime,
}

/// What has come to an end.
#[derive(Clone, Copy)]
pub(crate) enum Ending<'a> {
    /// Nothing new: only what is over already goes, such as that of code which has been replaced.
    Expired,
    World,
    /// This owner has set off a storm in this sandbox, or outside any.
    Storm(&'a Arc<Owner>, &'a Option<Sandbox>),
    #[cfg(feature = "extension")]
    Test(&'a Sandbox),
    /// A twin starts over. Only what a suite has made in its sandbox stays.
    #[cfg(feature = "extension")]
    Rewind,
}

impl Lifetime {
    /// Of what a pack has registered while it loaded.
    pub fn of_code(owner: &Arc<Owner>, handle: &Handle) -> Self {
        Self { owner: owner.clone(), span: Span::Code, sandbox: None, handle: Some(handle.clone()) }
    }

    pub fn is_over(&self) -> bool {
        self.owner.is_retired() || self.handle.as_ref().is_some_and(Handle::is_cancelled)
    }

    pub fn ends_with(&self, ending: Ending) -> bool {
        let ends_now = match ending {
            Ending::Expired => false,
            Ending::World => match self.span {
                Span::Code => false,
                Span::World => true,
                Span::Sandbox => !self.sandbox.as_ref().is_some_and(Sandbox::is_open),
            },
            Ending::Storm(owner, sandbox) => {
                self.span != Span::Code && Arc::ptr_eq(&self.owner, owner) && self.sandbox == *sandbox
            }
            #[cfg(feature = "extension")]
            Ending::Test(sandbox) => self.sandbox.as_ref() == Some(sandbox),
            #[cfg(feature = "extension")]
            Ending::Rewind => self.sandbox.is_none(),
        };
        ends_now || self.is_over()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn living<T>(item: T, owner: &Arc<Owner>, span: Span) -> Living<T> {
        Living { item, lifetime: Lifetime { span, ..Lifetime::of_code(owner, &Handle::new(owner)) } }
    }

    #[test]
    fn what_a_load_made_outlasts_worlds_and_storms_but_not_its_code() {
        let (owner, other) = (Owner::new("a".into()), Owner::new("b".into()));
        let [loaded, later] = [Span::Code, Span::World].map(|span| living((), &owner, span).lifetime);
        for ending in [Ending::World, Ending::Storm(&owner, &None)] {
            assert!(!loaded.ends_with(ending) && later.ends_with(ending));
        }
        assert!(!later.ends_with(Ending::Storm(&other, &None)) && !later.ends_with(Ending::Expired));
        owner.retire();
        assert!(loaded.ends_with(Ending::Expired));
    }

    #[cfg(feature = "extension")]
    #[test]
    fn what_a_sandbox_made_for_itself_outlasts_a_world_only_while_it_is_open() {
        let (owner, mut sandboxes) = (Owner::new("a".into()), crate::state::Sandboxes::default());
        let (test, other) = (sandboxes.open_test(None, None, 0), sandboxes.open_test(None, None, 0));
        let own = Lifetime { sandbox: Some(test.clone()), ..living((), &owner, Span::Sandbox).lifetime };
        for ending in [Ending::World, Ending::Rewind, Ending::Test(&other), Ending::Storm(&owner, &None)] {
            assert!(!own.ends_with(ending));
        }
        assert!(own.ends_with(Ending::Test(&test)));
        sandboxes.close(&test);
        assert!(own.ends_with(Ending::World));
    }
}
