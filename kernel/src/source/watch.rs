//! Turns bursts of file events into one [`Hint`] a save.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, select};
use notify::event::{AccessKind, EventKind, ModifyKind};
use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use rekindle_sorted::SortedSet;
use walkdir::WalkDir;

use super::names::{is_clutter, is_scratch, is_zip};
use super::pack_file::is_data;
use super::{Choice, Hint, Layout};

/// Quiet that ends a single finished save.
const AFTER_SAVE: Duration = Duration::from_millis(4);
/// Quiet that ends a checkout, or a save that moves the old file away first.
const AFTER_BURST: Duration = Duration::from_millis(50);
/// Only Linux says when a file is closed.
const HEARS_OF_CLOSING: bool = cfg!(target_os = "linux");
/// How long a writer may hold a changed file open.
const WHILE_OPEN: Duration = if HEARS_OF_CLOSING { Duration::from_secs(1) } else { AFTER_BURST };
/// A folder that never falls quiet is read all the same.
const LONGEST_BURST: Duration = Duration::from_secs(3);

/// Watches a project until it is dropped.
pub(crate) struct Watcher {
    /// It is dropped first, which ends the thread.
    _stop: Sender<()>,
    _thread: crate::platform::Thread,
}

/// The operating system's watches, which are made anew whenever folders or links change.
struct Watches {
    layout: Layout,
    sender: Sender<notify::Result<Event>>,
    system: Option<RecommendedWatcher>,
    /// Each link's target, and the link.
    links: Vec<(PathBuf, PathBuf)>,
}

#[derive(Default)]
struct Burst {
    paths: SortedSet<PathBuf>,
    scripts: SortedSet<PathBuf>,
    open: SortedSet<PathBuf>,
    unsettled: bool,
    rewatch: bool,
    everything: bool,
}

impl Watcher {
    /// Listens from the moment it returns. `report` is told of each burst, or why watching broke.
    pub fn start(layout: Layout, report: impl Fn(Result<Hint, String>) + Send + 'static) -> Result<Self, String> {
        let (sender, events) = crossbeam_channel::unbounded();
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let mut watches = Watches { layout, sender, system: None, links: Vec::new() };
        watches.renew().map_err(|error| error.to_string())?;
        let listen = move || {
            while let Some(burst) = watches.next_burst(&events, &stopped) {
                // Files in a new folder raise no events, so it is watched first and read after.
                if (burst.rewatch || burst.everything)
                    && let Err(error) = watches.renew()
                {
                    report(Err(error.to_string()));
                }
                report(Ok(if burst.everything { Hint::Everything } else { Hint::Paths(Vec::from_iter(burst.paths)) }));
            }
        };
        let thread = crate::platform::spawn("rekindle watch", listen);
        Ok(Self { _stop: stop, _thread: thread.map_err(|error| error.to_string())? })
    }
}

impl Watches {
    fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.layout.pack_roots.iter().chain(self.layout.extension_roots())
    }

    fn renew(&mut self) -> notify::Result<()> {
        // Opening is left out of the mask, or the kernel's own reads would wake it for ever.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        // notify can follow links on Linux alone, so on every system their targets are watched here.
        let config = config.with_follow_symlinks(false);
        let sender = self.sender.clone();
        let mut system = RecommendedWatcher::new(move |event| drop(sender.send(event)), config)?;

        let tree = |root: &PathBuf| {
            // A pack may be a link, but none inside it is followed out of it.
            let is_of_packs = self.layout.pack_roots.contains(root);
            let walk =
                if is_of_packs { WalkDir::new(root).max_depth(1) } else { WalkDir::new(root).follow_links(true) };
            walk.into_iter()
                .filter_entry(|entry| entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy()))
        };
        let linked = self.roots().flat_map(tree).flatten().filter(walkdir::DirEntry::path_is_symlink);
        let choices = self.layout.choices.iter().flat_map(|folder| Choice::FILES.map(|it| folder.path_of(it)));
        let linked = linked.map(walkdir::DirEntry::into_path).chain(choices.filter(|path| path.is_symlink()));
        let links: Vec<_> = linked.filter_map(|link| Some((dunce::canonicalize(&link).ok()?, link))).collect();

        // A folder's replacement shows only from above it.
        let above_roots = self.roots().flat_map(|root| root.ancestors().skip(1).take(2));
        let mut above: SortedSet<&Path> =
            above_roots.chain(links.iter().filter_map(|(target, _)| target.parent())).collect();
        // While that folder does not exist, its making shows from the one above.
        above.extend(self.layout.choices.iter().flat_map(|folder| folder.path.ancestors().take(2)));
        for folder in above {
            // These may belong to someone else, and saves inside the project are seen without them.
            let _ = system.watch(folder, RecursiveMode::NonRecursive);
        }
        let linked_folders = links.iter().map(|(target, _)| target).filter(|target| target.is_dir());
        for root in self.roots().chain(linked_folders) {
            match system.watch(root, RecursiveMode::Recursive) {
                Err(error) if root.is_dir() && !matches!(error.kind, notify::ErrorKind::PathNotFound) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        (self.system, self.links) = (Some(system), links);
        Ok(())
    }

    /// Waits for events that matter, and then for quiet. `None` when told to stop.
    fn next_burst(&self, events: &Receiver<notify::Result<Event>>, stopped: &Receiver<()>) -> Option<Burst> {
        let mut burst = Burst::default();
        let (mut began, mut quiet) = (None, crossbeam_channel::never());
        loop {
            select! {
                recv(stopped) -> _ => return None,
                recv(quiet) -> _ => return Some(burst),
                recv(events) -> event => if self.note(event.ok()?, &mut burst) {
                    let now = crate::platform::now();
                    let latest = *began.get_or_insert(now) + LONGEST_BURST;
                    quiet = crossbeam_channel::after(latest.saturating_sub(now).min(burst.patience()));
                },
            }
        }
    }

    /// Adds an event to the burst, and says whether it mattered.
    fn note(&self, event: notify::Result<Event>, burst: &mut Burst) -> bool {
        let event = match event {
            Ok(event) if !event.need_rescan() => event,
            _ => {
                burst.everything = true;
                return true;
            }
        };
        let mut mattered = false;
        for path in &event.paths {
            let through_links = self.links.iter().filter_map(|(target, link)| {
                Some(link.iter().chain(path.strip_prefix(target).ok()?).collect::<PathBuf>())
            });
            for path in through_links.chain([path.clone()]) {
                mattered |= self.note_path(event.kind, path, burst);
            }
        }
        mattered
    }

    fn note_path(&self, kind: EventKind, path: PathBuf, burst: &mut Burst) -> bool {
        let renamed = matches!(kind, EventKind::Modify(ModifyKind::Name(_)));
        let came_or_went = renamed || kind.is_create() || kind.is_remove();
        if self.roots().chain(self.layout.choices.iter().map(|it| &it.path)).any(|root| root.starts_with(&path)) {
            burst.everything |= came_or_went;
            return came_or_went;
        }
        let inside = self.roots().find_map(|root| path.strip_prefix(root).ok());
        let is_wanted = |inside: &Path| !inside.iter().any(|part| is_clutter(&part.to_string_lossy()));
        if !inside.is_some_and(is_wanted) && self.layout.choice_at(&path).is_none() {
            return false;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // These are read whole, so their writer is waited for.
        let is_script = name.ends_with(".rhai") || is_data(&name) || is_zip(&name);
        let was_written = match kind {
            EventKind::Access(AccessKind::Close(_)) => true,
            EventKind::Modify(_) => !HEARS_OF_CLOSING,
            _ => false,
        };
        if !is_script && !came_or_went && (!was_written || is_scratch(&name) || path.is_dir()) {
            return false;
        }
        let now = came_or_went.then(|| path.symlink_metadata());
        let is_plain_file = now.as_ref().is_none_or(|now| now.as_ref().is_ok_and(std::fs::Metadata::is_file));
        burst.rewatch |= !is_plain_file && matches!(now, Some(Ok(_)));
        // A name with another ending that has gone was an editor's temporary file.
        burst.unsettled |= !is_plain_file && (is_script || path.extension().is_none());
        if is_script {
            burst.unsettled |= kind.is_remove();
            match kind {
                EventKind::Create(_) | EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any) if is_plain_file => {
                    if !HEARS_OF_CLOSING && looks_finished(&path) {
                        burst.open.remove(&path);
                    } else {
                        burst.open.insert(path.clone());
                    }
                }
                EventKind::Access(AccessKind::Close(_))
                | EventKind::Remove(_)
                | EventKind::Modify(ModifyKind::Name(_)) => {
                    burst.open.remove(&path);
                }
                _ => {}
            }
            burst.scripts.insert(path.clone());
        }
        burst.paths.insert(path);
        true
    }
}

/// Whether a file ends with a whole line. One that is being written is empty, or nearly always cut
/// inside a line. If this is wrong, the rest of the write starts another reload.
fn looks_finished(path: &Path) -> bool {
    let last_byte = || -> std::io::Result<u8> {
        let (mut file, mut byte) = (File::open(path)?, [0]);
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut byte)?;
        Ok(byte[0])
    };
    matches!(last_byte(), Ok(b'\n'))
}

impl Burst {
    fn patience(&self) -> Duration {
        if !self.open.is_empty() {
            WHILE_OPEN
        } else if self.unsettled || self.rewatch || self.everything || self.scripts.len() != 1 {
            AFTER_BURST
        } else {
            AFTER_SAVE
        }
    }
}

#[cfg(test)]
mod tests {
    use notify::event::Flag;

    use super::*;

    #[test]
    fn a_file_that_is_missing_empty_or_cut_inside_a_line_is_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("main.rhai");
        assert!(!looks_finished(&path));
        for (text, is_finished) in [("", false), ("print(1);\npri", false), ("print(1);\r\n", true)] {
            std::fs::write(&path, text).unwrap();
            assert_eq!(looks_finished(&path), is_finished, "{text:?}");
        }
    }

    #[test]
    fn an_overflowed_queue_has_everything_read_again() {
        let (sender, events) = crossbeam_channel::unbounded();
        let watches = Watches { layout: Layout::default(), sender: sender.clone(), system: None, links: Vec::new() };
        sender.send(Ok(Event::new(EventKind::Other).set_flag(Flag::Rescan))).unwrap();
        assert!(watches.next_burst(&events, &crossbeam_channel::never()).unwrap().everything);
    }
}
