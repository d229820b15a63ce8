//! Runs one pack's files in staging, where they can declare but not act.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use parking_lot::Mutex;
use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::{Diagnostic, Place, with_help};
use rekindle_vm::{Engine, Environment, File, Frozen, Meter, Outcome, Owner, Replay, Trail};

use super::data_files::DataFiles;
use super::generation::Bytes;
use super::permissions::warning_of_unknown_permission;
use super::preferences::Uses;
use super::rerun::{Rerun, Sight};
use super::view::Seen;
use super::{BuildContext, Generation, Importer, Pack, Target};
use crate::budgets::Spent;
use crate::content::{Catalog, Content, Lists, Name, Problem, Reference, Setting};
use crate::event::{Handle, Registered};
use crate::pack::Manifest;
use crate::platform::ENVIRONMENT;
use crate::source::PackSource;
use crate::state::seeded;
use crate::{Budgets, Notice};

/// After this many, the rest of a pack's problems are probably the same one.
const MOST_PROBLEMS: usize = 50;
/// Compiled code takes about so many bytes for each of its text.
const BYTES_FOR_ONE_OF_TEXT: usize = 16;

pub(crate) struct Load {
    pub context: Arc<BuildContext>,
    pub manifest: Arc<Manifest>,
    source: Arc<PackSource>,
    /// For its sources and the player's choices. Of its packs, only `visible` may be looked at.
    pub around: Generation,
    pub uses: Arc<Mutex<Uses>>,
    pub owner: Arc<Owner>,
    pub(super) visible: Vec<Arc<Pack>>,
    meter: Meter,
    importer: Importer,
    pub(super) role: Role,
    pub(super) draft: RefCell<Draft>,
    pub seen: Seen,
    pub data_files: RefCell<DataFiles>,
    pub said: RefCell<Vec<Notice>>,
    pub spent: RefCell<Spent>,
    pub dice: RefCell<fastrand::Rng>,
}

pub(super) enum Role {
    Declaring,
    /// It runs a migration of a pack that has loaded, so nothing more can be declared.
    Migrating,
    /// It runs the closure of a patch of a pack that has loaded.
    Rerunning(Rerun),
}

#[derive(Default)]
pub(crate) struct Draft {
    pub content: Content,
    pub registered: Registered,
    pub settings: SortedMap<Name, Arc<Setting>>,
    pub mutes: Vec<Handle>,
    pub migrations: SortedMap<u32, super::Migration>,
    /// Definitions and patches, refused ones too.
    pub declarations: usize,
    pub mentions: Vec<Mention>,
    pub lists: Lists,
    /// The kind and id of each refused definition, so that references to it add no second error.
    pub refused: Vec<(Name, Name)>,
    pub problems: Vec<Diagnostic>,
}

/// What one declaration refers to, which has to exist by the end of the load.
pub(crate) struct Mention {
    /// The declaration, as a message names it.
    pub by: String,
    pub trail: Trail,
    pub kinds: Vec<Name>,
    pub references: Vec<Reference>,
}

/// What came of a load, with what it printed.
pub(super) type Loaded = (Result<Arc<Pack>, Vec<Diagnostic>>, Vec<Notice>);

impl Load {
    pub(super) fn new(
        context: &Arc<BuildContext>,
        around: &Generation,
        manifest: Arc<Manifest>,
        source: Arc<PackSource>,
        visible: Vec<Arc<Pack>>,
    ) -> Self {
        let limits = context.declared.budgets_of(&manifest.id, &around.plan).limits();
        Self {
            context: context.clone(),
            around: around.clone(),
            uses: Arc::default(),
            owner: Owner::with_limits(manifest.id.clone(), Some(limits)),
            dice: seeded(context.declared.seed, &manifest.id).into(),
            meter: Meter::with_limits(&context.compiler.engine, limits, !context.declared.deterministic),
            manifest,
            source,
            visible,
            importer: Importer::default(),
            role: Role::Declaring,
            seen: Seen::default(),
            data_files: RefCell::default(),
            draft: RefCell::default(),
            said: RefCell::default(),
            spent: RefCell::default(),
        }
    }

    pub(super) fn for_migration(context: &Arc<BuildContext>, around: &Generation, pack: &Arc<Pack>) -> Self {
        let visible = pack.visible.iter().chain([pack]).cloned().collect();
        let load = Self::new(context, around, pack.manifest.clone(), pack.source.clone(), visible);
        Self { owner: pack.owner.clone(), role: Role::Migrating, ..load }
    }

    /// A setting or a text that the closure reads counts as read by its pack's load.
    pub(super) fn for_rerun(context: &Arc<BuildContext>, around: &Generation, pack: &Arc<Pack>, rerun: Rerun) -> Self {
        let (owner, uses) = (rerun.replay.stand_in.clone(), pack.uses.clone());
        Self { owner, uses, role: Role::Rerunning(rerun), ..Self::for_migration(context, around, pack) }
    }

    pub fn budgets(&self) -> &Budgets {
        self.context.declared.budgets_of(&self.manifest.id, &self.around.plan)
    }

    pub(super) fn call<T>(&self, call: impl FnOnce() -> Outcome<T>) -> Result<T, Box<Diagnostic>> {
        ENVIRONMENT
            .set(self, || self.meter.run(self, Some(self.meter.now()), (None, self.budgets().load_time), call))
            .map_err(|failed| failed.problem)
    }

    pub(super) fn run(self) -> Loaded {
        let (id, compiler) = (&self.manifest.id, &self.context.compiler);
        let (mut programs, mut unreadable) = (Vec::new(), Vec::new());
        for file in self.source.scripts.values() {
            match compiler.compile(file, compiler.flavour) {
                Ok(program) => programs.push(program),
                Err(problem) => unreadable.push(problem.in_pack(id)),
            }
        }
        let ran = match self.source.scripts.get("main") {
            Some(_) => self.call(|| self.run_file(None, &Target { pack: None, name: "main" })).map(drop),
            None if self.source.scripts.is_empty() && !self.has_misnamed_main() => Ok(()),
            None => {
                let message = with_help(format!("{} has no main.rhai", self.source.folder), "add one; it may be empty");
                Err(Diagnostic::error(message).at(Place::start_of(self.manifest.file.path())).into())
            }
        };
        match ran {
            Ok(()) => {
                self.finish_renames();
                self.check_mentions();
                self.warn_of_misspelt_events();
            }
            Err(problem) => self.draft.borrow_mut().problems.push(*self.importer.take_unreadable().unwrap_or(problem)),
        }
        let Draft { content, mut registered, settings, mutes, migrations, mut problems, .. } = self.draft.take();
        let mut said = self.said.take();
        if !problems.is_empty() {
            problems.iter_mut().for_each(|problem| problem.pack = Some(id.to_string()));
            unreadable.retain(|problem| !problems.contains(problem));
            problems.append(&mut unreadable);
            return (Err(problems), said);
        }
        for mut problem in unreadable {
            problem.severity = crate::Severity::Warning;
            problem.help.get_or_insert_with(|| "nothing imports this file yet, so the pack has loaded".into());
            said.push(Notice::Problem(problem));
        }
        said.extend(warning_of_unknown_permission(&self.context.declared, &self.manifest).map(Notice::Problem));
        registered.finish();
        let text: usize = programs.iter().map(|program| program.source.text().map_or(0, str::len)).sum();
        let fixed = text * BYTES_FOR_ONE_OF_TEXT + self.spent.borrow().bytes;
        let bytes = Bytes { fixed, variables: self.owner.measure_after_loading() };
        let frozen_variables =
            Arc::new(if content.has_closures() { Frozen::of(&self.owner) } else { Frozen::default() });
        let variables = self.context.declared.keep(self.owner.save_variables());
        let Self { manifest, source, owner, visible, importer, uses, .. } = self;
        let files = importer.take_files();
        (
            Ok(Arc::new(Pack {
                manifest,
                source,
                owner,
                visible,
                files,
                programs,
                content,
                registered,
                settings,
                uses,
                mutes,
                migrations,
                variables,
                frozen_variables,
                bytes,
            })),
            said,
        )
    }

    /// Such as `main.rhai.txt`, which Notepad makes.
    fn has_misnamed_main(&self) -> bool {
        self.source.files.keys().any(|path| path.to_lowercase().starts_with("main.rh"))
    }

    /// Lends the settings of the loading pack so far, or those of a dependency. Any other pack has none.
    pub fn with_settings_of<T>(&self, id: &str, read: impl FnOnce(&SortedMap<Name, Arc<Setting>>) -> T) -> T {
        match self.sees(id) {
            Some(pack) => read(&pack.settings),
            None if *id == *self.manifest.id => read(&self.draft.borrow().settings),
            None => read(&SortedMap::new()),
        }
    }

    /// The draft, for a declaration by the function `what`.
    pub fn draft(&self, what: &str) -> Outcome<RefMut<'_, Draft>> {
        match &self.role {
            Role::Migrating => Err(format!("`{what}` cannot be used in a migration").into()),
            Role::Rerunning(Rerun { sight: Sight::Everything(_), .. }) => {
                let message = format!("`{what}` cannot be used in the closure of a `patch_all`");
                Err(with_help(message, "that runs after all packs have loaded, and can only return fields").into())
            }
            _ => Ok(self.draft.borrow_mut()),
        }
    }

    /// Whether it runs a closure for the second time, so that all which that declares has been declared.
    pub fn is_repeating(&self) -> bool {
        matches!(self.role, Role::Rerunning(Rerun { sight: Sight::Before(_), .. }))
    }

    /// Cancels one of this load's own subscriptions or timers. Another pack's may be running, and
    /// is left alone until this load goes live.
    pub fn cancel(&self, handle: &Handle) -> Outcome<()> {
        let mut draft = self.draft("cancel")?;
        if handle.belongs_to(&self.owner) {
            handle.set_cancelled(true);
        } else if !draft.mutes.contains(handle) {
            draft.mutes.push(handle.clone());
        }
        Ok(())
    }

    /// Notes errors and lets the load go on, so that one save shows them all.
    pub fn note_errors(&self, trail: &Trail, found: Vec<Problem>) -> Outcome<()> {
        let problems = &mut self.draft.borrow_mut().problems;
        problems
            .extend(found.into_iter().take(MOST_PROBLEMS).map(|it| self.error(trail, it.field.as_ref(), it.message)));
        if problems.len() >= MOST_PROBLEMS {
            return Err(self.meter.stop(format!("stopped after {MOST_PROBLEMS} errors")));
        }
        Ok(())
    }

    /// An error where `key` is written, in a data file or in a script, or else at the call.
    fn error(&self, trail: &Trail, key: Option<&rekindle_vm::Key>, message: String) -> Diagnostic {
        match key.and_then(|key| self.data_files.borrow().site_of(key)) {
            Some(site) => site.error(message),
            None => trail.error(key, message),
        }
    }

    pub fn is_migrating(&self) -> bool {
        matches!(self.role, Role::Migrating)
    }

    pub fn sees(&self, id: &str) -> Option<&Arc<Pack>> {
        let id = self.around.plan.todays_id(id);
        self.visible.iter().find(|pack| **pack.id() == *id)
    }

    fn check_mentions(&self) {
        let draft = self.draft.borrow();
        let is_refused = |it: &Reference| draft.refused.iter().any(|(kind, id)| *kind == it.kind && **id == it.id);
        let problems = draft.mentions.iter().flat_map(|Mention { by, trail, kinds, references }| {
            let kinds = kinds.iter().filter_map(move |kind| Some((None, self.need_kind(kind).err()?)));
            // Whether one that is removed still has references is known only when all patches have applied.
            let is_missing = |it: &&Reference| !is_refused(it) && self.find_plain(&it.kind, &it.id).is_none();
            let references = references.iter().filter(is_missing).filter_map(move |it| {
                let why = self.explain_absence(&it.id, self.need(&it.kind, &it.id).err()?);
                Some((it.key.as_ref(), format!("field `{}` refers to an {why}", it.field)))
            });
            kinds.chain(references).map(move |(key, why)| self.error(trail, key, format!("{by}: {why}")))
        });
        let problems = Vec::from_iter(problems.take(MOST_PROBLEMS));
        drop(draft);
        self.draft.borrow_mut().problems.extend(problems);
    }

    /// Replaces the help of an "unknown" message, if the cause is that `name`'s pack is out of sight.
    pub fn explain_absence(&self, name: &str, unknown: String) -> String {
        match name.split_once(':') {
            Some((pack, _)) if *pack != *self.manifest.id && self.sees(pack).is_none() => {
                let help = match self.manifest.dependencies.contains_key(pack) {
                    true => format!(
                        "`{pack}` is optional, and has not loaded before this pack; ask `has_pack(\"{pack}\")` first"
                    ),
                    false => format!("a loading pack sees only its dependencies; is `{pack}` missing from `depends`?"),
                };
                with_help(unknown.lines().next().unwrap_or_default(), help)
            }
            _ => unknown,
        }
    }

    /// Runs a file of `pack`, or of the loading one, unless this load or a dependency's has.
    fn run_file(&self, pack: Option<&Pack>, target: &Target) -> Outcome<Arc<File>> {
        let (id, source) = pack.map_or((&self.manifest.id, &self.source), |pack| (pack.id(), &pack.source));
        let text = target.find_in(source)?;
        if let Some(file) = pack.and_then(|_| self.visible.iter().find_map(|pack| pack.files.get(text.path()))) {
            return Ok(file.clone());
        }
        let compile = || self.context.compiler.compile(text, self.context.compiler.flavour);
        let make = || Ok(File::new(compile()?, id.clone(), self.owner.clone(), None));
        Ok(self.importer.run(self, text.path(), make)?.0)
    }
}

impl Environment for Load {
    fn engine(&self) -> &Engine {
        &self.context.compiler.engine
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn loading(&self) -> Option<&Arc<Owner>> {
        Some(&self.owner)
    }

    fn replay(&self) -> Option<&Replay> {
        if let Role::Rerunning(rerun) = &self.role { Some(&rerun.replay) } else { None }
    }

    fn import(&self, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>> {
        let target = Target::parse(path)?;
        let id = target.pack_from(self.sees(&from.pack).map_or(&self.manifest, |pack| &pack.manifest))?;
        match self.sees(id) {
            None if *id != *self.manifest.id => Ok(None),
            pack => self.run_file(pack.map(Arc::as_ref), &target).map(Some),
        }
    }
}
