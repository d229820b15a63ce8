//! What the build thread and the host's thread pass to each other.

use std::sync::Arc;

use rekindle_sorted::SortedSet;

use super::Generation;
use super::transaction::{Held, Staged};
use crate::source::{ExtensionFiles, Folder};
use crate::{Diagnostic, Notice};

/// It is kept under one lock, and whoever holds that has the staged generation to itself.
#[derive(Default)]
pub(crate) struct Handover {
    /// The generation that the next build starts from.
    current: Arc<Generation>,
    pending: Pending<Staged>,
    held: Vec<Held>,
    notices: Vec<Notice>,
    extension_files: Option<ExtensionFiles>,
}

/// Where a staged generation `S` stands.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum Pending<S> {
    #[default]
    Nothing,
    /// The next update swaps it in.
    Ready(S),
    /// Observers hold it back, and the host has been told so.
    Blocked(S),
    /// A migration has failed, so it only waits for the build thread to take it back.
    Rejected(S),
}

/// What a build starts from.
pub(super) struct Basis {
    pub current: Arc<Generation>,
    pub held: Vec<Held>,
    /// What was staged before. Its changes have to be part of this build.
    pub superseded: Option<Staged>,
}

impl<S> Pending<S> {
    /// What could go live.
    pub fn candidate(&mut self) -> Option<&mut S> {
        match self {
            Self::Ready(staged) | Self::Blocked(staged) => Some(staged),
            Self::Nothing | Self::Rejected(_) => None,
        }
    }

    /// Says whether that is news.
    pub fn block(&mut self) -> bool {
        let is_news = matches!(self, Self::Ready(_));
        if is_news {
            *self = self.take().map_or(Self::Nothing, Self::Blocked);
        }
        is_news
    }

    pub fn reject(&mut self) {
        *self = self.take().map_or(Self::Nothing, Self::Rejected);
    }

    fn take(&mut self) -> Option<S> {
        match std::mem::replace(self, Self::Nothing) {
            Self::Nothing => None,
            Self::Ready(staged) | Self::Blocked(staged) | Self::Rejected(staged) => Some(staged),
        }
    }
}

/// The build thread's side.
impl Handover {
    pub(super) fn new(current: Arc<Generation>) -> Self {
        Self { current, ..Self::default() }
    }

    pub(super) fn begin_build(&mut self) -> Basis {
        let superseded = self.pending.take();
        Basis { current: self.current.clone(), held: self.held.clone(), superseded }
    }

    /// What a build would start from, for one that will be thrown away.
    pub(super) fn running(&self) -> Arc<Generation> {
        self.current.clone()
    }

    pub(super) fn finish_build(&mut self, staged: Option<Staged>, held: Vec<Held>) {
        self.pending = staged.map_or(Pending::Nothing, Pending::Ready);
        self.held = held;
    }

    pub(super) fn tell(&mut self, notices: impl IntoIterator<Item = Notice>) {
        self.notices.extend(notices);
    }

    pub(super) fn offer_extension_files(&mut self, files: ExtensionFiles) {
        self.extension_files = Some(files);
    }
}

/// The side of the host's thread.
impl Handover {
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    pub fn take_extension_files(&mut self) -> Option<ExtensionFiles> {
        self.extension_files.take()
    }

    pub fn pending(&mut self) -> &mut Pending<Staged> {
        &mut self.pending
    }

    /// Makes the staged generation the one that later builds start from, and hands it out.
    pub fn accept(&mut self) -> Option<(Arc<Generation>, Staged)> {
        let staged = self.pending.take()?;
        self.current = Arc::new(staged.built.generation.clone());
        Some((self.current.clone(), staged))
    }

    /// Why changes are held back.
    pub fn problems(&self) -> Vec<Diagnostic> {
        self.held.iter().flat_map(|held| &held.problems).cloned().collect()
    }

    /// The folders whose files are newer than the running code, and cannot go live as things stand.
    pub fn stale_folders(&self) -> SortedSet<Folder> {
        let mut stale: SortedSet<Folder> = self.held.iter().flat_map(|held| &held.folders).cloned().collect();
        if let Pending::Blocked(staged) | Pending::Rejected(staged) = &self.pending {
            stale.extend(staged.folders.iter().cloned());
        }
        stale
    }
}

#[cfg(test)]
mod tests {
    use super::Pending;

    #[test]
    fn being_blocked_is_news_once_and_a_rejected_generation_is_never_offered_again() {
        let mut pending = Pending::Ready(7);
        assert!(pending.block() && !pending.block());
        assert_eq!(pending.candidate(), Some(&mut 7));
        pending.reject();
        assert!(!pending.block());
        assert_eq!(pending.candidate(), None);
        assert_eq!((pending.take(), pending), (Some(7), Pending::Nothing));
    }
}
