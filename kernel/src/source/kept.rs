//! The memory that all packs' data files share. A file that finds no room is read when it is asked for.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_KEPT: usize = 256 << 20;

/// A clone counts the same bytes.
#[derive(Clone, Default)]
pub(super) struct Kept(Arc<AtomicUsize>);

/// One file's bytes, which count until this is dropped.
pub(super) struct Share(Kept, usize);

impl Kept {
    pub fn share(&self, bytes: usize) -> Option<Share> {
        let with_more = |kept: usize| kept.checked_add(bytes).filter(|all| *all <= MOST_KEPT);
        self.0.fetch_update(Relaxed, Relaxed, with_more).ok().map(|_| Share(self.clone(), bytes))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_comes_back_when_a_file_is_gone() {
        let kept = Kept::default();
        let most = kept.share(MOST_KEPT - 1).unwrap();
        assert!(kept.share(2).is_none() && kept.share(usize::MAX).is_none());
        drop(most);
        assert!(kept.share(MOST_KEPT).is_some());
    }
}
