//! What the functions do that a waiting one calls, so that a statement can be followed into them and out again.
//!
//! They are saved as one outline, which has a head for each and then its statements.
//! A head has the name by which the waiting function would call it, as in `fn shop::pay (n)`. The
//! closures in its own statement 7 are under `fn 7 ()`, and what starts it under `fn task::start ()`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};

use super::Outline;
use super::outline::calls_in;
use super::starters::STARTERS;
use super::way::Blocks;
use crate::{Engine, File};

/// Each commit that has a task holds them. The functions that are fewest calls away come first.
const MOST_LINES: usize = 1_000;
/// For all the waiting functions of one owner, each of which may call the same long ones.
const MOST_BYTES: usize = 16 << 20;

/// By name and number of parameters.
pub type Bodies<'a> = HashMap<(&'a str, usize), Body<'a>>;

pub struct Body<'a> {
    pub params: Vec<&'a str>,
    /// Each with its [context](Blocks::contexts).
    pub statements: Vec<(&'a str, u64)>,
}

pub fn functions_called_by(engine: &Engine, file: &Arc<File>, function: u32) -> Outline {
    let (mut lines, mut seen, mut left) = (Vec::new(), HashSet::default(), VecDeque::new());
    let mut follow = |statement: &str, module: &str, file: &Arc<File>, left: &mut VecDeque<_>| {
        for call in calls_in(statement) {
            let path = format!("{module}{}", call.callee);
            if let Some((file, name)) = find(file, call.callee).filter(|_| seen.insert(path.clone())) {
                left.extend(file.program.named(name).iter().map(|index| (path.clone(), file.clone(), *index)));
            }
        }
    };
    if let Some(chart) = file.program.chart(engine, function) {
        chart.outline.statements().for_each(|statement| follow(statement, "", file, &mut left));
        for (statement, body) in &chart.closures {
            body.iter().for_each(|statement| follow(statement, "", file, &mut left));
            lines.push(format!("fn {statement} ()"));
            lines.extend(body.iter().cloned());
        }
        if let Some(body) = &chart.starters {
            body.iter().for_each(|statement| follow(statement, "", file, &mut left));
            lines.push(format!("fn {STARTERS} ()"));
            lines.extend(body.iter().cloned());
        }
    }
    let outlined = &file.owner.outlined;
    while let Some((path, file, function)) = left.pop_front() {
        let Some(chart) = file.program.chart(engine, function) else { continue };
        let body = Vec::from_iter(chart.outline.lines[1..].iter().chain(chart.closures.values().flatten()));
        let bytes = || {
            body.iter()
                .chain([&&path, &&chart.outline.lines[0]])
                .map(|line| size_of::<String>() + line.len())
                .sum::<usize>()
        };
        if lines.len() + body.len() < MOST_LINES && outlined.load(Relaxed) + bytes() <= MOST_BYTES {
            outlined.fetch_add(bytes(), Relaxed);
            body.iter().for_each(|statement| follow(statement, module_of(&path), &file, &mut left));
            lines.push(format!("fn {path} ({})", params_of(&chart.outline.lines[0]).join(", ")));
            lines.extend(body.into_iter().cloned());
        }
    }
    Outline::new(lines)
}

/// The file in which a call such as `shop::pay` looks, and the name that it looks for.
fn find<'a>(mut file: &'a Arc<File>, path: &'a str) -> Option<(&'a Arc<File>, &'a str)> {
    let (module, name) = path.split_at(module_of(path).len());
    for alias in module.split_terminator("::") {
        file = file.imports[file.program.import_slot(alias)?].get()?.as_ref()?;
    }
    Some((file, name))
}

/// `shop::` of `shop::pay`.
pub fn module_of(path: &str) -> &str {
    &path[..path.rfind("::").map_or(0, |at| at + 2)]
}

pub fn params_of(head: &str) -> Vec<&str> {
    let list = head.split_once(" (").map_or("", |(_, list)| list.trim_end_matches(')'));
    list.split(", ").filter(|param| !param.is_empty()).collect()
}

pub fn bodies_in(called: &Outline) -> Bodies<'_> {
    let (mut bodies, mut contexts) = (Bodies::default(), Blocks::of(called).contexts(0).into_iter());
    for lines in called.lines.chunk_by(|_, next| !next.starts_with("fn ")) {
        let (name, params) = (lines[0].split(' ').nth(1).unwrap_or_default(), params_of(&lines[0]));
        let statements = lines.iter().map(|line| line.trim_start()).zip(&mut contexts).skip(1).collect();
        bodies.insert((name, params.len()), Body { params, statements });
    }
    bodies
}
