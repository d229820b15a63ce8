//! Writes a resolved function as the lines of its outline.
//!
//! Saves hold these lines, and compare them with those of later releases. So what is written for a
//! construct must never change, and must not depend on the host's functions.

use std::fmt::Write as _;

use foldhash::HashMap;
use rekindle_sorted::Order;
use rhai::ImmutableString;

use super::outline::{INDENT, calls_in};
use super::start::{Plain, Write};
use crate::Value;
use crate::op::Operator;
use crate::program::{CaptureSource, Route, Style};
use crate::resolve::tree::{Call, Callee, Chain, Expr, Function, Kind, LinkKind, LoopHead, Name, Switch};

/// A longer literal is written as its hash.
const LONGEST_LITERAL: usize = 200;

/// The address of a call or a link in the tree.
pub type NodeId = usize;

pub struct Printer<'a> {
    imports: &'a [(ImmutableString, ImmutableString)],
    functions: &'a [Function],
    function: &'a Function,
    pub lines: Vec<String>,
    /// For each call: its line, and its number within that.
    pub calls: HashMap<NodeId, (usize, usize)>,
    /// The closures that are written in each line.
    pub closures: Vec<(usize, u32)>,
    /// What each line does to variables.
    pub writes: Vec<(usize, Write)>,
}

/// A statement that is being written.
#[derive(Default)]
struct Line<'a> {
    text: String,
    /// Each with the offset of its arguments.
    calls: Vec<(NodeId, usize)>,
    /// The blocks, branches and loops that stand in it as `{…}`. They follow on lines of their own.
    blocks: Vec<&'a Expr>,
    closures: Vec<u32>,
    writes: Vec<Write>,
}

pub fn node_id<T>(node: &T) -> NodeId {
    std::ptr::from_ref(node).addr()
}

impl<'a> Printer<'a> {
    pub fn print(
        imports: &'a [(ImmutableString, ImmutableString)],
        functions: &'a [Function],
        function: &'a Function,
    ) -> Self {
        let of_type = function.this_type.as_ref().map(|name| format!("{name}.")).unwrap_or_default();
        let params = Vec::from_iter(function.variables[..function.params].iter().map(|it| it.name.as_str()));
        let head = format!("fn {of_type}{} ({})", function.name, params.join(", "));
        let mut printer = Self { lines: vec![head], ..Self::empty(imports, functions, function) };
        function.body.iter().for_each(|statement| printer.statement(statement, 0));
        printer
    }

    fn empty(
        imports: &'a [(ImmutableString, ImmutableString)],
        functions: &'a [Function],
        function: &'a Function,
    ) -> Self {
        let (lines, calls, closures, writes) = Default::default();
        Self { imports, functions, function, lines, calls, closures, writes }
    }

    /// The statements of one of its closures and of those within that.
    pub fn body_of(&self, closure: u32) -> Vec<String> {
        let inner = Self::print(self.imports, self.functions, &self.functions[closure as usize]);
        let own = inner.lines[1..].iter().cloned();
        own.chain(inner.closures.iter().flat_map(|(_, closure)| inner.body_of(*closure))).collect()
    }

    /// On one line, with the statements of any blocks after it.
    pub fn text_of(&self, expression: &'a Expr) -> String {
        let mut alone = Self::empty(self.imports, self.functions, self.function);
        alone.add(alone.line("", expression), 0);
        Vec::from_iter(alone.lines.iter().map(|line| line.trim_start())).join("; ")
    }

    fn line(&self, start: &str, expression: &'a Expr) -> Line<'a> {
        let mut line = Line { text: start.into(), ..Line::default() };
        self.write(&mut line, expression);
        line
    }

    fn add(&mut self, line: Line<'a>, depth: usize) {
        let written = calls_in(&line.text);
        for (node, offset) in line.calls {
            if let Ok(number) = written.binary_search_by_key(&offset, |call| call.arguments.start) {
                self.calls.insert(node, (self.lines.len(), number));
            }
        }
        self.closures.extend(line.closures.into_iter().map(|closure| (self.lines.len(), closure)));
        self.writes.extend(line.writes.into_iter().map(|write| (self.lines.len(), write)));
        self.lines.push(INDENT.repeat(depth) + line.text.as_str());
        for block in line.blocks {
            self.statement(block, depth + 1);
        }
    }

    fn add_words(&mut self, text: String, depth: usize) {
        self.add(Line { text, ..Line::default() }, depth);
    }

    fn statement(&mut self, statement: &'a Expr, depth: usize) {
        match &statement.kind {
            Kind::Literal(Value::Unit) => {}
            _ if is_the_flavours_own(statement) => {}
            Kind::Block(statements) => statements.iter().for_each(|inner| self.statement(inner, depth)),
            Kind::If(parts) => {
                self.add(self.line("if ", &parts[0]), depth);
                self.statement(&parts[1], depth + 1);
                if !matches!(&parts[2].kind, Kind::Block(statements) if statements.is_empty()) {
                    self.add_words("else".into(), depth);
                    self.statement(&parts[2], depth + 1);
                }
            }
            Kind::Switch(switch) => self.switch(switch, depth),
            Kind::Loop(whole) => {
                let head = match &whole.head {
                    LoopHead::Forever => Line { text: "loop".into(), ..Line::default() },
                    LoopHead::While(condition) => self.line("while ", condition),
                    LoopHead::DoWhile(condition, true) => self.line("do while ", condition),
                    LoopHead::DoWhile(condition, false) => self.line("do until ", condition),
                    LoopHead::For { over, item, counter } => {
                        let second = counter.map(|it| format!(", {}", self.name_of(it))).unwrap_or_default();
                        let mut head = self.line(&format!("for {}{second} in ", self.name_of(*item)), over);
                        head.writes.extend([*item].into_iter().chain(*counter).map(|it| self.declares(it, None)));
                        head
                    }
                };
                self.add(head, depth);
                self.statement(&whole.body, depth + 1);
            }
            Kind::Try(whole) => {
                self.add_words("try".into(), depth);
                self.statement(&whole.body, depth + 1);
                let variable = whole.variable.map(|it| format!(" {}", self.name_of(it))).unwrap_or_default();
                let writes = Vec::from_iter(whole.variable.map(|it| self.declares(it, None)));
                self.add(Line { text: format!("catch{variable}"), writes, ..Line::default() }, depth);
                self.statement(&whole.handler, depth + 1);
            }
            _ => self.add(self.line("", statement), depth),
        }
    }

    fn switch(&mut self, switch: &'a Switch, depth: usize) {
        self.add(self.line("switch ", &switch.value), depth);
        let mut labels = vec![Vec::new(); switch.arms.len()];
        for (case, arms) in &switch.cases {
            arms.iter().for_each(|arm| labels[*arm].push(literal(case)));
        }
        for (range, arm) in &switch.ranges {
            labels[*arm].push(literal(range));
        }
        for (arm, mut labels) in switch.arms.iter().zip(labels) {
            labels.order();
            labels.dedup();
            let labels = if labels.is_empty() { "_".into() } else { labels.join(" | ") };
            // A guard is compiled once for each of its cases, so its calls are no places to wait at.
            let Line { text, writes, .. } = arm.guard.as_ref().map(|it| self.line(" if ", it)).unwrap_or_default();
            self.add(Line { text: format!("{labels}{text} =>"), writes, ..Line::default() }, depth + 1);
            self.statement(&arm.body, depth + 2);
        }
    }

    fn name_of(&self, variable: usize) -> &'a str {
        &self.function.variables[variable].name
    }

    fn declares(&self, variable: usize, value: Option<Plain>) -> Write {
        Write::Declares(self.function.variables[variable].register, value)
    }

    fn closure(&self, line: &mut Line<'a>, index: u32) {
        let function = &self.functions[index as usize];
        line.text += &function.name;
        line.closures.extend((function.name == "closure").then_some(index));
        for capture in function.captures.iter().filter(|capture| !capture.is_constant) {
            if let CaptureSource::Register(register) = capture.source {
                line.writes.push(Write::Changes(register));
            }
        }
    }

    fn write(&self, line: &mut Line<'a>, expression: &'a Expr) {
        let expression = unwrapped(expression);
        match &expression.kind {
            Kind::Literal(value) => line.text += &literal(value),
            Kind::Text(pieces) => {
                let is_empty = |piece: &Expr| matches!(piece.literal(), Some(Value::Text(text)) if text.is_empty());
                self.operands(line, pieces.iter().filter(|piece| !is_empty(piece)), " + ");
            }
            Kind::Array(items) => self.list(line, "[", items, "]"),
            Kind::Map(keys, values) => {
                line.text += "#{";
                for (index, (key, value)) in keys.in_order_of_arrival().iter().zip(values).enumerate() {
                    line.text += if index == 0 { "" } else { ", " };
                    line.text += &(quoted(key.text(), '"') + ": ");
                    self.write(line, value);
                }
                line.text += "}";
            }
            Kind::Closure(function) => self.closure(line, *function),
            Kind::Variable(name) => line.text += &self.name(name),
            Kind::Snapshot(variable) | Kind::LastUse(variable) => line.text += self.name_of(*variable),
            Kind::IsShared(name) => line.text += &format!("is_shared({})", self.name(name)),
            Kind::Unary(operator, operand) => {
                line.text += operator.name();
                self.operand(line, operand);
            }
            Kind::Binary(operator, both) => self.operands(line, both.iter(), &format!(" {} ", operator.name())),
            Kind::And(operands) => self.operands(line, operands.iter(), " && "),
            Kind::Or(operands) => self.operands(line, operands.iter(), " || "),
            Kind::Coalesce(operands) => self.operands(line, operands.iter(), " ?? "),
            Kind::Call(call) => self.call(line, call),
            Kind::Chain(chain) => self.chain(line, chain),
            Kind::Let(variable, value) => {
                let keyword = if self.function.variables[*variable].is_constant { "const" } else { "let" };
                self.after(line, &format!("{keyword} {} = ", self.name_of(*variable)), value);
                line.writes.push(self.declares(*variable, Plain::of(value)));
            }
            Kind::Assign(assignment) => {
                let target = assignment.target.root.local().map(|it| self.function.variables[it].register);
                line.writes.extend(target.map(Write::Changes));
                self.chain(line, &assignment.target);
                self.after(line, &format!(" {}= ", assignment.operator.map_or("", Operator::name)), &assignment.value);
            }
            Kind::Break(value) => self.after(line, "break ", value),
            Kind::Return(value) => self.after(line, "return ", value),
            Kind::Throw(value) => self.after(line, "throw ", value),
            Kind::Continue => line.text += "continue",
            Kind::Block(_) | Kind::If(_) | Kind::Switch(_) | Kind::Loop(_) | Kind::Try(_) => {
                line.text += "{…}";
                line.blocks.push(expression);
            }
            // The rest stand only at a file's top level, or are the flavour's own.
            _ => {}
        }
    }

    fn after(&self, line: &mut Line<'a>, words: &str, value: &'a Expr) {
        line.text += words;
        self.write(line, value);
    }

    fn operand(&self, line: &mut Line<'a>, operand: &'a Expr) {
        if matches!(
            unwrapped(operand).kind,
            Kind::Binary(..) | Kind::And(_) | Kind::Or(_) | Kind::Coalesce(_) | Kind::Text(_)
        ) {
            self.after(line, "(", operand);
            line.text += ")";
        } else {
            self.write(line, operand);
        }
    }

    fn operands(&self, line: &mut Line<'a>, operands: impl Iterator<Item = &'a Expr>, between: &str) {
        for (index, operand) in operands.enumerate() {
            line.text += if index == 0 { "" } else { between };
            self.operand(line, operand);
        }
    }

    fn list(&self, line: &mut Line<'a>, open: &str, items: impl IntoIterator<Item = &'a Expr>, close: &str) {
        line.text += open;
        for (index, item) in items.into_iter().enumerate() {
            self.after(line, if index == 0 { "" } else { ", " }, item);
        }
        line.text += close;
    }

    fn arguments(&self, line: &mut Line<'a>, node: NodeId, arguments: impl IntoIterator<Item = &'a Expr>) {
        line.calls.push((node, line.text.len() + 1));
        self.list(line, "(", arguments, ")");
    }

    fn call(&self, line: &mut Line<'a>, call: &'a Call) {
        line.writes.extend(call.lends_scope.then_some(Write::ChangesAny));
        match &call.callee {
            Callee::Function(function) => line.text += &self.functions[*function as usize].name,
            Callee::Imported(route) => line.text += &self.route(route),
            Callee::Native(name) => line.text += name,
            Callee::Pointer(name) => line.text += name.text(),
        }
        self.arguments(line, node_id(call), &call.arguments);
    }

    fn chain(&self, line: &mut Line<'a>, chain: &'a Chain) {
        let method = chain.links.iter().find_map(|link| match &link.kind {
            LinkKind::Method { name, arguments, .. } => Some((name.text().clone(), arguments.len())),
            _ => None,
        });
        if let Some((variable, (name, arguments))) = chain.root.local().zip(method) {
            line.writes.push(Write::Method(self.function.variables[variable].register, name, arguments));
        }
        // The resolver makes a method of `push(list, 1)`, depending on which functions the host has.
        if let [link] = &chain.links[..]
            && let LinkKind::Method { name, arguments, style: Style::Function } = &link.kind
        {
            line.text += name.text();
            return self.arguments(line, node_id(link), [&chain.root].into_iter().chain(arguments));
        }
        self.operand(line, &chain.root);
        for link in &chain.links {
            line.text += if link.is_optional { "?" } else { "" };
            match &link.kind {
                LinkKind::Field(name) => line.text += &format!(".{}", name.text()),
                LinkKind::Index(index) => self.list(line, "[", [index], "]"),
                LinkKind::Method { name, arguments, .. } => {
                    line.text += &format!(".{}", name.text());
                    self.arguments(line, node_id(link), arguments);
                }
            }
        }
    }

    fn name(&self, name: &Name) -> String {
        match name {
            Name::Local(variable) => self.name_of(*variable).into(),
            Name::Capture(index) => self.function.captures[usize::from(*index)].name.to_string(),
            Name::This => "this".into(),
            Name::Constant(_, name) | Name::Unknown(name) => name.to_string(),
            Name::Export(route) => self.route(route),
        }
    }

    fn route(&self, route: &Route) -> String {
        let parts = [&self.imports[route.slot as usize].0].into_iter().chain(&route.through).chain([&route.name]);
        Vec::from_iter(parts.map(ImmutableString::as_str)).join("::")
    }
}

/// The expression in `{ expression }`, which is also what `${expression}` is.
fn unwrapped(expression: &Expr) -> &Expr {
    let Kind::Block(statements) = &expression.kind else { return expression };
    let mut written = statements.iter().filter(|statement| !is_the_flavours_own(statement));
    match (written.next(), written.next()) {
        (Some(only), None) => unwrapped(only),
        _ => expression,
    }
}

fn is_the_flavours_own(statement: &Expr) -> bool {
    matches!(statement.kind, Kind::Count(_) | Kind::Settle)
}

fn literal(value: &Value) -> String {
    let text = match value {
        Value::Int(number) => number.to_string(),
        Value::Float(number) => format!("{:?}", number.get()),
        Value::Char(letter) => quoted(letter.get().encode_utf8(&mut [0; 4]), '\''),
        Value::Text(text) => quoted(text, '"'),
        Value::True => "true".into(),
        Value::False => "false".into(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| format!("{}: {}", quoted(key.text(), '"'), literal(value)));
            format!("#{{{}}}", Vec::from_iter(entries).join(", "))
        }
        _ if let Some(range) = value.as_foreign::<std::ops::Range<i64>>() => format!("{range:?}"),
        _ if let Some(range) = value.as_foreign::<std::ops::RangeInclusive<i64>>() => format!("{range:?}"),
        _ => "()".into(),
    };
    if text.len() <= LONGEST_LITERAL { text } else { format!("#{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes())) }
}

/// Rust's own escapes would change with its tables of Unicode.
fn quoted(text: &str, quote: char) -> String {
    let mut quoted = String::from(quote);
    for letter in text.chars() {
        match letter {
            _ if letter == quote || letter == '\\' => quoted.extend(['\\', letter]),
            _ if letter.is_ascii_control() => drop(write!(quoted, "\\x{:02x}", u32::from(letter))),
            _ => quoted.push(letter),
        }
    }
    quoted.push(quote);
    quoted
}
