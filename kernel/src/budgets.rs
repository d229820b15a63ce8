//! The limits that keep a pack from taking the host down.

use std::time::Duration;

use rekindle_vm::Limits;

/// What a pack may use. The defaults are far above honest use; see `docs/reference/limits.md` for what
/// they do and do not guarantee.
///
/// ```
/// let mut budgets = rekindle::Budgets::default();
/// budgets.call_time = std::time::Duration::from_millis(100);
/// let builder = rekindle::Kernel::<()>::in_memory().budgets(budgets);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budgets {
    /// Time for all that one pack does within one call from the host. What is due after that waits for the next
    /// update. A single handler is stopped at this time, not counting the host's functions or other packs'
    /// handlers, or after 100 million steps for each second of it. Default: 1 s.
    ///
    /// The longest pause in a call does not count, so a laptop may sleep. Nor does a call's first `store::save()`.
    /// A pack that is behind still answers when the host asks it for a result, until it has used this time again,
    /// or 100 ms if that is more.
    pub call_time: Duration,
    /// As `call_time`, for the top levels of one pack's files, and for one migration step. Default: 3 s.
    ///
    /// Compiling a pack has as much. So have its `patch_all`s, with 1 ms more for each definition, up to 15 s.
    pub load_time: Duration,
    /// Bytes that one pack's variables may hold, with those of its running call. Default: 256 MiB.
    ///
    /// It is an estimate, in which what copies share counts once. A pack is stopped at 15/16 of it, and a last
    /// doubling can briefly take twice that.
    pub memory: usize,
    /// Bytes that all packs may hold together, in variables, definitions and code. Default: 1 GiB.
    ///
    /// Beyond it, the packs that grow are stopped, or left out at loading. Any pack can have a 256th of it.
    pub total_memory: usize,
    /// Script calls inside one another. Default: 1,000.
    pub call_depth: usize,
    /// Arrays and maps inside one another in a variable. Default: 200.
    pub value_depth: usize,
    /// Variables that one pack's closures may hold at once. Default: 1,000,000.
    pub captures: usize,
    /// Events that one pack may emit before the queue runs dry, and that may wait for one pack. Default: 100,000.
    pub events: usize,
    /// Timers, subscriptions, scheduled events and tasks that one pack may have, of each. Default: 100,000.
    pub timers: usize,
    /// Definitions and patches in one pack. Default: 100,000.
    pub definitions: usize,
    /// Lines that one pack may log within one call from the host. Default: 5,000.
    pub log_lines: usize,
    /// A handler is switched off once it has failed throughout this many updates, among twice as
    /// many that it ran in. Default: 5.
    pub failures: u32,
    /// Bytes in one pack's store. Saving or opening it can take twelve times as many. Default: 64 MiB.
    pub store_size: usize,
    /// Bytes in all packs' stores together. Default: 128 MiB.
    pub total_store_size: usize,
    /// [Entities](crate::ecs) that one pack has made, and that still exist. All may have three times as many. Default: 20,000.
    pub entities: usize,
    /// Bytes to which packs can fill the components of one entity. A resource may have 64 times as many. Default: 16 KiB.
    pub entity_size: usize,
    /// Bytes in one script, manifest or file that a script reads. Default: 4 MiB.
    pub file_size: usize,
    /// Scripts in one pack. Default: 5,000.
    pub files: usize,
    /// Bytes that one zipped pack unpacks to. Default: 1 GiB.
    pub archive_size: usize,
    /// Files and folders in one zipped pack. Default: 50,000.
    pub archive_files: usize,
    /// Bytes in all the files of a pack that is a folder. Default: 16 GiB.
    pub folder_size: u64,
    /// Files and folders in such a pack. Default: 200,000.
    pub folder_files: usize,
    /// Bytes in all of one pack's scripts. Default: 64 MiB.
    pub scripts_size: usize,
    /// Bytes for the scripts and the lists of files of all installed packs. The largest give way. Default: 512 MiB.
    pub installed_size: usize,
    /// Bytes that one pack's translations take in memory. Those of all packs may take twice as many. Default: 256 MiB.
    pub translations_size: usize,
}

/// On the web, [`Budgets::for_the_web`].
impl Default for Budgets {
    fn default() -> Self {
        if crate::platform::IS_WEB { Self::for_the_web() } else { Self::for_a_desktop() }
    }
}

impl Budgets {
    /// Smaller sizes, which together fit the memory that a browser gives a module. To play with one
    /// [fingerprint](crate::Kernel::fingerprint) there and on a desktop, give both these.
    pub fn for_the_web() -> Self {
        Self {
            memory: 64 << 20,
            total_memory: 256 << 20,
            store_size: 16 << 20,
            total_store_size: 32 << 20,
            archive_size: 256 << 20,
            scripts_size: 16 << 20,
            installed_size: 64 << 20,
            translations_size: 32 << 20,
            ..Self::for_a_desktop()
        }
    }

    fn for_a_desktop() -> Self {
        let Limits { call_time, load_time, memory, total_memory, call_depth, value_depth, captures } =
            Limits::default();
        Self {
            call_time,
            load_time,
            memory,
            total_memory,
            call_depth,
            value_depth,
            captures,
            events: 100_000,
            timers: 100_000,
            definitions: 100_000,
            log_lines: 5_000,
            failures: 5,
            store_size: 64 << 20,
            total_store_size: 128 << 20,
            entities: 20_000,
            entity_size: 16 << 10,
            file_size: 4 << 20,
            files: 5_000,
            archive_size: 1 << 30,
            archive_files: 50_000,
            folder_size: 16 << 30,
            folder_files: 200_000,
            scripts_size: 64 << 20,
            installed_size: 512 << 20,
            translations_size: 256 << 20,
        }
    }

    /// Those that the machine enforces.
    pub(crate) fn limits(&self) -> Limits {
        let Self { call_time, load_time, memory, total_memory, call_depth, value_depth, captures, .. } = *self;
        Limits { call_time, load_time, memory, total_memory, call_depth, value_depth, captures }
    }

    /// These, with those of `own` that can differ from pack to pack.
    pub(crate) fn with_those_of_a_pack(self, own: Self) -> Self {
        let Self { call_time, load_time, memory, captures, events, timers, definitions, log_lines, store_size, .. } =
            own;
        Self { call_time, load_time, memory, captures, events, timers, definitions, log_lines, store_size, ..self }
    }
}

/// What one pack has used within one load, or one call from the host.
#[derive(Default)]
pub(crate) struct Spent {
    pub lines: usize,
    /// Since the queue was last empty.
    pub events: usize,
    /// Held by what it has defined, or by the events that it has emitted and that are still queued.
    pub bytes: usize,
    /// In the closures of its patches.
    pub time: Duration,
    /// It has been stopped for a storm, and may set off nothing more.
    pub stormed: bool,
}
