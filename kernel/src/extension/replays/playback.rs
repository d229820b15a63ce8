//! Plays a recording on a twin, with the choices that its player had made.

use std::any::Any;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use rekindle_sorted::SortedSet;
use rekindle_vm::size;

use super::again::list_of_packs;
use super::difference::SavedGame;
use super::{Difference, Recording};
use crate::extension::{Backstage, Blueprint, Script, Twin};
use crate::input::Input;
use crate::pack::PackId;
use crate::recording::{Destination, Heading, LARGEST, PlayRecorder, check_replaceable};
use crate::reload::Generation;
use crate::source::{Choices, SourceFile};
use crate::{Error, Notice, PackList, PackState, SavedWorld};

/// A recording, and all that it takes to play it as often as need be.
pub struct Playback<'a> {
    pub(super) recording: &'a Recording,
    blueprint: Blueprint,
    pub(super) fresh: &'a dyn Fn() -> Box<dyn Any>,
    equip: &'a dyn Fn(Backstage) -> Vec<Script>,
}

/// A twin and its host, which have yet to play, or have played, a recording.
pub struct Player {
    pub(super) twin: Twin,
    pub(super) host: Box<dyn Any>,
    _scripts: Vec<Script>,
}

impl Player {
    /// Calls `run` behind its scenes.
    pub fn enter<T>(&mut self, run: impl FnOnce(Backstage) -> T) -> T {
        self.twin.enter(&mut *self.host, run)
    }

    /// How its stores and its host's saved fields differ from those of another game.
    pub fn differences_from(&mut self, other: Backstage) -> Vec<Difference> {
        let other = SavedGame::of(other.0);
        self.enter(|stage| SavedGame::of(stage.0)).differences_from(&other)
    }
}

impl Recording {
    /// Of the installed packs, those run that it was played with, and what they need today.
    fn choices(&self, installed: &Blueprint) -> Choices {
        let Heading { packs, settings, language, allowed, .. } = &self.heading;
        let order = Vec::from_iter(packs.iter().map(|(id, ..)| id.clone()));
        let needs = installed.needs();
        let (mut wanted, mut open) =
            (SortedSet::new(), Vec::from_iter(order.iter().map(|id| PackId::from(id.as_str()))));
        while let Some(id) = open.pop() {
            if wanted.insert(id.clone()) {
                open.extend(needs.iter().filter(|(known, _)| *known == id).flat_map(|(_, needed)| needed.clone()));
            }
        }
        let disabled = needs.iter().filter(|(id, _)| !wanted.contains(id)).map(|(id, _)| id.to_string());
        let settings = String::from_iter(settings.iter().map(|(name, value)| format!("    {name:?}: {value},\n")));
        let mut choices = Choices::default();
        choices.pack_list = list_of_packs(&PackList { disabled: disabled.collect(), order, allowed: allowed.clone() });
        choices.settings = Some(Arc::new(SourceFile::new(&self.name, &format!("{{\n{settings}}}"))));
        choices.language = language.as_str().into();
        choices
    }

    /// A sentence for each way in which what plays it is not what has recorded it.
    fn changes_in(&self, (host, version): (&str, String), running: &Generation) -> Vec<String> {
        let Heading { packs, host: recorded_by, host_version, .. } = &self.heading;
        let mut changes = Vec::new();
        if (host, &version) != (recorded_by, host_version) {
            changes.push(format!("it was recorded by {recorded_by:?} {host_version:?}, and this is {host} {version}"));
        }
        for (id, version, hash) in packs {
            let pack = running.packs.get(id.as_str());
            let (id, version) = (id.escape_debug(), version.escape_debug().to_string());
            changes.extend(match pack.map(|pack| (pack.manifest.version.to_string(), pack.hash_of_scripts())) {
                None => Some(format!("the pack `{id}` {version} is missing, or does not load")),
                Some((today, _)) if today != version => {
                    Some(format!("the pack `{id}` has changed, from {version} to {today}"))
                }
                Some((_, today)) => (today != *hash).then(|| format!("the pack `{id}` has changed")),
            });
        }
        for pack in running.plan.folders.values().map(|candidate| &candidate.id).collect::<SortedSet<_>>() {
            if !packs.iter().any(|(id, ..)| **id == **pack) {
                let fate =
                    if running.packs.contains_key(pack) { "runs, since another needs it" } else { "is left out" };
                changes.push(format!("the pack `{pack}` was not in the recorded play, and {fate}"));
            }
        }
        changes
    }
}

impl<'a> Playback<'a> {
    /// `fresh` makes the state of a host that has just started. `equip` loads the extension's scripts,
    /// and is called only for a recording that has [other code](Recording::other_code).
    pub fn new(
        recording: &'a Recording,
        blueprint: Blueprint,
        fresh: &'a dyn Fn() -> Box<dyn Any>,
        equip: &'a dyn Fn(Backstage) -> Vec<Script>,
    ) -> Self {
        Self { recording, blueprint: blueprint.clone().with_choices(recording.choices(&blueprint)), fresh, equip }
    }

    /// A player whose packs have loaded.
    pub fn start(&self, on_notice: impl FnMut(Notice) + Send + 'static) -> Player {
        let (mut twin, mut host) = (self.blueprint.clone().start(on_notice), (self.fresh)());
        twin.take_choices();
        let _scripts = twin.enter(&mut *host, |stage| {
            // Also between its inputs, as when its world is opened again, nothing may act outside the game.
            stage.0.inputs.is_replaying.set(true);
            stage.0.reseed(self.recording.heading.seed);
            if self.recording.other_code().is_empty() { Vec::new() } else { (self.equip)(stage) }
        });
        Player { twin, host, _scripts }
    }

    /// A sentence for each pack that has changed or is missing, and for a host that is another.
    pub fn changes(&self, player: &mut Player) -> Vec<String> {
        player.enter(|stage| self.recording.changes_in(stage.host(), &stage.0.generation()))
    }

    /// One of its packs that is installed, and that the host has switched off.
    pub fn pack_left_out_by_the_host(&self, player: &mut Player) -> Option<String> {
        let was_played = |id: &String| self.recording.heading.packs.iter().any(|(known, ..)| known == id);
        let installed = player.enter(|stage| stage.installed_packs()).into_iter();
        installed.filter(|pack| pack.state == PackState::Disabled).map(|pack| pack.id).find(was_played)
    }

    /// Plays all of it, and compares nothing. `each_tick` is called after each tick.
    pub fn play(&self, player: &mut Player, mut each_tick: impl FnMut(Backstage)) {
        let mut steps = self.recording.steps();
        player.enter(|stage| {
            while let Some(step) = steps.next(drop) {
                stage.play_again(&step.input, step.circumstances);
                if matches!(step.input, Input::Tick(_)) {
                    each_tick(stage);
                }
            }
        });
    }

    /// The bytes of a recording of its inputs, with the results that they have today.
    ///
    /// # Errors
    /// That would be too large.
    pub fn record(&self, player: &mut Player) -> Result<Vec<u8>, Error> {
        player.enter(|stage| PlayRecorder::attach(stage.0, &Destination::Memory))?;
        self.play(player, |_| ());
        let bytes = player.enter(|stage| PlayRecorder::bytes_so_far(stage.0)).unwrap_or_default();
        if Recording::of_bytes(bytes.clone(), &self.recording.name)?.is_cut_short() {
            return Err(Error::File(format!("a recording may have {}, and this play takes more", size(LARGEST))));
        }
        Ok(bytes)
    }

    /// Writes [that](Self::record) to `path`. The file is replaced in one step.
    /// Returns the number of ticks.
    ///
    /// # Errors
    /// It cannot be written.
    pub fn rewrite(&self, player: &mut Player, path: &Path) -> Result<usize, Error> {
        check_replaceable(path)?;
        let bytes = self.record(player)?;
        crate::platform::replace_file(path, |file| file.write_all(&bytes))
            .map_err(|error| Error::File(format!("cannot write the recording {}: {error}", path.display())))?;
        Ok(self.recording.length.0)
    }
}

impl Twin {
    /// Starts afresh with a recording's choices, in a way that keeps the extension's scripts loaded, and plays it.
    /// Its last world stays open. Nothing is compared.
    pub fn play(&mut self, host: &mut dyn Any, recording: &Recording, equip: impl FnOnce(Backstage)) {
        self.choose_for_now(host, recording.choices(self.blueprint()));
        self.enter(host, |stage| {
            stage.0.reseed(recording.heading.seed);
            if !recording.other_code().is_empty() {
                equip(stage);
            }
            let (mut steps, mut left) = (recording.steps(), recording.length.1);
            while let Some(step) = steps.next(drop) {
                left -= 1;
                if left > 0 || step.input != Input::Close {
                    stage.play_again(&step.input, step.circumstances);
                }
            }
        });
    }
}

impl Backstage<'_> {
    /// Writes `saved` as a new world in the project's saves.
    ///
    /// # Errors
    /// The name is not allowed or is taken, or the world cannot be written.
    pub fn keep_as_new_world(self, name: &str, saved: &SavedWorld) -> Result<(), Error> {
        self.0.saves().ok_or_else(|| Error::Save("this kernel has no saves folder".into()))?.add(name, saved)
    }
}
