//! Runs a patch's closure after its pack has loaded, in a load of its own that is then thrown away.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::SortedSet;
use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::size;
use rekindle_vm::{Callback, Environment, Frozen, Replay, SavedVariables, Site, Value};

use super::combined::Read;
use super::load::Role;
use super::{BuildContext, Generation, Load, Pack};
use crate::budgets::Spent;
use crate::content::{Catalog, Definition, Kind, Name, Patch, Problem, Reference, Source};
use crate::state::seeded;
use crate::{Budgets, Notice, platform};

/// Beyond the budget of a load, a pack's closures get this long for each definition.
const TIME_A_DEFINITION: Duration = Duration::from_millis(1);
/// But no more in all than so many loads.
const MOST_LOADS_MORE: u32 = 5;
/// What it takes to set a closure up, which no step stands for.
const TIME_A_CALL: Duration = Duration::from_micros(5);

pub(super) struct Rerun {
    pub replay: Replay,
    pub sight: Sight,
    pub reads: RefCell<SortedSet<Read>>,
}

/// The content that the closure can look at.
#[derive(Clone)]
pub(super) enum Sight {
    /// What its pack saw when it made the declaration with this turn.
    Before(usize),
    /// That of all packs, before any `patch_all`.
    Everything(Arc<Generation>),
}

/// A closure that is to change a definition.
pub(super) struct Job<'a> {
    pub pack: &'a Arc<Pack>,
    pub change: &'a Callback,
    /// The closure's own variables, if it is to see them as they were before the end of the load.
    pub variables: Option<&'a Arc<Frozen>>,
    pub site: &'a Site,
    pub sight: Sight,
}

/// What one pack's closures have used and said in one build.
#[derive(Default)]
pub(super) struct Account {
    spent: Spent,
    /// How many definitions they have run for, and the last of those.
    definitions: u32,
    last: Option<Name>,
    pub said: Vec<Notice>,
}

/// What a closure has made of one definition.
pub(super) struct Made {
    pub patch: Arc<Patch>,
    /// These have yet to be checked, since they may lead to any pack.
    pub references: Vec<Reference>,
    pub variables: SavedVariables,
}

impl Job<'_> {
    /// Adds what the closure looks at to `reads`, whether or not it fails.
    pub fn run(
        &self,
        (context, around): (&Arc<BuildContext>, &Generation),
        (kind, old): (&Kind, &Definition),
        account: &mut Account,
        reads: &mut SortedSet<Read>,
    ) -> Result<Made, Box<Diagnostic>> {
        let at_the_end = &self.pack.frozen_variables;
        let replay = Replay::new(&self.pack.owner, [self.variables.unwrap_or(at_the_end).clone(), at_the_end.clone()]);
        let load = Load::for_rerun(
            context,
            around,
            self.pack,
            Rerun { replay, sight: self.sight.clone(), reads: RefCell::default() },
        );
        let Role::Rerunning(rerun) = &load.role else { unreachable!("it was just made for that") };
        // Each definition has dice of its own, so that it does not matter which others have changed.
        load.dice.replace(seeded(context.declared.seed, &format!("{} {}", self.pack.id(), old.id)));
        load.spent.replace(std::mem::take(&mut account.spent));

        let time_until = load.meter().stopwatch(platform::now());
        let fields = kind.fields_for(&load.manifest, &load.around.plan, old.fields.clone());
        let result = load.call(|| self.change.call(&load, &fields.into()));
        account.spent = load.spent.take();
        let in_the_closure = time_until(platform::now());
        account.spent.time += TIME_A_CALL + in_the_closure;
        if account.last.replace(old.id.clone()).is_none_or(|last| last != old.id) {
            account.definitions = account.definitions.saturating_add(1);
        }
        account.said.append(&mut load.said.take());
        let made = result.and_then(|result| {
            if matches!(self.sight, Sight::Everything(_)) && rerun.replay.has_written() {
                return Err(self.refuse_write());
            }
            let (result, variables) = rerun.replay.finish(&result);
            let changes = kind.changes_in(&load.around.plan, old, result).map_err(|why| self.site.error(why))?;
            let given = Value::from(changes.clone()).size();
            self.charge(load.budgets(), account, given)?;
            let made = load.call(|| {
                let changes = kind.with_todays_ids(&changes, &|kind, id| load.renamed(kind, id)).unwrap_or(changes);
                let made_by = (self.pack.id().clone(), self.site.clone(), Source::Rerun);
                Ok(kind.patch(old, changes, made_by, &|path| load.locate_asset(path)))
            });
            let made = made.map_err(|problem| self.site.error(problem.message))?;
            let (patch, references) = made.map_err(|mut problems| self.error(problems.swap_remove(0)))?;
            account.spent.time += time_until(platform::now()).saturating_sub(in_the_closure);
            let filled_in = Value::from(patch.fields.clone()).size().saturating_sub(given);
            self.charge(
                load.budgets(),
                account,
                references.iter().map(Reference::size).fold(filled_in, usize::saturating_add),
            )?;
            Ok(Made { patch: Arc::new(patch), references, variables })
        });
        reads.append(&mut rerun.reads.take());
        made
    }

    fn error(&self, Problem { message, field }: Problem) -> Diagnostic {
        self.site.near(field.as_ref()).error(message)
    }

    fn charge(&self, budgets: &Budgets, account: &mut Account, bytes: usize) -> Result<(), Box<Diagnostic>> {
        let spent = &mut account.spent;
        let more_time =
            (TIME_A_DEFINITION * account.definitions).min(budgets.load_time.saturating_mul(MOST_LOADS_MORE));
        spent.bytes = spent.bytes.saturating_add(bytes);
        let message = if spent.bytes > budgets.memory {
            format!("a pack's patches may hold {} in all", size(budgets.memory))
        } else if spent.time > budgets.load_time.saturating_add(more_time) {
            format!("stopped after running for more than its budget of {:?}", budgets.load_time)
        } else {
            return Ok(());
        };
        Err(self.site.error(message).into())
    }

    /// The write would be lost, and whatever the pack made of that variable would be wrong.
    fn refuse_write(&self) -> Box<Diagnostic> {
        let message = "the closure of a `patch_all` cannot change a variable from outside it";
        let help = "it runs again only for definitions that change; to count or collect, go through `content::all`";
        self.site.error(with_help(message, help)).into()
    }
}
