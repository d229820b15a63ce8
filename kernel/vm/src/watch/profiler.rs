//! Times every call of every script function, as a tree of who called whom.

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use rekindle_sorted::Order;

use crate::diagnostic::Place;
use crate::{File, Meter, Program, Site};

/// Beyond this many different chains of calls, or this depth, time goes to the caller.
const MOST_NODES: usize = 100_000;
const DEEPEST: usize = 200;

/// Where scripts have spent their time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// By their own time, the longest first.
    pub functions: Vec<FunctionTime>,
    /// Each chain of calls, outermost first, as indexes into `functions`, with the innermost's own time.
    pub stacks: Vec<(Vec<usize>, Duration)>,
}

/// One function's part in a [`Profile`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionTime {
    /// `closure` for one that has none.
    pub name: String,
    /// Where it is written.
    pub place: Place,
    /// A task that goes on after a wait counts as calling its functions again.
    pub calls: u64,
    /// In its own statements, and in the host's and the library's functions that they call.
    pub own: Duration,
    /// With the scripts that it calls.
    pub total: Duration,
    /// Of its longest call, with the scripts that it calls.
    pub worst: Duration,
}

#[derive(Default)]
pub struct Profiler {
    functions: Vec<Function>,
    /// By the address of the program, and the function's index there.
    known: HashMap<(usize, u32), usize>,
    nodes: Vec<Node>,
    /// By the caller's node and the function.
    children: HashMap<(Option<usize>, usize), usize>,
    /// One for each of the machine's frames.
    open: Vec<Open>,
}

struct Function {
    time: FunctionTime,
    /// How many of its calls are open. Only the outermost adds to its total.
    open: usize,
    /// Keeps the address from being used again.
    _program: Weak<Program>,
}

struct Node {
    caller: Option<usize>,
    function: usize,
    own: Duration,
}

struct Open {
    function: usize,
    node: Option<usize>,
    began: Duration,
    in_callees: Duration,
}

impl Profiler {
    /// Catches up with the machine, which tells of every call before the next begins or ends.
    pub fn follow(&mut self, meter: &Meter) {
        let depth = meter.frame_count();
        if depth == self.open.len() {
            return;
        }
        let now = meter.now();
        while self.open.len() > depth {
            self.end_call(now);
        }
        while self.open.len() < depth {
            let (file, function) = meter.function_at(self.open.len());
            self.begin_call(&file, function, now);
        }
    }

    fn begin_call(&mut self, file: &File, index: u32, now: Duration) {
        let program = &file.program;
        let function = *self.known.entry((Arc::as_ptr(program).addr(), index)).or_insert_with(|| {
            let written = program.function(index);
            let (name, place) = (written.name.to_string(), Site(program.source.clone(), written.position).place());
            let [own, total, worst] = [Duration::ZERO; 3];
            let time = FunctionTime { name, place, calls: 0, own, total, worst };
            self.functions.push(Function { time, open: 0, _program: Arc::downgrade(program) });
            self.functions.len() - 1
        });
        self.functions[function].open += 1;
        let caller = self.open.last().and_then(|caller| caller.node);
        let mut node = self.children.get(&(caller, function)).copied();
        if node.is_none() && self.nodes.len() < MOST_NODES && self.open.len() < DEEPEST {
            node = Some(self.nodes.len());
            self.children.insert((caller, function), self.nodes.len());
            self.nodes.push(Node { caller, function, own: Duration::ZERO });
        }
        self.open.push(Open { function, node: node.or(caller), began: now, in_callees: Duration::ZERO });
    }

    fn end_call(&mut self, now: Duration) {
        let Some(call) = self.open.pop() else { return };
        let (took, function) = (now.saturating_sub(call.began), &mut self.functions[call.function]);
        let own = took.saturating_sub(call.in_callees);
        function.open -= 1;
        function.time.calls += 1;
        function.time.own += own;
        function.time.worst = function.time.worst.max(took);
        if function.open == 0 {
            function.time.total += took;
        }
        if let Some(node) = call.node {
            self.nodes[node].own += own;
        }
        if let Some(caller) = self.open.last_mut() {
            caller.in_callees += took;
        }
    }

    pub fn finish(self) -> Profile {
        let mut functions = Vec::from_iter(self.functions.into_iter().map(|function| function.time).enumerate());
        functions.order_by_key(|(_, time)| std::cmp::Reverse(time.own));
        let mut rank = vec![0; functions.len()];
        for (position, (index, _)) in functions.iter().enumerate() {
            rank[*index] = position;
        }
        let stack = |node: &Node| {
            let chain = std::iter::successors(Some(node), |node| Some(&self.nodes[node.caller?]));
            let mut chain = Vec::from_iter(chain.map(|node| rank[node.function]));
            chain.reverse();
            (chain, node.own)
        };
        Profile {
            stacks: self.nodes.iter().map(stack).collect(),
            functions: functions.into_iter().map(|it| it.1).collect(),
        }
    }
}
