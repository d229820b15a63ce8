//! Which functions wait, by themselves or through those that they call.

use std::cell::RefCell;

use foldhash::HashSet;
use rekindle_vm::syntax::{Callee, Expr, Kind, LinkKind, LoopHead, Route, Style, Tree};
use rhai::ImmutableString;

use crate::project::Project;

pub(crate) fn is_a_wait(name: &str) -> bool {
    matches!(name, "task::wait" | "task::wait_for" | "task::wait_for_any")
}

/// What a call leads to, if that may be a wait.
#[derive(Clone)]
pub(crate) enum Target {
    Wait,
    /// By its index in the file's tree.
    Own(u32),
    /// The slot of an import, the aliases after it, the function's name, and the number of arguments.
    Imported(u32, Vec<ImmutableString>, ImmutableString, usize),
}

/// How sure it is that a call is made, once the function that it stands in has been called.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Chance {
    Maybe,
    Always,
}

impl Target {
    pub fn imported(route: &Route, arguments: usize) -> Self {
        Self::Imported(route.slot, route.through.clone(), route.name.clone(), arguments)
    }

    /// Of the calls that `expression` itself makes, without its parts.
    pub fn all_of(tree: &Tree, expression: &Expr) -> Vec<Self> {
        match &expression.kind {
            Kind::Call(call) => match &call.callee {
                Callee::Native(name) if is_a_wait(name) => vec![Self::Wait],
                Callee::Function(function) => vec![Self::Own(*function)],
                Callee::Imported(route) => vec![Self::imported(route, call.arguments.len())],
                _ => Vec::new(),
            },
            Kind::Chain(chain) => Vec::from_iter(chain.links.iter().filter_map(|link| {
                let LinkKind::Method { name, arguments, style: Style::Method } = &link.kind else { return None };
                let takes_them = |index: &&u32| tree.functions[**index as usize].params == arguments.len();
                tree.named(name.text()).iter().find(takes_them).map(|index| Self::Own(*index))
            })),
            _ => Vec::new(),
        }
    }
}

/// Those in a function's body.
pub(crate) fn calls_in(tree: &Tree, body: &[Expr]) -> Vec<(Target, Chance)> {
    fn visit(tree: &Tree, it: &Expr, chance: Chance, may_have_left: &mut bool, calls: &mut Vec<(Target, Chance)>) {
        let sure_parts = match &it.kind {
            Kind::If(_) | Kind::Switch(_) | Kind::And(_) | Kind::Or(_) | Kind::Coalesce(_) => 1,
            Kind::Loop(repeated) if !matches!(repeated.head, LoopHead::DoWhile(..)) => 1,
            Kind::Loop(_) | Kind::Try(_) => 0,
            _ => usize::MAX,
        };
        let mut parts = 0;
        it.for_each_part(&mut |part| {
            visit(tree, part, if parts < sure_parts { chance } else { Chance::Maybe }, may_have_left, calls);
            parts += 1;
        });
        // A map may hold a closure under a method's name.
        let chance = if *may_have_left || matches!(it.kind, Kind::Chain(_)) { Chance::Maybe } else { chance };
        calls.extend(Target::all_of(tree, it).into_iter().map(|target| (target, chance)));
        *may_have_left |= matches!(it.kind, Kind::Return(_) | Kind::Throw(_) | Kind::Break(_) | Kind::Continue);
    }
    let (mut calls, mut may_have_left) = (Vec::new(), false);
    body.iter().for_each(|statement| visit(tree, statement, Chance::Always, &mut may_have_left, &mut calls));
    calls
}

/// Follows calls through a project's files.
#[derive(Default)]
pub(crate) struct Waiters {
    /// The functions, each with its file, from which calls of this chance reach no wait.
    cleared: RefCell<HashSet<(Chance, String, u32)>>,
}

impl Waiters {
    /// `None` if a call to `target` from the project's own file never waits.
    pub fn chance_of_a_wait(&self, project: &Project, target: &Target) -> Option<Chance> {
        [Chance::Always, Chance::Maybe].into_iter().find(|chance| self.reaches_a_wait(project, target, *chance))
    }

    fn reaches_a_wait(&self, project: &Project, target: &Target, chance: Chance) -> bool {
        let (mut seen, mut left) = (HashSet::default(), vec![(project.path.to_owned(), target)]);
        while let Some((file, target)) = left.pop() {
            let function = match target {
                Target::Wait => return true,
                Target::Own(index) => Some((file, *index)),
                Target::Imported(slot, through, name, arguments) => {
                    imported_function(project, file, *slot, through, (name, *arguments))
                }
            };
            let Some((file, index)) = function else { continue };
            let key = (chance, file.clone(), index);
            if !self.cleared.borrow().contains(&key) && seen.insert(key) {
                let function = project.survey_of(&file).and_then(|it| it.functions.get(index as usize - 1));
                let calls = function.into_iter().flat_map(|function| &function.calls);
                let calls = calls.filter(|(_, its)| chance == Chance::Maybe || *its == Chance::Always);
                left.extend(calls.map(|(target, _)| (file.clone(), target)));
            }
        }
        self.cleared.borrow_mut().extend(seen);
        false
    }
}

/// Its file, and its index in that one's tree.
fn imported_function(
    project: &Project,
    from: String,
    slot: u32,
    through: &[ImmutableString],
    (name, arguments): (&str, usize),
) -> Option<(String, u32)> {
    let mut file = project.import(&from, &project.survey_of(&from)?.imports.get(slot as usize)?.1).ok()??;
    for alias in through {
        let (_, written) = project.survey_of(&file)?.imports.iter().rfind(|(known, _)| known == alias)?;
        file = project.import(&file, written).ok()??;
    }
    let functions = &project.survey_of(&file)?.functions;
    let position = functions.iter().position(|it| it.name == name && it.params.len() == arguments)?;
    Some((file, position as u32 + 1))
}
