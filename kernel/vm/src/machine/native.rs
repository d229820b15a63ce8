//! Calls to functions that are written in Rust.

use std::sync::Arc;

use rhai::{EvalAltResult, Position};

use super::Machine;
use crate::library::{Access, Arguments, Call, Native, Target, count_letters};
use crate::op::{NOWHERE, Register};
use crate::program::NativeName;
use crate::{Fault, File, Outcome, Type, Value};

/// What a native function may have to know about its first argument.
#[derive(Clone, Copy, Default)]
pub struct Receiver {
    pub is_constant: bool,
    /// How many arrays and maps of its variable are around it.
    pub levels: usize,
}

impl<'e> Machine<'e> {
    /// The functions of an extension's script come first, and then the library decides.
    #[inline]
    pub(super) fn find_native(&self, file: &File, native: &NativeName, arguments: &[Value]) -> Option<Target<'e>> {
        if file.has_extension_function(&native.name, arguments) {
            return Some(Target::Rhai(None));
        }
        self.engine.library.choose(native.family?, arguments)
    }

    /// `name(first, …)`. The arguments are used up.
    #[inline]
    pub(super) fn call_native_by_name(
        &mut self,
        file: &Arc<File>,
        native: &NativeName,
        first: usize,
        count: usize,
    ) -> Outcome {
        let arguments = self.values(first, count);
        let target =
            self.find_native(file, native, arguments).ok_or_else(|| self.not_found(&native.name, arguments))?;
        let result = self.call_native(file, target, &native.name, (first, count), Receiver::default());
        self.clear(first, first + count);
        result
    }

    /// Calls a [leaf](Native::is_leaf) whose arguments fit, for the frame at `base`.
    #[inline(never)]
    pub(super) fn call_leaf(
        &mut self,
        file: &Arc<File>,
        leaf: &Native,
        base: usize,
        first: Register,
        to: Register,
    ) -> Outcome<()> {
        let arguments = &mut self.stack.registers[base + usize::from(first)..][..leaf.params.len()];
        let result = leaf.run(Call { environment: self.environment, file, arguments })?;
        for argument in arguments.iter_mut().filter(|argument| !argument.is_plain()) {
            argument.set(Value::Unit);
        }
        if !result.is_plain() {
            self.meter.receive(&result)?;
        }
        if to != NOWHERE {
            self.at_mut(base + usize::from(to)).set(result);
        }
        self.mind_budgets()
    }

    /// If the function may change its first argument, that is in its register again afterwards.
    #[inline]
    pub(super) fn call_native(
        &mut self,
        file: &Arc<File>,
        target: Target<'e>,
        name: &str,
        (first, count): (usize, usize),
        receiver: Receiver,
    ) -> Outcome {
        if receiver.is_constant && target.is_impure() {
            return Err(EvalAltResult::ErrorNonPureMethodCallOnConstant(name.into(), Position::NONE).into());
        }
        if let Target::Builtin(builtin) = target {
            for (argument, param) in self.stack.registers[first..first + count].iter_mut().zip(builtin.params) {
                if matches!(argument, Value::Foreign(_)) && *param != Type::Any {
                    *argument = argument.untagged().unwrap_or_else(|| argument.take());
                }
            }
            return (builtin.run)(&mut Arguments { machine: self, file, first, count, receiver });
        }
        // The stack is about to be parked, so the arguments have to leave it.
        let (mut few, mut many);
        let arguments: &mut [Value] = if count <= 3 {
            few = [Value::Unit, Value::Unit, Value::Unit];
            &mut few[..count]
        } else {
            many = vec![Value::Unit; count];
            &mut many
        };
        arguments.swap_with_slice(&mut self.stack.registers[first..first + count]);
        let result = match target {
            Target::Native(native) => self.run_native(file, native, arguments),
            _ => self.run_rhai(file, target, name, arguments, receiver.is_constant),
        };
        if let Some(changed) = arguments.first_mut() {
            self.at_mut(first).set(changed.take());
        }
        result
    }

    #[inline]
    pub(super) fn run_native(&mut self, file: &Arc<File>, native: &Native, arguments: &mut [Value]) -> Outcome {
        let environment = self.environment;
        let result = self.parked(|| native.run(Call { environment, file, arguments }))?;
        self.received(result)
    }

    fn run_rhai(
        &mut self,
        file: &Arc<File>,
        target: Target,
        name: &str,
        arguments: &mut [Value],
        is_constant: bool,
    ) -> Outcome {
        let (environment, rhai) = (self.environment, &self.engine.library.rhai);
        let known = if let Target::Rhai(known) = target { known } else { None };
        let at = self.stack.frames.last().filter(|_| known.is_none() && file.is_script());
        let at = at.and_then(|frame| file.program.code.positions.get(frame.pc as usize - 1)).copied();
        let call = crate::library::RhaiCall { name, known, file, at: at.unwrap_or(Position::NONE), is_constant };
        let result = self.parked(|| rhai.call(environment, call, arguments))?;
        self.received(result)
    }

    #[inline]
    pub(super) fn received(&self, value: Value) -> Outcome {
        self.meter.receive(&value).map(|()| value)
    }

    /// For the machine's own calls, whose arguments are in no register.
    pub(super) fn call_target(
        &mut self,
        file: &Arc<File>,
        target: Target<'e>,
        name: &str,
        arguments: &mut [Value],
    ) -> Outcome {
        let count = arguments.len();
        self.with_registers(count, |machine, first| {
            arguments.swap_with_slice(&mut machine.stack.registers[first..first + count]);
            let result = machine.call_native(file, target, name, (first, count), Receiver::default());
            arguments.swap_with_slice(&mut machine.stack.registers[first..first + count]);
            result
        })
    }

    pub(super) fn call_with(&mut self, file: &Arc<File>, name: &str, arguments: &mut [Value]) -> Outcome {
        self.try_with(file, name, arguments).unwrap_or_else(|| Err(self.not_found(name, arguments)))
    }

    fn try_with(&mut self, file: &Arc<File>, name: &str, arguments: &mut [Value]) -> Option<Outcome> {
        let target = match file.has_extension_function(name, arguments) {
            true => Target::Rhai(None),
            false => self.engine.library.choose(self.engine.library.family(name)?, arguments)?,
        };
        Some(self.call_target(file, target, name, arguments))
    }

    /// `value.name`, of anything but a map.
    pub(super) fn get_property(&mut self, file: &Arc<File>, name: &str, value: &Value) -> Outcome {
        match (name, value) {
            ("len", Value::Array(items)) => return Ok(items.len().into()),
            ("len", Value::Text(text)) => {
                self.meter.scan(text.len());
                return Ok(count_letters(text).into());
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

impl Target<'_> {
    /// Whether it may write to this first argument.
    #[inline]
    pub(super) fn may_change(self, receiver: &Value) -> bool {
        match self {
            Self::Builtin(builtin) => builtin.access != Access::Reads,
            Self::Native(_) => false,
            // A function on a foreign type can call itself pure, and still take it as `&mut`.
            Self::Rhai(known) => {
                let is_foreign = matches!(receiver, Value::Foreign(_));
                let function = known.and_then(|known| known.get());
                !receiver.is_handle() && function.is_none_or(|it| it.is_method() && (is_foreign || !it.is_pure()))
            }
        }
    }

    /// Whether it is known to refuse a constant.
    #[inline]
    fn is_impure(self) -> bool {
        match self {
            Self::Builtin(builtin) => builtin.access == Access::Changes,
            Self::Native(_) => false,
            Self::Rhai(known) => known.and_then(|known| known.get()).is_some_and(|function| !function.is_pure()),
        }
    }
}
