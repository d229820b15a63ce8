//! The functions that call a closure for each item of an array or a map.
//!
//! As in Rhai, the closure's number of parameters decides what it gets. For `map` that is the item as
//! `this`, or `|item|`, or `|item, index|`. For `reduce`, and on a map, the sum or the key comes first.

use std::sync::Arc;

use super::Cost::AsItGoes;
use super::arrays::{clamped, index_of_value};
use super::maps::insert;
use super::{Native, NativeCall, calls_back, changes, reads};
use crate::Type::{Any, Array as List, Closure, Int, Map as Table, Text};
use crate::machine::{Entry, Machine, This};
use crate::meter::{HEADER_BYTES, ITEM_BYTES};
use crate::parse::LONGEST_NAME;
use crate::value::{Code, Map};
use crate::{Fault, File, Outcome, Value};

/// Those that take a string take it as a function's name.
pub fn all() -> Vec<Native> {
    vec![
        changes("for_each", &[List, Closure], AsItGoes, for_each),
        calls_back("map", &[List, Closure], map),
        calls_back("map", &[List, Text], map),
        calls_back("filter", &[List, Closure], filter),
        calls_back("filter", &[List, Text], filter),
        calls_back("some", &[List, Closure], some),
        calls_back("some", &[List, Text], some),
        calls_back("all", &[List, Closure], all_hold),
        calls_back("all", &[List, Text], all_hold),
        calls_back("index_of", &[List, Closure], index_of),
        calls_back("index_of", &[List, Closure, Int], index_of),
        reads("index_of", &[List, Text], AsItGoes, index_of_text),
        reads("index_of", &[List, Text, Int], AsItGoes, index_of_text),
        calls_back("find", &[List, Closure], find),
        calls_back("find", &[List, Closure, Int], find),
        calls_back("find_map", &[List, Closure], find_map),
        calls_back("find_map", &[List, Closure, Int], find_map),
        calls_back("reduce", &[List, Closure], |call| reduce(call, false)),
        calls_back("reduce", &[List, Text], |call| reduce(call, false)),
        calls_back("reduce", &[List, Closure, Any], |call| reduce(call, false)),
        calls_back("reduce", &[List, Text, Any], |call| reduce(call, false)),
        calls_back("reduce_rev", &[List, Closure], |call| reduce(call, true)),
        calls_back("reduce_rev", &[List, Text], |call| reduce(call, true)),
        calls_back("reduce_rev", &[List, Closure, Any], |call| reduce(call, true)),
        calls_back("reduce_rev", &[List, Text, Any], |call| reduce(call, true)),
        reads("zip", &[List, List, Closure], AsItGoes, zip),
        changes("drain", &[List, Closure], AsItGoes, |call| remove_items(call, true)),
        changes("drain", &[List, Text], AsItGoes, |call| remove_items(call, true)),
        changes("retain", &[List, Closure], AsItGoes, |call| remove_items(call, false)),
        changes("retain", &[List, Text], AsItGoes, |call| remove_items(call, false)),
        calls_back("map", &[Table, Closure], |call| rebuild_map(call, false)),
        calls_back("filter", &[Table, Closure], |call| rebuild_map(call, true)),
        changes("drain", &[Table, Closure], AsItGoes, |call| remove_entries(call, true)),
        changes("retain", &[Table, Closure], AsItGoes, |call| remove_entries(call, false)),
    ]
}

/// A closure that is called again and again, and the registers that that takes.
pub struct Visitor {
    closure: usize,
    /// How many arguments it takes, unless that is only found by trying.
    takes: Option<usize>,
    /// The function to run, if that is the running file's, and takes those as they are.
    function: Option<u32>,
    writes_this: bool,
    /// For what the function is building.
    pub result: usize,
    this: usize,
    arguments: usize,
}

/// What a closure is offered for one item, beyond that item.
#[derive(Default)]
struct Offer {
    /// The sum so far, or the key.
    before: Option<Value>,
    index: Option<usize>,
    /// The item can only be `this`.
    is_only_this: bool,
}

impl NativeCall<'_, '_> {
    /// Has `run` work with the closure that is the argument with this index.
    pub fn with_visitor(&mut self, index: usize, run: impl FnOnce(&mut NativeCall, &Visitor) -> Outcome) -> Outcome {
        if let Value::Text(name) = self.get(index) {
            let pointer = super::language::point_at(self, name.clone())?;
            self.get_mut(index).set(pointer);
        }
        let (closure, file, first, count, receiver) =
            (self.first + index, self.file, self.first, self.count, self.receiver);
        let takes = match self.get(index) {
            Value::Closure(it) if let Code::Function(function) = it.code => {
                let file = it.live_file()?;
                let function = file.program.function(function);
                // Otherwise a native function of that name may be meant.
                (function.name == "closure" || self.machine.engine.library.family(&function.name).is_none())
                    .then(|| usize::from(function.params).wrapping_sub(it.curried))
            }
            _ => None,
        };
        let writes_this = self.machine.may_write_this(file, closure);
        let function = takes.and_then(|takes| self.machine.direct_function(file, closure, takes));
        self.machine.with_registers(5, |machine, result| {
            let visitor =
                Visitor { closure, takes, function, writes_this, result, this: result + 1, arguments: result + 2 };
            let run = |machine: &mut Machine| run(&mut NativeCall { machine, file, first, count, receiver }, &visitor);
            machine.with_stack_for_calls(run).map_err(Fault::in_a_callback)
        })
    }

    /// Calls the closure with these two values.
    #[inline(always)]
    pub fn call_with_pair(&mut self, visitor: &Visitor, one: &Value, other: &Value) -> Outcome {
        self.machine.at_mut(visitor.arguments).set(one.copy());
        self.machine.at_mut(visitor.arguments + 1).set(other.copy());
        match visitor.function.filter(|_| visitor.takes == Some(2)) {
            Some(function) => self.call_directly(visitor, function, None),
            None => self.try_call(visitor, None, 2)?.ok_or_else(|| self.misfit(visitor, 2)),
        }
    }

    #[inline(always)]
    fn call_directly(&mut self, visitor: &Visitor, function: u32, this: Option<This>) -> Outcome {
        let entry = Entry { closure: Some(visitor.closure), this, ..Entry::plain(function, visitor.arguments) };
        self.machine.call_again(self.file, entry)
    }

    #[inline]
    fn try_call(&mut self, visitor: &Visitor, this: Option<This>, count: usize) -> Outcome<Option<Value>> {
        if visitor.takes.is_some_and(|takes| takes != count) {
            return Ok(None);
        }
        if let Some(function) = visitor.function {
            return self.call_directly(visitor, function, this).map(Some);
        }
        // A native function is called without the checks that a script's own code brings along.
        if visitor.takes.is_none() {
            self.meter().burn(4);
            self.machine.mind_budgets()?;
        }
        self.machine.try_closure(self.file, visitor.closure, this, (visitor.arguments, count))
    }

    /// The receiver's items, or its values.
    #[inline]
    fn parts(&self) -> &[Value] {
        match self.get(0) {
            Value::Map(map) => map.values(),
            _ => self.array(0),
        }
    }

    fn part_mut(&mut self, position: usize, depth: usize) -> &mut Value {
        match self.get(0) {
            Value::Map(_) => self.map_mut().value_mut(position, depth),
            _ => self.array_mut().item_mut(position, depth),
        }
    }

    /// Calls the closure for the receiver's part at this position, in the first way that it takes.
    #[inline]
    fn visit(&mut self, visitor: &Visitor, position: usize, offer: Offer) -> Outcome {
        let mut count = 0;
        let mut add = |call: &mut Self, value: Value| {
            call.machine.at_mut(visitor.arguments + count).set(value);
            count += 1;
            count
        };
        let before = offer.before.map_or(0, |value| add(self, value));
        if let Some(result) = self.try_with_this(visitor, position, before)? {
            return Ok(result);
        }
        if !offer.is_only_this {
            let item = self.parts()[position].copy();
            let count = add(self, item);
            if let Some(result) = self.try_call(visitor, None, count)? {
                return Ok(result);
            }
        }
        let mut result = None;
        if let Some(index) = offer.index {
            let count = add(self, index.into());
            result = match offer.is_only_this {
                true => self.try_with_this(visitor, position, count)?,
                false => self.try_call(visitor, None, count)?,
            };
        }
        result.ok_or_else(|| self.misfit(visitor, count))
    }

    #[cold]
    fn misfit(&self, visitor: &Visitor, count: usize) -> Fault {
        self.machine.misfit(visitor.closure, None, (visitor.arguments, count))
    }

    #[inline]
    fn try_with_this(&mut self, visitor: &Visitor, position: usize, count: usize) -> Outcome<Option<Value>> {
        if visitor.takes.is_some_and(|takes| takes != count) || self.is_curried_native(visitor, count) {
            return Ok(None);
        }
        let this = This { slot: visitor.this, is_constant: self.receiver.is_constant };
        let is_lent = visitor.writes_this && !this.is_constant;
        let item = if is_lent { self.part_mut(position, 0).take() } else { self.parts()[position].copy() };
        self.machine.at_mut(this.slot).set(item);
        let result = self.try_call(visitor, Some(this), count);
        let item = self.machine.at_mut(this.slot).take();
        if is_lent {
            self.meter().check_depth(&item, self.receiver.levels + 1)?;
            let depth = item.depth();
            self.part_mut(position, depth).set(item);
        }
        result
    }

    /// A native function gets the item after what has been curried, and so not as `this`.
    #[inline]
    fn is_curried_native(&self, visitor: &Visitor, count: usize) -> bool {
        let (None, Value::Closure(closure)) = (visitor.takes, self.machine.at(visitor.closure)) else { return false };
        let is_scripts = |file: Arc<File>| file.program.find(&closure.name(), closure.curried + count).is_some();
        closure.curried > 0 && !closure.file.upgrade().is_some_and(is_scripts)
    }

    /// Whether the closure says `true` of the item at this position.
    #[inline]
    fn holds(&mut self, visitor: &Visitor, position: usize) -> Outcome<bool> {
        match self.visit_item(visitor, position)? {
            Value::True => Ok(true),
            Value::False => Ok(false),
            other => Ok(is_true(&other)),
        }
    }

    #[inline]
    fn visit_item(&mut self, visitor: &Visitor, position: usize) -> Outcome {
        if let (Some(function), Some(1)) = (visitor.function, visitor.takes) {
            let item = self.parts()[position].copy();
            self.machine.at_mut(visitor.arguments).set(item);
            return self.call_directly(visitor, function, None);
        }
        self.visit(visitor, position, Offer { index: Some(position), ..Offer::default() })
    }

    fn visit_entry(&mut self, visitor: &Visitor, position: usize) -> Outcome {
        let key = self.map(0).keys().in_order_of_arrival()[position].text().clone();
        self.visit(visitor, position, Offer { before: Some(key.into()), ..Offer::default() })
    }

    /// Builds an array of what `next` gives for each position. It is kept in a register meanwhile, to be measured.
    #[inline]
    fn collect(
        &mut self,
        visitor: &Visitor,
        length: usize,
        mut next: impl FnMut(&mut Self, usize) -> Outcome<Option<Value>>,
    ) -> Outcome {
        self.meter().spend(HEADER_BYTES);
        self.machine.at_mut(visitor.result).set(Vec::new().into());
        for position in 0..length {
            let Some(item) = next(self, position)? else { continue };
            self.meter().check_depth(&item, 1)?;
            self.meter().spend(ITEM_BYTES);
            if let Value::Array(items) = self.machine.at_mut(visitor.result) {
                items.push(item);
            }
        }
        Ok(self.machine.at_mut(visitor.result).take())
    }

    /// The first position, from the optional third argument on, for which the closure says `wanted`.
    fn position(&mut self, visitor: &Visitor, wanted: bool) -> Outcome<Option<usize>> {
        let length = self.array(0).len();
        for position in clamped(length, self.int_or(2, 0))..length {
            if self.holds(visitor, position)? == wanted {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

#[inline]
fn is_true(result: &Value) -> bool {
    matches!(result, Value::True) || matches!(result.untagged(), Some(Value::True))
}

fn for_each(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        for position in 0..call.array(0).len() {
            call.visit(visitor, position, Offer { index: Some(position), is_only_this: true, before: None })?;
        }
        Ok(Value::Unit)
    })
}

fn map(call: &mut NativeCall) -> Outcome {
    let length = call.array(0).len();
    call.with_visitor(1, |call, visitor| {
        call.collect(visitor, length, |call, at| call.visit_item(visitor, at).map(Some))
    })
}

fn filter(call: &mut NativeCall) -> Outcome {
    let length = call.array(0).len();
    call.with_visitor(1, |call, visitor| {
        call.collect(visitor, length, |call, at| Ok(call.holds(visitor, at)?.then(|| call.array(0)[at].copy())))
    })
}

fn some(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| Ok(call.position(visitor, true)?.is_some().into()))
}

fn all_hold(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| Ok(call.position(visitor, false)?.is_none().into()))
}

fn index_of(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| Ok(call.position(visitor, true)?.map_or(Value::Int(-1), Value::from)))
}

/// Looks for the string, unless the file has a function of that name that could judge an item.
fn index_of_text(call: &mut NativeCall) -> Outcome {
    let may_be_a_name = call.text(1).len() <= LONGEST_NAME;
    let is_function = may_be_a_name && (0..=2).any(|params| call.file.program.find(call.text(1), params).is_some());
    if is_function { index_of(call) } else { index_of_value(call) }
}

fn find(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        Ok(call.position(visitor, true)?.map(|at| call.array(0)[at].clone()).unwrap_or_default())
    })
}

fn find_map(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        let length = call.array(0).len();
        for position in clamped(length, call.int_or(2, 0))..length {
            let result = call.visit_item(visitor, position)?;
            if !result.is_unit() {
                return Ok(result);
            }
        }
        Ok(Value::Unit)
    })
}

fn reduce(call: &mut NativeCall, backwards: bool) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        let (length, mut sum) = (call.array(0).len(), if call.count > 2 { call.take(2) } else { Value::Unit });
        for nth in 0..length {
            let position = if backwards { length - 1 - nth } else { nth };
            sum =
                call.visit(visitor, position, Offer { before: Some(sum), index: Some(position), is_only_this: false })?;
        }
        Ok(sum)
    })
}

fn zip(call: &mut NativeCall) -> Outcome {
    let length = call.array(0).len().min(call.array(1).len());
    call.with_visitor(2, |call, visitor| {
        call.collect(visitor, length, |call, position| {
            for side in 0..2 {
                let item = call.array(side)[position].copy();
                call.machine.at_mut(visitor.arguments + side).set(item);
            }
            if let Some(result) = call.try_call(visitor, None, 2)? {
                return Ok(Some(result));
            }
            call.machine.at_mut(visitor.arguments + 2).set(position.into());
            call.try_call(visitor, None, 3)?.map(Some).ok_or_else(|| call.misfit(visitor, 3))
        })
    })
}

/// Takes out the items of which the closure says `verdict`. If it fails, none is: nobody would get them.
fn remove_items(call: &mut NativeCall, verdict: bool) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        let marks = (0..call.array(0).len()).map(|at| call.holds(visitor, at).map(|holds| holds == verdict));
        let (marks, mut removed) = (marks.collect::<Outcome<Vec<bool>>>()?, Vec::new());
        if marks.contains(&true) {
            let mut marks = marks.into_iter();
            removed = call.array_mut().extract_if(|_| marks.next().unwrap_or(false));
        }
        call.new_array(removed)
    })
}

/// A map's `map`, or its `filter`.
fn rebuild_map(call: &mut NativeCall, is_filter: bool) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        let (meter, keys) = (call.meter(), call.map(0).keys().clone());
        meter.sort(&keys)?;
        meter.spend(2 * HEADER_BYTES);
        call.machine.at_mut(visitor.result).set(Map::new().into());
        for position in keys.by_name() {
            let value = match call.visit_entry(visitor, position)? {
                result if !is_filter => result,
                result if is_true(&result) => call.parts()[position].clone(),
                _ => continue,
            };
            meter.check_depth(&value, 1)?;
            if let Value::Map(map) = call.machine.at_mut(visitor.result) {
                insert(meter, map, &keys.in_order_of_arrival()[position], value);
            }
        }
        Ok(call.machine.at_mut(visitor.result).take())
    })
}

/// As [`remove_items`].
fn remove_entries(call: &mut NativeCall, verdict: bool) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        let (meter, keys) = (call.meter(), call.map(0).keys().clone());
        meter.sort(&keys)?;
        let marks = keys.by_name().map(|at| call.visit_entry(visitor, at).map(|result| is_true(&result) == verdict));
        let marks = marks.collect::<Outcome<Vec<bool>>>()?;
        let marked = keys.by_name().zip(marks).filter(|(_, is_marked)| *is_marked);
        let marked = Vec::from_iter(marked.map(|(position, _)| keys.in_order_of_arrival()[position].clone()));
        meter.scan(keys.text_bytes());
        meter.work(4 * marked.len())?;
        drop(keys);
        let mut removed = Map::new();
        meter.spend(2 * HEADER_BYTES);
        for key in marked {
            let value = call.map_mut().remove(key.text()).unwrap_or_default();
            insert(meter, &mut removed, &key, value);
        }
        Ok(removed.into())
    })
}
