//! Applies several packs' patches to one definition, each to the result of those before it.

use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::SavedVariables;
use rekindle_vm::diagnostic::{Diagnostic, with_help};

use super::combined::Read;
use super::rerun::{Account, Job, Sight};
use super::{BuildContext, Generation, Pack};
use crate::content::{Definition, Kind, Patch, Reference, Source, Standing};
use crate::pack::PackId;

pub(super) type Accounts = SortedMap<PackId, Account>;

/// A pack whose patch does not work on a definition.
pub(super) struct Spoiler {
    pub pack: PackId,
    pub problem: Box<Diagnostic>,
}

/// One definition on its way through the patches.
pub(super) struct Patching<'a> {
    context: &'a Arc<BuildContext>,
    around: &'a Generation,
    kind: &'a Kind,
    start: Arc<Definition>,
    /// Its value for the host is made only at the end.
    so_far: Arc<Definition>,
    removal: Option<Arc<Patch>>,
    /// The patches that came after the removal.
    pub skipped: Vec<Arc<Patch>>,
    /// What the closures that had to run have referred to, each with its patch.
    pub references: Vec<(Arc<Patch>, Reference)>,
    pub reads: SortedSet<Read>,
    pub variables: Vec<Arc<SavedVariables>>,
}

impl<'a> Patching<'a> {
    pub fn new(
        context: &'a Arc<BuildContext>,
        around: &'a Generation,
        kind: &'a Kind,
        definition: &Arc<Definition>,
    ) -> Self {
        let start = kind.complete(definition);
        Self {
            context,
            around,
            kind,
            so_far: start.clone(),
            start,
            removal: None,
            skipped: Vec::new(),
            references: Vec::new(),
            reads: SortedSet::new(),
            variables: Vec::new(),
        }
    }

    /// Applies a patch that `pack` has made while it loaded.
    pub fn apply(&mut self, pack: &Arc<Pack>, patch: &Arc<Patch>, accounts: &mut Accounts) -> Result<(), Spoiler> {
        match &patch.source {
            Source::Removal => drop(self.removal.get_or_insert_with(|| patch.clone())),
            _ if self.removal.is_some() => self.skipped.push(patch.clone()),
            // The patches that its pack saw are among those before it, so it is enough to count them.
            Source::Closure { change, variables, seen } if *seen != self.so_far.patches.len() => {
                let sight = Sight::Before(patch.turn);
                return self.run(&Job { pack, change, variables: Some(variables), site: &patch.site, sight }, accounts);
            }
            _ => Arc::make_mut(&mut self.so_far).take_on(patch),
        }
        Ok(())
    }

    /// Applies what a closure makes of the definition so far.
    pub fn run(&mut self, job: &Job, accounts: &mut Accounts) -> Result<(), Spoiler> {
        let (pack, is_late) = (job.pack.id(), matches!(job.sight, Sight::Everything(_)));
        let account = accounts.entry(pack.clone()).or_default();
        let made = job.run((self.context, self.around), (self.kind, &self.so_far), account, &mut self.reads);
        let made = made.map_err(|problem| spoiler(pack, *problem, &self.so_far))?;
        if is_late && made.patch.fields.is_empty() {
            return Ok(());
        }
        self.references.extend(made.references.into_iter().map(|reference| (made.patch.clone(), reference)));
        if !made.variables.is_empty() {
            self.variables.push(Arc::new(self.context.declared.keep(made.variables)));
        }
        Arc::make_mut(&mut self.so_far).take_on(&made.patch);
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Standing, Spoiler> {
        if let Some(removal) = &self.removal {
            return Ok(Standing::Removed(removal.clone()));
        }
        if !Arc::ptr_eq(&self.start, &self.so_far) && self.kind.rebuild(Arc::make_mut(&mut self.so_far)).is_err() {
            self.find_first_misfit()?;
        }
        Ok(Standing::Present(self.so_far.clone()))
    }

    /// The host's type has refused the whole. The patch to blame is the first that it refuses.
    fn find_first_misfit(&self) -> Result<(), Spoiler> {
        let mut before = Definition::clone(&self.start);
        for patch in &self.so_far.patches_in_order()[self.start.patches.len()..] {
            before = self
                .kind
                .apply(&before, patch)
                .map_err(|why| spoiler(&patch.pack, patch.site.near(why.field.as_ref()).error(why.message), &before))?;
        }
        Ok(())
    }
}

/// Says which definition `pack` has failed on, and who had patched that before.
pub(super) fn spoiler(pack: &PackId, mut problem: Diagnostic, before: &Definition) -> Spoiler {
    const NAMED: usize = 3;
    problem.message = format!("`{pack}` cannot patch the {} `{}`: {}", before.kind, before.id, problem.message);
    let others = before.patches.iter().filter(|patch| patch.pack != *pack);
    let others = Vec::from_iter(others.take(NAMED).map(|patch| patch.author()));
    let mut history = format!("it is defined at {}", before.site.place());
    if !others.is_empty() {
        history += &format!(", and was last patched by {}", others.join(" and "));
    }
    problem.help = Some(problem.help.map_or_else(|| history.clone(), |help| format!("{help}; {history}")));
    Spoiler { pack: pack.clone(), problem: problem.in_pack(pack).into() }
}

/// The warning for a patch that comes after the removal of its definition.
pub(crate) fn skipped_patch(id: &str, removal: &Patch) -> Diagnostic {
    let message = format!("this patch of `{id}` is skipped, since {} has removed that", removal.author());
    Diagnostic::warning(with_help(message, "with that pack under `optional`, ask `content::has` first"))
}
