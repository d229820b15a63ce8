//! All of a world that belongs to no pack.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::host::HostText;

/// What `_world.ron` holds.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Record {
    pub clock: Duration,
    pub ticks: u64,
    /// `None` until the world is first played, and in format 1.
    pub seed: Option<u64>,
    /// The state of the generator of each pack that has rolled since the world got its seed.
    pub random: BTreeMap<Arc<str>, u64>,
    /// The version of each pack that the world was last played with.
    pub packs: Arc<BTreeMap<String, String>>,
    pub host: Option<HostText>,
}
