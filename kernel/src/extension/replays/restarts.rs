//! Saves and reopens the world while a recording plays, and finds out what the game misses then.
//!
//! If the play leaves its recording, each thing that a save does not hold is a suspect. The play is run again
//! with all suspects but one carried over each restart by hand, and that one is at fault if it still differs.

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Callback, Value, Variable};

use super::comparison::{
    Divergence, Judge, add_help, begin_input, follow_writers, name_the_writers, take_written, tick_of,
};
use super::{Difference, Playback, Player};
use crate::event::{Registration, WORLD_READY};
use crate::extension::Backstage;
use crate::input::Input;
use crate::runtime::Runtime;
use crate::state::{Entry, Living};
use crate::{Diagnostic, Error, Place};

/// About so many are spread over the play, and as many at most follow its first inputs that are no ticks.
const RESTARTS: usize = 100;
const MOST_TRIALS: usize = 60;

/// Something that a save does not hold.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Suspect {
    /// A whole clause.
    what: String,
    help: &'static str,
    /// The file, the line and the column.
    at: Option<(String, usize, usize)>,
}

/// Each with the entries that make it up, and its place.
type Unsaved = SortedMap<Suspect, (Vec<Entry>, Option<Place>)>;

/// One play with restarts.
#[derive(Default)]
struct Trial {
    restarts: usize,
    /// The tick of the last one.
    last_restart: u64,
    /// What has not been after a restart as it was before.
    suspects: SortedMap<Suspect, Option<Place>>,
    /// What the last restart has changed by itself.
    changed_by_opening: Vec<Difference>,
    divergence: Option<Divergence>,
    /// The first scheduled event that was waiting already when a restart added another of its name.
    doubled: Option<String>,
}

fn suspect(what: String, help: &'static str, place: &Option<Place>) -> Suspect {
    Suspect { what, help, at: place.as_ref().map(|place| (place.file.clone(), place.line, place.column)) }
}

fn the_hosts_unsaved_state() -> Suspect {
    let help = "add it to what `versioned_state` saves, if play depends on it";
    suspect("the host has state that is not saved".into(), help, &None)
}

fn the_count_of_ticks() -> Suspect {
    suspect("a tick's `ev.count` starts again at 1".into(), "use `time::ticks()`, which is saved", &None)
}

/// The name and the place of each variable that one of the running handlers leads to.
fn names_of_variables(runtime: &Runtime) -> foldhash::HashMap<Variable, (String, Option<Place>)> {
    let (generation, state) = (runtime.generation(), runtime.state.borrow());
    let declared = crate::runtime::declared_handlers(&generation).into_iter().map(|(_, handler)| handler);
    let handlers = declared.chain(state.registrations().filter_map(|living| living.registration.handler()));
    Callback::captured_by(handlers.map(|handler| &handler.callback))
}

fn of_registration(living: &Living) -> (Suspect, Option<Place>) {
    let place = living.registration.handler().and_then(|handler| handler.callback.place());
    let (what, help) = match &living.registration {
        Registration::Timer(_) if living.handle().is_declared() => {
            ("this timer starts over", "use `schedule` or a task, which are saved with the time that they have left")
        }
        Registration::Timer(_) => ("this timer is lost, or starts over", "use `schedule` or a task, which are saved"),
        _ => (
            "this handler is not registered again",
            "register it while the pack loads, and keep its state in the store",
        ),
    };
    (suspect(what.into(), help, &place), place)
}

fn unsaved(runtime: &Runtime) -> Unsaved {
    let (names, generation, state) = (names_of_variables(runtime), runtime.generation(), runtime.state.borrow());
    let mut all = Unsaved::new();
    let mut add = |(suspect, place): (Suspect, Option<Place>), entry| {
        all.entry(suspect).or_insert_with(|| (Vec::new(), place)).0.push(entry);
    };
    for pack in generation.in_order() {
        for (variable, value) in pack.owner.save_variables().iter() {
            let (name, place) = names
                .get(&variable)
                .map_or(("a variable".into(), None), |(name, place)| (format!("the variable `{name}`"), place.clone()));
            let what = format!("{name} of `{}` starts afresh", pack.id());
            add((suspect(what, "keep it in the store", &place), place), Entry::Variable(variable, value));
        }
        for handle in pack.registered.handles() {
            let what = format!("a timer or handler of `{}` that was cancelled runs again", pack.id());
            let help = "keep a flag in the store, and have the handler look at that";
            add((suspect(what, help, &None), None), Entry::Cancelled(handle.clone(), handle.is_cancelled()));
        }
        let ready = pack.registered.subscribers(WORLD_READY).first().and_then(|it| it.handler.callback.place());
        let what = format!("a `world.ready` handler of `{}` rolls dice", pack.id());
        let dice = Entry::Dice(pack.id().clone(), state.generators().get(pack.id()).copied());
        add((suspect(what, "roll in `pack.init`, and store the result", &ready), ready), dice);
    }
    for living in state.registrations().filter(|living| runtime.is_a_packs(living.owner())) {
        // With the time that it has left.
        let living = Living { due: living.due.saturating_sub(state.clock().now), ..living.clone() };
        add(of_registration(&living), Entry::Registration(living.handle().clone(), Some(living)));
    }
    for (key, record) in state.health_records() {
        let (place, what) = (record.callback.place(), "this handler's failures are forgotten".to_owned());
        add((suspect(what, "fix its failure", &place), place), Entry::Health(*key, Some(record.clone())));
    }
    all
}

/// How many of each name are waiting.
fn scheduled_events(runtime: &Runtime) -> SortedMap<String, usize> {
    let mut counts = SortedMap::new();
    for (_, store) in runtime.state.borrow().stores() {
        store.scheduled().values().for_each(|booking| *counts.entry(booking.event.clone()).or_default() += 1);
    }
    counts
}

fn are_alike(before: &[Entry], after: &[Entry]) -> bool {
    let is_alike = |one: &Entry, other: &Entry| match (one, other) {
        (Entry::Variable(_, one), Entry::Variable(_, other)) => Value::is_identical(one, other),
        (Entry::Cancelled(_, one), Entry::Cancelled(_, other)) => one == other,
        (Entry::Dice(_, one), Entry::Dice(_, other)) => one == other,
        (Entry::Registration(one, Some(then)), Entry::Registration(other, Some(now))) => {
            one == other && (then.due == now.due || !matches!(now.registration, Registration::Timer(_)))
        }
        _ => false,
    };
    before.len() == after.len() && before.iter().zip(after).all(|(one, other)| is_alike(one, other))
}

/// Makes a suspect's entries what they were `before`.
fn carry_over(runtime: &Runtime, before: &[Entry], after: &[Entry]) {
    let mut state = runtime.state.borrow_mut();
    state.note_written(runtime.meter.writes.take());
    for entry in after {
        if let Entry::Registration(handle, _) = entry {
            state.put(Entry::Registration(handle.clone(), None));
        }
    }
    for mut entry in before.iter().cloned() {
        if let Entry::Registration(_, Some(living)) = &mut entry {
            living.due = living.due.saturating_add(state.clock().now);
        }
        state.put(entry);
    }
}

impl Playback<'_> {
    /// Plays it with many saves and loads in between, and returns how many. It has to be as recorded without them.
    ///
    /// # Errors
    /// That changes the game. There is a problem for each variable, timer or handler that is at fault.
    pub fn with_restarts(&self, until: Option<u64>) -> Result<usize, Vec<Diagnostic>> {
        let failed =
            |error: Error| vec![Diagnostic::error(format!("the world could not be saved and reopened: {error}"))];
        let trial = |last, is_carried: &dyn Fn(&Suspect) -> bool| {
            self.trial(&mut self.start(drop), until, last, is_carried).map_err(failed)
        };
        let first = trial(usize::MAX, &|_| false)?;
        let (name, restart) = (&self.recording.name, first.last_restart);
        if !first.changed_by_opening.is_empty() {
            let listed = Difference::list(&first.changed_by_opening);
            let message =
                format!("a `world.ready` handler changes the game when {name} is reopened at tick {restart}{listed}");
            let mut problem = Diagnostic::error(message);
            let mut player = self.start(drop);
            player.enter(|stage| follow_writers(stage, &first.changed_by_opening));
            self.trial(&mut player, until, usize::MAX, &|_| false).map_err(failed)?;
            name_the_writers(&mut problem, player.enter(take_written));
            if problem.place.is_none() {
                problem.message = format!("the game changes when {name} is reopened at tick {restart}{listed}");
            }
            add_help(
                &mut problem,
                "`world.ready` runs at each opening; what is to happen once belongs in `pack.init`".into(),
            );
            return Err(vec![problem]);
        }
        let Some(Divergence { number, tick, differences, .. }) = &first.divergence else {
            // It may come due long after the recording has ended.
            let Some(event) = &first.doubled else { return Ok(first.restarts) };
            let outcome =
                format!("when the world is saved and reopened, so `{event}` comes once more for each opening");
            return Err(vec![self.blame_world_ready(&outcome)]);
        };
        let what = if differences.is_empty() { ": a handler fails".into() } else { Difference::list(differences) };
        let outcome = format!("when the world is saved and reopened, so {name} differs at tick {tick}{what}");
        let differs =
            |is_carried: &dyn Fn(&Suspect) -> bool| trial(*number, is_carried).map(|it| it.divergence.is_some());
        if differs(&|_| true)? {
            return Err(vec![self.blame_world_ready(&outcome)]);
        }
        let at_fault = smallest_remedy(Vec::from_iter(first.suspects.keys()), |carried| {
            differs(&|suspect| carried.contains(suspect) || !first.suspects.contains_key(suspect)).unwrap_or(true)
        });
        let problem = |suspect: &Suspect| {
            let problem = Diagnostic::error(with_help(format!("{} {outcome}", suspect.what), suspect.help));
            problem.with_place(first.suspects[suspect].clone().map(Box::new))
        };
        let problems = Vec::from_iter(at_fault.into_iter().map(problem));
        Err(if problems.is_empty() { vec![self.blame_world_ready(&outcome)] } else { problems })
    }

    /// For a difference that no variable or timer explains. What is left are tasks and scheduled events.
    fn blame_world_ready(&self, outcome: &str) -> Diagnostic {
        let mut problem =
            Diagnostic::error(format!("a `world.ready` handler starts a task or schedules an event anew {outcome}"));
        let places = self.start(drop).enter(|Backstage(runtime)| {
            Vec::from_iter(
                runtime.listeners(WORLD_READY).iter().filter_map(|it| it.subscription.handler.callback.place()),
            )
        });
        match &places[..] {
            [] => problem.message = format!("something is lost {outcome}"),
            [only] => problem.place = Some(only.clone().into()),
            all => all.iter().for_each(|place| add_help(&mut problem, format!("there is one at {place}"))),
        }
        problem
    }

    /// Plays until the game differs, or up to the input with the number `last`.
    fn trial(
        &self,
        player: &mut Player,
        until: Option<u64>,
        last: usize,
        is_carried: &dyn Fn(&Suspect) -> bool,
    ) -> Result<Trial, Error> {
        let (mut judge, mut trial, mut after_inputs) = (Judge::new(self.recording), Trial::default(), 0);
        // An odd number does not keep in step with a timer.
        let spacing = (self.recording.length.1 / RESTARTS) | 1;
        while trial.divergence.is_none()
            && trial.changed_by_opening.is_empty()
            && judge.played <= last
            && let Some(input) = judge.next_input()
        {
            let is_an_act = !matches!(input, Input::Tick(_) | Input::Idle) && after_inputs < RESTARTS;
            after_inputs += usize::from(is_an_act);
            trial.divergence = player.enter(|stage| judge.play(stage, true));
            let (has_world, tick) = player.enter(|stage| (stage.0.has_world(), tick_of(stage.0)));
            if has_world && until.is_some_and(|until| tick >= until) {
                break;
            } else if has_world && trial.divergence.is_none() && (is_an_act || judge.played.is_multiple_of(spacing)) {
                self.restart(player, &mut trial, is_carried)?;
                (trial.restarts, trial.last_restart) = (trial.restarts + 1, tick);
                trial.changed_by_opening = player.enter(|stage| {
                    judge.look(stage.0);
                    judge.differences(stage.0)
                });
            }
        }
        Ok(trial)
    }

    /// The world does not hear `world.left`, as it would not in a crash, or for a player who joins.
    fn restart(
        &self,
        player: &mut Player,
        trial: &mut Trial,
        is_carried: &dyn Fn(&Suspect) -> bool,
    ) -> Result<(), Error> {
        let (saved, before, clock, host) = player.enter(|Backstage(runtime)| {
            let clock = runtime.state.borrow().clock();
            let host = runtime.checkpoint_with_host();
            Ok::<_, Error>((runtime.export_world()?, unsaved(runtime), clock, host.map_err(Error::Save)?))
        })?;
        let waiting = player.enter(|stage| scheduled_events(stage.0));
        player.twin.enter(&mut *player.host, |_| player.twin.reset());
        player.host = (self.fresh)();
        player.enter(|stage @ Backstage(runtime)| {
            begin_input(stage);
            stage.restore_world(saved)?;
            let has_grown = |(event, count): &(String, usize)| waiting.get(event).is_some_and(|before| count > before);
            let doubled = scheduled_events(runtime).into_iter().find(has_grown).map(|(event, _)| event);
            trial.doubled = trial.doubled.take().or(doubled);
            let mut suspects = SortedMap::from([(the_hosts_unsaved_state(), None), (the_count_of_ticks(), None)]);
            if is_carried(&the_hosts_unsaved_state()) {
                host.put_host_back(runtime);
            }
            if is_carried(&the_count_of_ticks()) {
                runtime.state.borrow_mut().set_clock(clock.now, clock.ticks);
            }
            let (after, nothing) = (unsaved(runtime), (Vec::new(), None));
            for suspect in SortedSet::from_iter(before.keys().chain(after.keys())) {
                let (then, now) = (before.get(suspect).unwrap_or(&nothing), after.get(suspect).unwrap_or(&nothing));
                if !are_alike(&then.0, &now.0) {
                    suspects.insert(suspect.clone(), then.1.clone().or(now.1.clone()));
                }
                if is_carried(suspect) {
                    carry_over(runtime, &then.0, &now.0);
                }
            }
            trial.suspects.append(&mut suspects);
            Ok(())
        })
    }
}

/// As few of `all` as have to be carried over so that the play no longer `differs`. It leaves out ever smaller groups.
fn smallest_remedy(all: Vec<&Suspect>, differs: impl Fn(&SortedSet<&Suspect>) -> bool) -> SortedSet<&Suspect> {
    let (mut carried, mut groups) = (SortedSet::from_iter(all.iter().copied()), vec![&all[..]]);
    for _ in 0..MOST_TRIALS {
        let Some(group) = groups.pop() else { break };
        let without = SortedSet::from_iter(carried.iter().copied().filter(|it| !group.contains(it)));
        if !differs(&without) {
            carried = without;
        } else if group.len() > 1 {
            groups.extend(<[_; 2]>::from(group.split_at(group.len() / 2)));
        }
    }
    carried
}
