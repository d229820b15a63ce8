//! What other files need to know of a file. It depends on nothing but the text.

use foldhash::{HashMap, HashSet};
use rekindle_vm::syntax::{Callee, Expr, Kind, LinkKind, Name, Operator, Tree};
use rhai::ImmutableString;

use crate::waiting::{Chance, Target, calls_in};

type Names = HashSet<ImmutableString>;

#[derive(Default)]
pub(crate) struct Survey {
    pub functions: Vec<Declaration>,
    pub constants: Names,
    pub exports: Names,
    /// Each alias with its path, as written.
    pub imports: Vec<(ImmutableString, ImmutableString)>,
    /// Of its maps.
    pub keys: Names,
    /// Those of them that may hold a closure, and so be called as a method.
    pub methods: Names,
    /// The keys inside its calls to `kind`, `event`, `extend` and `component`, and the strings there.
    pub declared_fields: Names,
    /// The first argument of the kernel's functions that name something, by what they do with it.
    pub emitted: Uses,
    pub handled: Uses,
    pub asked: Uses,
    pub actions: Uses,
    pub kinds: Uses,
    pub events: Uses,
    pub settings: Uses,
    /// The ids that it defines, as written, by kind.
    pub defined: HashMap<ImmutableString, Names>,
    /// All other strings with a `:` in them, word by word. They may reach any of those functions.
    pub loose: Uses,
    /// The key of each `tr`, with the variables that it is given.
    pub texts: Vec<(ImmutableString, Vec<String>)>,
    /// It has an `f!()`, which can read and change any variable.
    pub lends_scope: bool,
    /// It puts a closure into a map under a key that it works out, so any method may be that closure.
    pub has_computed_methods: bool,
    /// Those that it asks `is_def_fn` about.
    pub optional_functions: Names,
    /// Those that it looks for with `in`.
    pub optional_keys: Names,
    /// It calls `is_def_var`.
    pub asks_for_variables: bool,
    /// It calls `migrate`, and so may speak of ids that are gone.
    pub migrates: bool,
}

pub(crate) struct Declaration {
    pub name: ImmutableString,
    pub params: Vec<ImmutableString>,
    pub is_public: bool,
    /// Those that may lead to a wait.
    pub calls: Vec<(Target, Chance)>,
}

/// Names, as far as the text spells them out.
#[derive(Default)]
pub(crate) struct Uses {
    pub names: Names,
    /// How those start and end that are put together.
    patterns: Vec<(ImmutableString, ImmutableString)>,
    /// One comes from a variable or a call.
    pub has_computed: bool,
}

impl Uses {
    pub fn may_have(&self, name: &str) -> bool {
        self.names.contains(name)
            || self.patterns.iter().any(|(start, end)| name.starts_with(start.as_str()) && name.ends_with(end.as_str()))
    }

    fn add(&mut self, name: &Expr, constants: &HashMap<u32, ImmutableString>) {
        let constant =
            if let Kind::Variable(Name::Constant(slot, _)) = &name.kind { constants.get(slot) } else { None };
        match (name.text().or(constant), pattern(name)) {
            (Some(name), _) => drop(self.names.insert(name.clone())),
            (_, Some(pattern)) => self.patterns.push(pattern),
            _ => self.has_computed = true,
        }
    }
}

/// How a string starts and ends that is put together with `${…}` or `+`, if either is written out.
fn pattern(text: &Expr) -> Option<(ImmutableString, ImmutableString)> {
    let (mut first, last) = match &text.kind {
        Kind::Text(pieces) => (pieces.first()?, pieces.last()?),
        Kind::Binary(Operator::Add, sides) => (&sides[0], &sides[1]),
        _ => return None,
    };
    while let Kind::Binary(Operator::Add, sides) = &first.kind {
        first = &sides[0];
    }
    let [start, end] = [first, last].map(|piece| piece.text().cloned().unwrap_or_default());
    (!start.is_empty() || !end.is_empty()).then_some((start, end))
}

/// The value that a map literal has under a key.
pub(crate) fn entry<'a>(map: &'a Expr, key: &str) -> Option<&'a Expr> {
    if let Kind::Map(keys, values) = &map.kind { values.get(keys.find(key)?) } else { None }
}

/// The keys of a map literal.
pub(crate) fn keys_of(map: &Expr) -> Option<Vec<String>> {
    let Kind::Map(keys, _) = &map.kind else { return None };
    Some(keys.in_order_of_arrival().iter().map(|key| key.text().to_string()).collect())
}

struct Surveyor {
    survey: Survey,
    /// The constants that are plain strings, by slot.
    constants: HashMap<u32, ImmutableString>,
    /// The arguments whose use is known.
    placed: HashSet<*const Expr>,
}

impl Survey {
    pub fn of(tree: &Tree) -> Self {
        let declaration = |index: u32| {
            let function = &tree.functions[index as usize];
            let params = function.variables[..function.params].iter().map(|it| it.name.clone()).collect();
            Declaration {
                name: function.name.clone(),
                params,
                is_public: function.is_public,
                calls: calls_in(tree, &function.body),
            }
        };
        let survey = Self {
            functions: tree.named_functions().map(declaration).collect(),
            constants: tree.constants().cloned().collect(),
            exports: tree.exports().iter().cloned().collect(),
            imports: tree.imports().to_vec(),
            ..Self::default()
        };
        let mut surveyor = Surveyor { survey, constants: HashMap::default(), placed: HashSet::default() };
        for statement in &tree.functions[0].body {
            if let Kind::Const(slot, value) = &statement.kind
                && let Some(text) = value.text()
            {
                surveyor.constants.insert(*slot, text.clone());
            }
        }
        tree.functions.iter().flat_map(|function| &function.body).for_each(|statement| surveyor.visit(statement));
        surveyor.survey
    }

    fn add_entry(&mut self, key: &Expr, value: &Expr) {
        match key.text() {
            Some(key) => self.add_key(key, value),
            None => self.has_computed_methods |= matches!(value.kind, Kind::Closure(_)),
        }
    }

    fn add_key(&mut self, key: &ImmutableString, value: &Expr) {
        self.keys.insert(key.clone());
        if !matches!(value.kind, Kind::Literal(_) | Kind::Text(_) | Kind::Array(_) | Kind::Map(..) | Kind::Binary(..)) {
            self.methods.insert(key.clone());
        }
    }
}

impl Surveyor {
    fn visit(&mut self, expression: &Expr) {
        let survey = &mut self.survey;
        match &expression.kind {
            Kind::Map(keys, values) => {
                keys.in_order_of_arrival()
                    .iter()
                    .zip(values)
                    .for_each(|(key, value)| survey.add_key(key.text(), value));
            }
            Kind::Assign(assign) => match assign.target.links.last().map(|link| &link.kind) {
                Some(LinkKind::Field(key)) => survey.add_key(key.text(), &assign.value),
                Some(LinkKind::Index(index)) => survey.add_entry(index, &assign.value),
                _ => {}
            },
            Kind::Chain(chain) => {
                for link in &chain.links {
                    let LinkKind::Method { name, arguments, .. } = &link.kind else { continue };
                    match (name.text().as_str(), &arguments[..]) {
                        ("set", [key, value]) => survey.add_entry(key, value),
                        ("contains", [key]) => survey.optional_keys.extend(key.text().cloned()),
                        _ => {}
                    }
                }
            }
            Kind::Call(call) => {
                survey.lends_scope |= call.lends_scope;
                if let Callee::Native(name) = &call.callee {
                    survey.asks_for_variables |= name == "is_def_var";
                    match (name.as_str(), &call.arguments[..]) {
                        ("is_def_fn", [.., function, _]) => survey.optional_functions.extend(function.text().cloned()),
                        ("contains", [_, key]) => survey.optional_keys.extend(key.text().cloned()),
                        _ => {}
                    }
                    survey.migrates |= matches!(name.as_str(), "migrate" | "migrate_tasks" | "migrate_events");
                    self.call(name, &call.arguments);
                }
            }
            // What is only compared with reaches no function.
            Kind::Binary(Operator::Equal | Operator::NotEqual, sides) => {
                self.placed.extend(sides.iter().map(std::ptr::from_ref))
            }
            _ if self.placed.contains(&std::ptr::from_ref(expression)) => {}
            Kind::Literal(_) => {
                let words = expression.text().into_iter().flat_map(|text| text.split_whitespace());
                survey.loose.names.extend(words.filter(|word| word.contains(':')).map(Into::into));
            }
            _ => survey.loose.patterns.extend(pattern(expression).filter(|(start, end)| {
                start.contains(':') || end.contains(':') || start.is_empty() && !end.contains(' ')
            })),
        }
        expression.for_each_part(&mut |part| self.visit(part));
    }

    fn call(&mut self, function: &str, arguments: &[Expr]) {
        let survey = &mut self.survey;
        if let ("kind" | "event" | "extend" | "component", [name, declaration]) = (function, arguments) {
            survey.declared_fields.extend(name.text().filter(|_| function == "component").cloned());
            for part in declaration.with_all_parts() {
                survey.declared_fields.extend(keys_of(part).into_iter().flatten().map(Into::into));
                survey.declared_fields.extend(part.text().cloned());
            }
        }
        let (uses, name) = match (function, arguments) {
            ("on" | "task::wait_for", [name, ..]) => (&mut survey.handled, name),
            ("task::wait_for_any", [events, ..]) => {
                let Kind::Array(names) = &events.kind else { return survey.handled.has_computed = true };
                names.iter().for_each(|name| survey.handled.add(name, &self.constants));
                return self.placed.extend(names.iter().map(std::ptr::from_ref));
            }
            ("emit", [name, ..]) | ("schedule", [_, name, ..]) => (&mut survey.emitted, name),
            ("ask" | "ask_first" | "adjust", [name, ..]) => {
                survey.asked.add(name, &self.constants);
                (&mut survey.emitted, name)
            }
            ("action", [name, ..]) => (&mut survey.actions, name),
            ("kind", [name, ..]) => (&mut survey.kinds, name),
            ("event", [name, ..]) => (&mut survey.events, name),
            ("setting", [name, ..]) => (&mut survey.settings, name),
            ("define", [kind, fields]) => {
                if let (Some(kind), Some(id)) = (kind.text(), entry(fields, "id").and_then(Expr::text)) {
                    survey.defined.entry(kind.clone()).or_default().insert(id.clone());
                }
                return;
            }
            ("tr", [key, rest @ ..]) => {
                let variables = rest.first().and_then(keys_of).unwrap_or_default();
                return survey.texts.extend(key.text().map(|key| (key.clone(), variables)));
            }
            _ => return,
        };
        uses.add(name, &self.constants);
        self.placed.insert(name);
    }
}
