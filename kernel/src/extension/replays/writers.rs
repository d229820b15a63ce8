//! Finds out which lines of script write to some fields.

use rekindle_sorted::SortedMap;

use crate::Place;
use crate::recording::{host_field, store_key};
use crate::runtime::{Runtime, Traced};

/// For one field, within one input.
const MOST_PLACES: usize = 4;

/// The running script's place, with its pack.
pub(super) type Writer = (Place, String);

pub(crate) struct Writers {
    by_name: SortedMap<String, Written>,
    watches_the_host: bool,
}

#[derive(Default)]
pub(super) struct Written {
    /// In the input that is under way, the latest last.
    pub lately: Vec<Writer>,
    /// The last one before that, with its tick.
    pub earlier: Option<(Writer, u64)>,
    /// Of a field of the host's, when it was last looked at.
    hash: Option<u64>,
}

fn running(runtime: &Runtime) -> Option<Writer> {
    let file = runtime.meter.running()?;
    Some((runtime.meter.trail(&file.pack).site().ok()?.place(), file.pack.to_string()))
}

impl Written {
    fn note(&mut self, writer: Option<Writer>) {
        self.lately.retain(|known| Some(known) != writer.as_ref());
        self.lately.extend(writer);
        self.lately.drain(..self.lately.len().saturating_sub(MOST_PLACES));
    }
}

impl Writers {
    pub(super) fn of(names: impl Iterator<Item = String>) -> Self {
        let by_name = SortedMap::from_iter(names.map(|name| (name, Written::default())));
        Self { watches_the_host: by_name.keys().any(|name| name.starts_with(&host_field(""))), by_name }
    }

    pub fn follow(&mut self, runtime: &Runtime, traced: &Traced) {
        match traced {
            Traced::Write(pack, key, _) if let Some(written) = self.by_name.get_mut(&store_key(pack, key)) => {
                written.note(running(runtime));
            }
            // What the host has changed while no script was running is its own doing.
            Traced::Call(..) | Traced::Task { .. } | Traced::HostReturned => self.look_at_the_host(runtime),
            _ => {}
        }
    }

    fn look_at_the_host(&mut self, runtime: &Runtime) {
        if self.watches_the_host {
            runtime.visit_host_fields(&mut |field, hash, _| {
                if let Some(written) = self.by_name.get_mut(&host_field(field))
                    && written.hash.replace(hash) != Some(hash)
                {
                    written.note(running(runtime));
                }
            });
        }
    }

    /// What has been written so far counts as earlier.
    pub(super) fn begin_input(&mut self, runtime: &Runtime) {
        self.look_at_the_host(runtime);
        let tick = runtime.state.borrow().clock().world_ticks;
        for written in self.by_name.values_mut() {
            written.earlier = written.lately.drain(..).next_back().map(|it| (it, tick)).or(written.earlier.take());
        }
    }

    pub(super) fn into_written(self) -> SortedMap<String, Written> {
        self.by_name
    }
}
