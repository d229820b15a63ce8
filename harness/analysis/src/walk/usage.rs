//! What a file does with each of its variables, from the first line to the last.

use foldhash::HashMap;
use rekindle_vm::syntax::{
    Assign, Callee, CaptureSource, Chain, Expr, Kind, Link, LinkKind, LoopHead, Name, ThisUse, Tree, VariableId,
};
use rhai::{ImmutableString, Position};

use crate::natives::{Source, changes_receiver, only_changes_receiver};
use crate::project::Project;
use crate::types::{Member, Record, Ty};

/// The library's methods that call a closure with each item as its `this`.
const CALLING_BACK: [&str; 9] = ["all", "filter", "find", "find_map", "for_each", "index_of", "map", "reduce", "some"];

/// A variable, by the function that declares it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variable {
    pub function: u32,
    pub id: VariableId,
}

#[derive(Default)]
pub(super) struct Usages {
    /// By closure, in the order of its captures.
    captures: HashMap<u32, Vec<Option<Variable>>>,
    variables: HashMap<Variable, Usage>,
    /// Some `f!()` may do anything to any of them.
    are_lent: bool,
}

#[derive(Default)]
struct Usage {
    /// It may come to hold any value.
    is_replaced: bool,
    /// It stands before a `+=` or the like.
    is_updated: bool,
    /// Any of its items or keys may change.
    is_reshaped: bool,
    /// Its fields that are changed, each with whether that may add it.
    changed_fields: HashMap<ImmutableString, bool>,
    /// How many loops are around its declaration.
    loops_outside: usize,
    /// Moments count the reads, in the order of the text.
    last_read: usize,
    /// With the moment after which a read would see it.
    last_change: Option<(Position, usize)>,
}

struct Reader<'a> {
    project: &'a Project<'a>,
    tree: &'a Tree,
    usages: Usages,
    moment: usize,
    frame: Frame,
}

#[derive(Default)]
struct Frame {
    function: u32,
    /// The variable that was last declared in each register, which is how a capture names it.
    registers: HashMap<u16, VariableId>,
    /// The moments at which the loops around began.
    loops: Vec<usize>,
}

impl Usages {
    pub fn of(project: &Project, tree: &Tree) -> Self {
        let usages = Self { are_lent: project.survey.lends_scope, ..Self::default() };
        let mut reader = Reader { project, tree, usages, moment: 0, frame: Frame::default() };
        (0..tree.named_functions().end).for_each(|function| reader.function(function));
        reader.usages
    }

    /// The variable that a name in `function` means.
    pub fn resolve(&self, function: u32, name: &Name) -> Option<Variable> {
        match name {
            Name::Local(id) => Some(Variable { function, id: *id }),
            Name::Capture(index) => *self.captures.get(&function)?.get(usize::from(*index))?,
            _ => None,
        }
    }

    pub fn captured_by(&self, closure: u32) -> impl Iterator<Item = Variable> {
        self.captures.get(&closure).into_iter().flatten().flatten().copied()
    }

    /// What stays true of a variable that starts as a `first`.
    pub fn lasting_type(&self, variable: Variable, first: Ty) -> Ty {
        let Some(usage) = self.variables.get(&variable).filter(|it| !it.is_replaced && !self.are_lent) else {
            return Ty::Unknown;
        };
        match first.unless_unit() {
            ty @ (Ty::Text(_) | Ty::Array(_) | Ty::Map(_) | Ty::Record(_)) if usage.is_updated => ty.loosened(),
            _ if usage.is_updated => Ty::Unknown,
            ty if usage.is_reshaped => ty.loosened(),
            ty if usage.changed_fields.is_empty() => ty,
            Ty::Record(record) => {
                let mut record = Record::clone(&record);
                for (name, may_add) in &usage.changed_fields {
                    match record.members.iter_mut().find(|member| member.name == name) {
                        Some(member) => member.ty = Ty::Unknown,
                        None if *may_add => record.members.push(Member::new(name.clone(), Ty::Unknown)),
                        None => {}
                    }
                }
                record.into()
            }
            ty => ty.loosened(),
        }
    }

    /// Where its function last changes it, if it does not read it afterwards.
    pub fn unread_change(&self, variable: Variable) -> Option<Position> {
        let usage = self.variables.get(&variable).filter(|_| !self.are_lent)?;
        usage.last_change.filter(|(_, moment)| usage.last_read <= *moment).map(|(at, _)| at)
    }
}

impl Reader<'_> {
    fn function(&mut self, index: u32) {
        let outer = std::mem::replace(&mut self.frame, Frame { function: index, ..Frame::default() });
        let function = &self.tree.functions[index as usize];
        (0..function.params).for_each(|id| self.declare(id));
        self.statements(&function.body);
        self.frame = outer;
    }

    fn declare(&mut self, id: VariableId) {
        let Frame { function, registers, loops } = &mut self.frame;
        registers.insert(self.tree.functions[*function as usize].variables[id].register, id);
        let usage = Usage { loops_outside: loops.len(), ..Usage::default() };
        self.usages.variables.insert(Variable { function: *function, id }, usage);
    }

    /// That of the variable that an expression is, if it is one.
    fn usage(&mut self, expression: &Expr) -> Option<&mut Usage> {
        let name = match &expression.kind {
            Kind::Variable(name) | Kind::Export(_, name) => name,
            Kind::Snapshot(id) | Kind::LastUse(id) => &Name::Local(*id),
            _ => return None,
        };
        let variable = self.usages.resolve(self.frame.function, name)?;
        self.usages.variables.get_mut(&variable)
    }

    fn statements(&mut self, statements: &[Expr]) {
        for statement in statements {
            match &statement.kind {
                Kind::Chain(chain) => self.chain(chain, true),
                _ => self.visit(statement),
            }
        }
    }

    fn visit(&mut self, expression: &Expr) {
        match &expression.kind {
            Kind::Variable(_) | Kind::Snapshot(_) | Kind::LastUse(_) | Kind::Export(..) => {
                self.moment += 1;
                let now = self.moment;
                if let Some(usage) = self.usage(expression) {
                    usage.last_read = now;
                }
            }
            Kind::Closure(index) if *index >= self.tree.named_functions().end => self.closure(*index),
            Kind::Let(id, value) => {
                self.visit(value);
                self.declare(*id);
            }
            Kind::Loop(repeated) => {
                if let LoopHead::For { over, .. } = &repeated.head {
                    self.visit(over);
                }
                self.frame.loops.push(self.moment);
                match &repeated.head {
                    LoopHead::For { item, counter, .. } => {
                        counter.iter().chain([item]).for_each(|id| self.declare(*id))
                    }
                    LoopHead::While(condition) | LoopHead::DoWhile(condition, _) => self.visit(condition),
                    LoopHead::Forever => {}
                }
                self.visit(&repeated.body);
                self.frame.loops.pop();
            }
            Kind::Try(attempt) => {
                self.visit(&attempt.body);
                attempt.variable.into_iter().for_each(|id| self.declare(id));
                self.visit(&attempt.handler);
            }
            Kind::Assign(assign) => self.assignment(assign),
            Kind::Block(statements) => self.statements(statements),
            Kind::Chain(chain) => self.chain(chain, false),
            Kind::Call(call) => {
                call.arguments.iter().for_each(|argument| self.visit(argument));
                // Code that asks for a variable's type is written for several.
                if let (Callee::Native(name), [only]) = (&call.callee, &call.arguments[..])
                    && name == "type_of"
                    && let Some(usage) = self.usage(only)
                {
                    usage.is_replaced = true;
                }
            }
            _ => expression.for_each_part(&mut |part| self.visit(part)),
        }
    }

    fn closure(&mut self, index: u32) {
        let Frame { function, registers, .. } = &self.frame;
        let captures = self.tree.functions[index as usize].captures.iter().map(|capture| match capture.source {
            CaptureSource::Register(register) => Some(Variable { function: *function, id: *registers.get(&register)? }),
            CaptureSource::Capture(outer) => self.usages.resolve(*function, &Name::Capture(outer)),
        });
        let captures = captures.collect();
        self.usages.captures.insert(index, captures);
        self.function(index);
    }

    fn assignment(&mut self, Assign { target, operator, value }: &Assign) {
        self.visit(value);
        self.parts_of_links(target);
        match target.links.last() {
            // It is an entity that changes, and not the variable.
            Some(_) if self.project.component_in(target).is_some() => return self.visit(&target.root),
            Some(last) if self.may_reach_the_host(last) => self.visit(&target.root),
            None if operator.is_none() => {}
            _ => self.note_change(&target.root),
        }
        let Some(usage) = self.usage(&target.root) else { return };
        match &target.links[..] {
            [] if operator.is_none() => usage.is_replaced = true,
            [] => usage.is_updated = true,
            [first, rest @ ..] => usage.note_part(first, rest.is_empty() && operator.is_none()),
        }
    }

    fn chain(&mut self, chain: &Chain, is_a_statement: bool) {
        self.parts_of_links(chain);
        // Only the first method works on the variable. Later ones work on its result.
        let first_method = chain.links.iter().enumerate().find_map(|(index, link)| match &link.kind {
            LinkKind::Method { name, arguments, .. } => Some((index, link, name.text().as_str(), arguments)),
            _ => None,
        });
        let Some((index, link, name, arguments)) = first_method else { return self.visit(&chain.root) };
        if self.project.component_in(chain).is_some() {
            return self.visit(&chain.root);
        }
        let writes_this = |function: &u32| self.tree.functions[*function as usize].this_use == ThisUse::MayWrite;
        let may_replace = self.tree.named(name).iter().any(writes_this)
            || ["take", "type_of"].contains(&name) && arguments.is_empty()
            || name == "call" && !arguments.is_empty();
        let is_a_key = self.project.may_be_a_key(name);
        let may_write_items = |argument: &Expr| match &argument.kind {
            Kind::Closure(function) => writes_this(function),
            _ => CALLING_BACK.contains(&name),
        };
        let may_reshape = changes_receiver(name) || is_a_key || arguments.iter().any(may_write_items);

        let is_the_librarys = self.tree.named(name).is_empty() && !is_a_key && !self.may_reach_the_host(link);
        let is_all_it_does = is_a_statement && index + 1 == chain.links.len();
        if is_all_it_does && is_the_librarys && only_changes_receiver(name) && chain.root.local().is_some() {
            self.note_change(&chain.root);
        } else {
            self.visit(&chain.root);
        }
        let Some(usage) = self.usage(&chain.root) else { return };
        if index > 0 && (may_replace || may_reshape) {
            usage.note_part(&chain.links[0], false);
        } else if index == 0 {
            usage.is_replaced |= may_replace;
            usage.is_reshaped |= may_reshape;
        }
    }

    fn parts_of_links(&mut self, chain: &Chain) {
        chain.links.iter().for_each(|link| link.for_each_part(&mut |part| self.visit(part)));
    }

    /// Whether a write through this link may go to one of the host's objects, of which a copy is as good.
    fn may_reach_the_host(&self, link: &Link) -> bool {
        let name = match &link.kind {
            LinkKind::Field(key) => format!("set${}", key.text()),
            LinkKind::Index(index) if self.project.model.ecs.is_some() && index.literal().is_none() => return true,
            LinkKind::Index(_) => "index$set$".into(),
            LinkKind::Method { name, .. } => name.text().to_string(),
        };
        self.project.natives.overloads(&name).iter().any(|overload| overload.source != Source::Library)
    }

    fn note_change(&mut self, root: &Expr) {
        let Some(loops_outside) = self.usage(root).map(|usage| usage.loops_outside) else { return };
        // In a loop, a read further up comes later too.
        let moment = self.frame.loops.get(loops_outside).copied().unwrap_or(self.moment);
        if let Some(usage) = self.usage(root) {
            usage.last_change = Some((root.at, moment));
        }
    }
}

impl Usage {
    fn note_part(&mut self, first: &Link, may_add: bool) {
        match &first.kind {
            LinkKind::Field(key) => *self.changed_fields.entry(key.text().clone()).or_default() |= may_add,
            _ => self.is_reshaped = true,
        }
    }
}
