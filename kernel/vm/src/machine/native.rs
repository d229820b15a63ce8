//! Calls to functions that are written in Rust.

use std::sync::Arc;

use rhai::{EvalAltResult, Position};

use super::place::Storage;
use super::{Here, Machine};
use crate::library::{Access, Native, NativeCall};
use crate::op::{NOWHERE, Register};
use crate::program::{Method, NativeName, Root, Style};
use crate::{Fault, File, Outcome, Type, Value, Vector};

/// What a native function may have to know about its first argument.
#[derive(Clone, Copy, Default)]
pub struct Receiver {
    pub is_constant: bool,
    /// How many arrays and maps of its variable are around it.
    pub levels: usize,
}

impl NativeName {
    #[inline(always)]
    pub(super) fn remembered_for(&self, arguments: &[Value]) -> Option<&Native> {
        let (types, native) = self.remembered.get()?.as_ref()?;
        (Value::types_of(arguments)? == *types).then_some(native)
    }
}

impl<'e> Machine<'e> {
    /// The functions of an extension's script come first, and then the library decides.
    #[inline]
    pub(super) fn find_native<'f>(
        &self,
        file: &'f File,
        name: &'f NativeName,
        arguments: &[Value],
    ) -> Option<&'f Native>
    where
        'e: 'f,
    {
        if let Some(own) = file.extension_function(&name.name, arguments) {
            return Some(own);
        }
        let (library, family) = (&self.engine.library, name.family?);
        // An extension's script may have a function of its own for these types in another run.
        let settled = || Value::types_of(arguments).filter(|_| !file.is_script());
        name.remembered.get_or_init(|| settled().zip(library.choose_by_types(family, arguments)));
        name.remembered_for(arguments).or_else(|| library.choose(family, arguments))
    }

    /// Calls the native function that `method` has meant before, if it means that again, and if that only reads
    /// its receiver or the receiver is all of a variable. `None` if it has done nothing.
    #[inline]
    pub(super) fn call_method_again(&mut self, here: &Here, method: &Method, to: Register) -> Option<Outcome<()>> {
        let ((_, native), path) = (method.native.remembered.get()?.as_ref()?, &method.receiver);
        if method.style != Style::Method || !method.functions.is_empty() {
            return None;
        }
        let (copy, location) = (here.slot(method.first) - 1, self.locate(here, path).ok()?);
        let is_native = |receiver: &Value| {
            !receiver.is_unit() && receiver.as_map().is_none_or(|map| map.field(&method.field).is_none())
        };
        let variable = match (native.access, &location.storage) {
            (Access::Reads, _) => {
                let copied = |taken, it: &Value| (taken == path.steps.len() && is_native(it)).then(|| it.copy());
                let receiver = self.look(here, &location, &path.steps, copied).ok()??;
                self.at_mut(copy).set(receiver);
                None
            }
            (Access::Changes, &Storage::Stack(slot))
                if path.steps.is_empty()
                    && !location.is_constant
                    && !self.at(slot).is_shared()
                    && is_native(self.at(slot)) =>
            {
                let receiver = self.at_mut(slot).take();
                self.at_mut(copy).set(receiver);
                Some(slot)
            }
            _ => return None,
        };
        let (count, mut result) = (1 + usize::from(method.count), None);
        if method.native.remembered_for(self.values(copy, count)).is_some() {
            let receiver = Receiver { is_constant: location.is_constant, levels: path.steps.len() };
            result = Some(self.call_native(here.file, native, copy, receiver));
        }
        if let Some(slot) = variable {
            let receiver = self.at_mut(copy).take();
            self.at_mut(slot).set(receiver);
        }
        self.at_mut(copy).let_go();
        let result = result?;
        self.clear(copy, copy + count);
        if let Root::Temporary(root) = path.root {
            self.put(here, root, Value::Unit);
        }
        Some(result.map(|result| self.put(here, to, result)))
    }

    /// As [`find_native`](Self::find_native), for a name that the compiler has not looked up.
    pub(crate) fn find_named<'f>(&self, file: &'f File, name: &str, arguments: &[Value]) -> Option<&'f Native>
    where
        'e: 'f,
    {
        let library = &self.engine.library;
        file.extension_function(name, arguments).or_else(|| library.choose(library.family(name)?, arguments))
    }

    /// `to = native(first, …)`, for the frame at `base`. The arguments are used up.
    #[inline(never)]
    pub(super) fn call_as_function(
        &mut self,
        file: &Arc<File>,
        native: &Native,
        base: usize,
        [to, first]: [Register; 2],
    ) -> Outcome<()> {
        let first = base + usize::from(first);
        let result = self.call_native(file, native, first, Receiver::default());
        self.clear(first, first + native.params.len());
        let result = result?;
        if to != NOWHERE {
            self.at_mut(base + usize::from(to)).set(result);
        }
        self.mind_budgets()
    }

    /// The arguments fit, and are in the registers from `first` on. If the function may change the
    /// first, that is in its register again afterwards.
    #[inline(always)]
    pub(super) fn call_native(
        &mut self,
        file: &Arc<File>,
        native: &Native,
        first: usize,
        receiver: Receiver,
    ) -> Outcome {
        if receiver.is_constant && native.access == Access::Changes {
            return Err(EvalAltResult::ErrorNonPureMethodCallOnConstant(native.name.to_string(), Position::NONE).into());
        }
        let count = native.params.len();
        self.meter.pay(native.cost, self.values(first, count))?;
        let is_tagged = |argument: &Value| matches!(argument, Value::Foreign(foreign) if foreign.get().tag() != 0);
        let has_tags = self.values(first, count).iter().any(is_tagged);
        let call = &mut NativeCall { machine: self, file, first, count, receiver };
        if has_tags { call_without_tags(native, call) } else { (native.body)(call) }
    }

    #[inline]
    pub(super) fn received(&self, value: Value) -> Outcome {
        self.meter.receive(&value).map(|()| value)
    }

    /// For the machine's own calls, whose arguments are in no register.
    pub(crate) fn call_on(&mut self, file: &Arc<File>, native: &Native, arguments: &mut [Value]) -> Outcome {
        let count = arguments.len();
        self.with_registers(count, |machine, first| {
            arguments.swap_with_slice(machine.values_mut(first, count));
            let result = machine.call_native(file, native, first, Receiver::default());
            arguments.swap_with_slice(machine.values_mut(first, count));
            result
        })
    }

    pub(crate) fn call_with(&mut self, file: &Arc<File>, name: &str, arguments: &mut [Value]) -> Outcome {
        self.try_with(file, name, arguments).unwrap_or_else(|| Err(self.not_found(name, arguments)))
    }

    /// `None` if no function of that name takes these arguments.
    pub(super) fn try_with(&mut self, file: &Arc<File>, name: &str, arguments: &mut [Value]) -> Option<Outcome> {
        let native = self.find_named(file, name, arguments)?;
        Some(self.call_on(file, native, arguments))
    }

    /// Where the running call is, if it is `file`'s.
    pub(crate) fn position_in(&self, file: &File) -> Position {
        let instruction = self.stack.frames.last().and_then(|frame| (frame.pc as usize).checked_sub(1));
        instruction.and_then(|at| file.program.code.positions.get(at)).copied().unwrap_or(Position::NONE)
    }

    /// `value.name`, of anything but a map.
    pub(super) fn get_property(&mut self, file: &Arc<File>, name: &str, value: &Value) -> Outcome {
        match (name, value) {
            ("len", Value::Array(items)) => return Ok(items.len().into()),
            ("len", Value::Text(text)) => return Ok(self.meter.count_letters(text).into()),
            _ if let Some((vector, axis)) = part_named(name, value) => {
                return Ok(f64::from(vector.parts()[axis]).into());
            }
            _ => {}
        }
        let mut getter = rhai::Identifier::from("get$");
        getter.push_str(name);
        self.try_with(file, &getter, &mut [value.clone()]).unwrap_or_else(|| {
            let owner = self.engine.type_of(value);
            let message = format!("Unknown property '{name}' - a getter is not registered for type '{owner}'");
            Err(EvalAltResult::ErrorDotExpr(message, Position::NONE).into())
        })
    }

    /// `target.name = value`, of anything but a map.
    pub(super) fn set_property(
        &mut self,
        file: &Arc<File>,
        name: &str,
        target: &mut Value,
        value: Value,
    ) -> Outcome<()> {
        if let Some((vector, axis)) = part_named(name, target) {
            let part = value.as_number().or_else(|| value.untagged()?.as_number());
            let changed = part.and_then(|part| vector.with_part(axis, part));
            let changed = Value::from(changed.ok_or_else(|| self.mismatch("number", &value))?);
            *target = if target.tag() == 0 { changed } else { changed.with_tag(target.tag()) };
            return Ok(());
        }
        let mut arguments = [target.take(), value];
        let result = self.try_with(file, &format!("set${name}"), &mut arguments).unwrap_or_else(|| {
            let [owner, given] = [0, 1].map(|index| self.engine.type_of(&arguments[index]));
            let message = format!(
                "No writable property '{name}' - a setter is not registered for type '{owner}' to handle '{given}'"
            );
            Err(EvalAltResult::ErrorDotExpr(message, Position::NONE).into())
        });
        *target = arguments[0].take();
        result.map(drop)
    }

    /// Rhai's error for a call that nothing fits.
    #[cold]
    pub fn not_found(&self, name: &str, arguments: &[Value]) -> Fault {
        if let Some((module, _)) = name.rsplit_once("::").filter(|(module, _)| !self.engine.library.has_module(module))
        {
            return EvalAltResult::ErrorModuleNotFound(module.into(), Position::NONE).into();
        }
        let type_of = |value| match value {
            &Value::Text(_) => "&str | ImmutableString | String",
            other => self.engine.type_of(other),
        };
        let types = Vec::from_iter(arguments.iter().map(type_of)).join(", ");
        EvalAltResult::ErrorFunctionNotFound(format!("{name} ({types})"), Position::NONE).into()
    }
}

/// If `value` is a vector with a part of this name: that vector, and the part's position.
fn part_named(name: &str, value: &Value) -> Option<(Vector, usize)> {
    let vector = value.as_vector().or_else(|| value.untagged()?.as_vector())?;
    Some((vector, Vector::axis(name).filter(|axis| *axis < vector.parts().len())?))
}

/// A number or a string with a tag is foreign, and a function that has asked for a plain one gets that.
#[cold]
fn call_without_tags(native: &Native, call: &mut NativeCall) -> Outcome {
    let mut receivers_tag = None;
    for index in (0..call.count).filter(|index| native.params[*index] != Type::Any || !native.sees_tags) {
        if let Some(plain) = call.get(index).untagged() {
            let tagged = std::mem::replace(call.get_mut(index), plain);
            receivers_tag = receivers_tag.or((index == 0).then(|| tagged.tag()));
        }
    }
    let result = (native.body)(call);
    if let Some(tag) = receivers_tag {
        *call.get_mut(0) = call.take(0).with_tag(tag);
    }
    result
}
