//! The rest of the project, as one file sees it: other files, kinds, ids, events and actions.
//!
//! A pack that is not running may hold anything, so nothing in its namespace gets a warning.

use std::cell::{OnceCell, RefCell};

use foldhash::{HashMap, HashSet};
use rekindle_vm::diagnostic::{nearest, unknown};
use rekindle_vm::syntax::{Chain, LinkKind};
use rhai::ImmutableString;

use crate::analyser::{Analyser, Script};
use crate::natives::Natives;
use crate::survey::{Survey, Uses};
use crate::{Kind, Model, Ty};

pub(crate) struct Project<'a> {
    pub path: &'a str,
    /// Empty for a script that belongs to no pack.
    pub pack: &'a str,
    pub survey: &'a Survey,
    /// The text is the one that the kernel has read.
    pub is_saved: bool,
    pub natives: Natives<'a>,
    pub model: &'a Model,
    analyser: &'a Analyser,
    script: &'a Script,
    /// The answers of [`may_be_a_key`](Self::may_be_a_key).
    keys: RefCell<HashMap<String, bool>>,
    /// What the texts declare that the kernel has not read.
    fields_to_be: OnceCell<HashSet<ImmutableString>>,
}

/// `pack:name`, unless `name` has a namespace already.
pub(crate) fn qualified(pack: &str, name: &str) -> String {
    if name.contains(':') { name.to_owned() } else { format!("{pack}:{name}") }
}

/// As [`nearest`], for names with a namespace. A long namespace must not make all its names alike,
/// and nor must a long ending such as `_changed`.
pub(crate) fn nearest_qualified<'n>(typed: &str, known: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
    let Some((pack, name)) = typed.split_once(':') else { return nearest(typed, known) };
    let known = Vec::from_iter(known.into_iter().filter_map(|full| Some((full.split_once(':')?, full))));
    let names = known.iter().filter(|((theirs, _), _)| *theirs == pack).map(|((_, name), _)| *name);
    let meant = nearest(name, names.filter(|known| *known != name));
    let meant = meant.filter(|meant| strsim::osa_distance(name, meant) <= 2).map(|meant| (pack, meant));
    let same_name = || known.iter().filter(|((theirs, it), _)| *it == name && *theirs != pack).min();
    known.iter().find(|(parts, _)| Some(*parts) == meant).or_else(same_name).map(|(_, full)| *full)
}

impl<'a> Project<'a> {
    pub fn new(analyser: &'a Analyser, path: &'a str, script: &'a Script, survey: &'a Survey, is_saved: bool) -> Self {
        Self {
            path,
            pack: script.pack.as_deref().unwrap_or_default(),
            survey,
            is_saved,
            natives: analyser.natives(Some(script)),
            model: &analyser.model,
            analyser,
            script,
            keys: RefCell::default(),
            fields_to_be: OnceCell::new(),
        }
    }

    /// Whether the file is a test, a hook or the like, and not a pack's own.
    pub fn is_script(&self) -> bool {
        self.script.extras.is_some()
    }

    pub fn is_running(&self, pack: &str) -> bool {
        self.model.packs.get(pack).is_some_and(|pack| pack.is_running)
    }

    /// Of the saved text, if that has loaded.
    pub fn loaded_survey(&self) -> Option<&'a Survey> {
        let has_loaded = !self.is_script() && self.is_running(self.pack);
        self.script.saved.as_ref().filter(|_| has_loaded)?.survey(&self.model.engine)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.model.packs.get(self.pack).into_iter().flat_map(|pack| &pack.dependencies).flatten().map(|id| &**id)
    }

    /// Whether a pack that this one can do without is not there.
    pub fn lacks_a_dependency(&self) -> bool {
        self.dependencies().any(|id| !self.is_running(id))
    }

    /// Whether some pack could have this id, although none is running under it.
    pub fn has_heard_of(&self, pack: &str) -> bool {
        pack == "test"
            || self.model.folders.values().any(|id| **id == *pack)
            || self.dependencies().any(|id| id == pack)
    }

    /// Each file's pack and survey. Files are parsed as they are reached, so this one comes first.
    fn surveys(&self) -> impl Iterator<Item = (&'a str, Option<&'a Survey>)> + use<'a> {
        let (path, engine) = (self.path, &self.model.engine);
        let others = self.analyser.scripts.iter().filter(move |(other, _)| *other != path);
        let others = others.map(move |(_, it)| (it.pack.as_deref().unwrap_or_default(), it.survey(engine)));
        std::iter::once((self.pack, Some(self.survey))).chain(others)
    }

    pub fn any_file(&self, holds: impl Fn(&Survey) -> bool) -> bool {
        self.surveys().any(|(_, survey)| survey.is_some_and(&holds))
    }

    /// Whether a file of the pack in whose namespace `name` is declares it, by its full or its short name.
    fn is_declared(&self, name: &str, has: impl Fn(&Survey, &str) -> bool) -> bool {
        let Some((pack, short)) = name.split_once(':') else { return false };
        let has = |survey: &Survey| has(survey, name) || has(survey, short);
        let of_the_pack = |(path, it): &(&String, &Script)| it.pack.as_deref() == Some(pack) && *path != self.path;
        let mut others = self.analyser.scripts.iter().filter(of_the_pack);
        pack == self.pack && has(self.survey) || others.any(|(_, it)| it.survey(&self.model.engine).is_some_and(has))
    }

    /// Whether an unsaved text may be about to declare this field.
    pub fn is_field_to_be(&self, field: &str) -> bool {
        let short = field.split_once(':').map_or(field, |(_, short)| short);
        let fields = self.fields_to_be.get_or_init(|| {
            let is_edited = |it: &&Script| it.unsaved.as_ref().is_some_and(|new| !it.is_saved_as(new));
            let others =
                self.analyser.scripts.values().filter(is_edited).filter_map(|it| it.survey(&self.model.engine));
            let edited = others.chain((!self.is_saved).then_some(self.survey));
            edited.flat_map(|survey| survey.declared_fields.iter().cloned()).collect()
        });
        fields.contains(field) || fields.contains(short)
    }

    /// Whether some map has this key, and so may hold a closure that is called as a method.
    pub fn may_be_a_key(&self, name: &str) -> bool {
        let known = self.keys.borrow().get(name).copied();
        known.unwrap_or_else(|| {
            let is_a_key = self.any_file(|survey| survey.methods.contains(name));
            self.keys.borrow_mut().insert(name.into(), is_a_key);
            is_a_key
        })
    }
}

/// Imports.
impl<'a> Project<'a> {
    /// The path of the file that an `import` in the file `from` names. `None` if its pack is not there.
    pub fn import(&self, from: &str, written: &str) -> Result<Option<String>, String> {
        let script = if from == self.path { Some(self.script) } else { self.analyser.scripts.get(from) };
        let Some(script) = script else { return Ok(None) };
        // A path that is computed has been noted as empty.
        if written.is_empty() {
            return Ok(None);
        }
        let own = script.pack.as_deref();
        let (named, name) = self.model.rules.import(own, written)?;
        let inside = |folder: &str| {
            Some(format!("{folder}/{name}.rhai")).filter(|path| self.analyser.scripts.contains_key(path))
        };
        if own.is_some_and(|own| self.model.packs.get(own).is_none_or(|pack| pack.dependencies.is_none())) {
            return Ok(None);
        }
        let Some(id) = named.or(own) else { return Ok(from.split_once('/').and_then(|(folder, _)| inside(folder))) };
        let Some(pack) = self.model.packs.get(id) else { return Ok(None) };
        match inside(&pack.folder).or_else(|| Some(pack.scripts.get(name)?.path().to_owned())) {
            Some(path) => Ok(Some(path)),
            None => {
                Err(format!("in {}: {}", pack.folder, unknown("file", name, pack.scripts.keys().map(String::as_str))))
            }
        }
    }

    pub fn survey_of(&self, path: &str) -> Option<&'a Survey> {
        if path == self.path { Some(self.survey) } else { self.analyser.scripts.get(path)?.survey(&self.model.engine) }
    }
}

/// Kinds, ids and the types that are declared.
impl<'a> Project<'a> {
    pub fn kind(&self, name: &str) -> Option<&'a Kind> {
        self.model.kinds.get(name)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.model.kinds.keys().map(|name| &**name)
    }

    pub fn is_unknown_kind(&self, name: &str) -> bool {
        self.kind(name).is_none()
            && name.split_once(':').is_none_or(|(pack, _)| self.is_running(pack))
            && !self.is_declared(name, |survey, name| survey.kinds.may_have(name))
    }

    pub fn is_unknown_setting(&self, name: &str) -> bool {
        !self.model.settings.contains(name) && !self.is_declared(name, |survey, name| survey.settings.may_have(name))
    }

    /// The kind of a definition with this id: `kind` or, without that, any.
    pub fn kind_of_id(&self, kind: Option<&str>, id: &str) -> Option<String> {
        let has = |kind: &&str| {
            self.kind(kind).is_some_and(|kind| kind.ids.contains(id))
                || self.model.rules.is_former_id(kind, id)
                || !self.is_saved
                    && self.is_declared(id, |it, id| it.defined.get(*kind).is_some_and(|ids| ids.contains(id)))
        };
        match kind {
            Some(kind) => Some(kind).filter(has).map(String::from),
            None => self.kinds().find(has).map(String::from),
        }
    }

    /// Whether a file spells out its `define`, which may be unsaved, or wait for another pack.
    pub fn is_id_to_be(&self, kind: Option<&str>, id: &str) -> bool {
        self.is_declared(id, |survey, id| {
            survey.defined.iter().any(|(of, ids)| kind.is_none_or(|kind| of == kind) && ids.contains(id))
        })
    }

    pub fn ids(&self, kind: Option<&str>) -> Vec<&'a str> {
        let kinds = self.model.kinds.iter().filter(|(name, _)| kind.is_none_or(|kind| *kind == ***name));
        kinds.flat_map(|(_, kind)| &kind.ids).map(|id| &**id).collect()
    }

    /// What a definition of a kind is.
    pub fn definition(&self, kind: &str) -> Ty {
        self.kind(kind).map(|kind| kind.definition.clone()).unwrap_or_default()
    }

    /// What a definition's handler is given.
    pub fn handler_payload(&self, kind: &str, handler: &str) -> Ty {
        self.kind(kind).and_then(|kind| kind.handlers.get(handler)).cloned().unwrap_or_default()
    }

    /// What a function of the kernel's or the host's gives, by the name in its signature.
    pub fn result_named(&self, name: &str) -> Ty {
        let name = name.strip_suffix('?').unwrap_or(name);
        self.model.types.get(name).cloned().unwrap_or_else(|| Ty::named(name))
    }
}

/// Entities.
impl<'a> Project<'a> {
    /// The last of a chain's fields that is named as a component is, before any method.
    pub fn component_in<'c>(&self, chain: &'c Chain) -> Option<&'c str> {
        let components = &self.model.ecs.as_ref()?.components;
        let names = chain.links.iter().map_while(|link| match &link.kind {
            LinkKind::Field(key) => Some(Some(key.text())),
            LinkKind::Index(index) => Some(index.text()),
            LinkKind::Method { .. } => None,
        });
        names.flatten().filter(|name| components.member(name).is_some()).last().map(ImmutableString::as_str)
    }
}

/// Events and actions.
impl<'a> Project<'a> {
    /// What an event's handlers are given.
    pub fn payload(&self, event: &str) -> Ty {
        self.model.events.get(event).map(|event| event.payload.clone()).unwrap_or_default()
    }

    pub fn is_pack_event(&self, name: &str) -> bool {
        self.model.rules.is_pack_event(name)
    }

    /// Whether it is neither the kernel's, nor the host's, nor named as a pack's would be.
    pub fn is_unknown_event(&self, name: &str) -> bool {
        !self.is_pack_event(name) && !self.model.events.contains_key(name)
    }

    /// A declared event is an offer to packs that may not have been written yet.
    pub fn is_declared_event(&self, event: &str) -> bool {
        self.model.events.contains_key(event) || self.is_declared(event, |survey, name| survey.events.may_have(name))
    }

    /// Whether some file may name this event in the calls that `uses` picks.
    fn may_be_used(&self, event: &str, uses: fn(&Survey) -> &Uses) -> bool {
        let home = event.split(':').next().unwrap_or_default();
        let is_used = |(pack, survey): (&str, Option<&Survey>)| match survey {
            Some(survey) => uses(survey).may_have(event) || pack == home && uses(survey).has_computed,
            None => pack == home,
        };
        self.surveys().any(is_used)
            || self.any_file(|survey| uses(survey).has_computed) && self.any_file(|survey| survey.loose.may_have(event))
            || self.any_file(|survey| survey.loose.names.contains(event))
    }

    pub fn may_be_emitted(&self, event: &str) -> bool {
        self.under_any_name(event, |event| self.may_be_used(event, |survey| &survey.emitted))
    }

    pub fn may_be_handled(&self, event: &str) -> bool {
        self.under_any_name(event, |event| {
            self.model.heard.contains(event) || self.may_be_used(event, |survey| &survey.handled)
        })
    }

    fn under_any_name(&self, event: &str, holds: impl Fn(&str) -> bool) -> bool {
        holds(event) || self.model.rules.synonyms(event).iter().any(|synonym| holds(synonym))
    }

    /// Whether someone takes what its handlers return. Of the host, only its documentation tells.
    pub fn is_asked(&self, event: &str) -> bool {
        match self.model.events.get(event).and_then(|event| event.host_says.as_ref()) {
            Some(about) => {
                let about = about.to_lowercase();
                about.contains("handler") && ["return", "answer"].iter().any(|word| about.contains(word))
            }
            None => self.is_pack_event(event) && self.any_file(|survey| survey.asked.names.contains(event)),
        }
    }

    /// The declared events of packs, and those in the calls that `uses` picks.
    pub fn pack_events(&self, uses: fn(&Survey) -> &Uses) -> Vec<&'a str> {
        let used = self.surveys().flat_map(|(_, survey)| survey).flat_map(|it| &uses(it).names).map(|it| it.as_str());
        let declared = self.model.events.keys().map(|name| &**name).filter(|name| self.is_pack_event(name));
        used.chain(declared).collect()
    }

    pub fn may_be_an_action(&self, name: &str) -> bool {
        let (pack, short) = name.split_once(':').unwrap_or((self.pack, name));
        let declares = |(theirs, survey): (&str, Option<&Survey>)| {
            survey.is_none_or(|it| it.actions.may_have(short) || theirs == pack && it.actions.has_computed)
        };
        self.model.actions.iter().any(|known| known == name || known == short)
            || pack != self.pack && !self.is_running(pack)
            || self.surveys().any(declares)
    }

    pub fn actions(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let own = self.survey.actions.names.iter().map(|name| name.as_str());
        self.model.actions.iter().map(String::as_str).chain(own)
    }
}
