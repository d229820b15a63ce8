//! The loop itself.

use std::mem::ManuallyDrop;

use super::calls::{Room, call_any, end_loan};
use super::window::slot;
use super::{Context, Quick, Surroundings, Window};
use crate::Value;
use crate::machine::general::quick_case;
use crate::machine::{Frame, NONE, Stack, iterate, numbers};
use crate::op::{Operator, Shortcut};

/// Runs the topmost frame, and those that it opens or returns to, until an instruction has to be carried
/// out in full. The frame that is then topmost has its `pc` just after that. If instead the lowest frame that
/// it may run has returned, it gives the slot that the result is in.
#[inline(never)]
#[expect(clippy::unit_arg, reason = "an arm is `Some` of what it does")]
pub fn run(stack: &mut Stack, context: &Context) -> Option<usize> {
    let (forms, code, meter) = (context.code.quick.as_slice(), context.code, context.meter);
    let Stack { registers: stack, frames, .. } = stack;
    let (stack, from) = (stack.as_mut_slice(), |target: u32| forms[target as usize..].iter());
    let place_of = |frames: &[Frame]| frames.last().map(|frame| (frame.base, frame.pc)).expect("a frame is running");
    let (mut base, mut pc) = place_of(frames);
    'calls: loop {
        let room = Room { frames: frames.len(), registers: stack.len() };
        let frame = frames.last_mut().expect("a frame is running");
        let (mut next, (mut around, registers)) = (from(pc), Surroundings::of(stack, frame, base));
        let mut window = Window { registers, around: &mut around };

        // Each arm gives `Some(())` once it has carried its instruction out.
        loop {
            let form = next.next().expect("a function ends with a return");
            macro_rules! go_into {
                ($callee:expr) => {{
                    if let Some(callee) = $callee {
                        let callee: Frame = callee;
                        frame.pc = context.pc_of(form) as u32 + 1;
                        (base, pc) = (callee.base, callee.pc);
                        frames.push(callee);
                        continue 'calls;
                    }
                    None
                }};
            }
            let steps = |path: u32| &*code.paths[path as usize].steps;
            let mut jump_if = |condition: bool, target: u32| {
                if condition {
                    next = from(target);
                }
            };
            let done = match *form {
                Quick::General => None,
                Quick::Unit { to } => Some(window.put(to, Value::Unit)),
                Quick::Bool { to, value } => Some(window.put(to, value.into())),
                Quick::Int { to, value } => Some(window.put(to, Value::Int(value))),
                Quick::Float { to, value } => Some(window.put(to, value.into())),
                Quick::Literal { to, literal } => Some(window.put(to, code.literals[literal as usize].copy())),
                Quick::Constant { to, slot } => {
                    context.file.constants[slot as usize].get().map(|value| window.put(to, value.copy()))
                }
                Quick::Copy { to, from } | Quick::LastCopy { to, from }
                    if let Value::Int(number) = *window.at(from) =>
                {
                    Some(window.put(to, Value::Int(number)))
                }
                Quick::Copy { to, from } => Some(window.put(to, window.at(from).copy())),
                Quick::LastCopy { to, from } => {
                    let value = window.operand(from, context.may_move);
                    Some(window.put(to, ManuallyDrop::into_inner(value)))
                }
                Quick::Move { to, from } => {
                    let value = window.at_mut(from).take();
                    Some(window.put(to, value))
                }
                Quick::Clear { first, count } => Some((first..first + count).for_each(|it| window.at_mut(it).let_go())),
                Quick::Array { to, first, count } => window.lent().make_array(context, to, first, count),
                Quick::Map { to, first, keys } => window.lent().make_map(context, to, first, keys),
                Quick::Text { to, template } => window.lent().make_text(context, to, template),

                Quick::Add { to, left, right } => {
                    window.arithmetic(Operator::Add, to, left, right).or_else(|| window.lent().join(context, form))
                }
                Quick::Subtract { to, left, right } => window.arithmetic(Operator::Subtract, to, left, right),
                Quick::Multiply { to, left, right } => window.arithmetic(Operator::Multiply, to, left, right),
                Quick::Divide { to, left, right } => window.arithmetic(Operator::Divide, to, left, right),
                Quick::Remainder { to, left, right } => window.arithmetic(Operator::Remainder, to, left, right),
                Quick::Binary { operator, to, left, right } => window
                    .arithmetic(operator, to, left, right)
                    .or_else(|| window.lent().compare(operator, to, left, right)),
                Quick::AddInt { to, left, right } => window.arithmetic_with_int(Operator::Add, to, left, right),
                Quick::SubtractInt { to, left, right } => {
                    window.arithmetic_with_int(Operator::Subtract, to, left, right)
                }
                Quick::MultiplyInt { to, left, right } => {
                    window.arithmetic_with_int(Operator::Multiply, to, left, right)
                }
                Quick::DivideInt { to, left, right } => window.arithmetic_with_int(Operator::Divide, to, left, right),
                Quick::RemainderInt { to, left, right } => {
                    window.arithmetic_with_int(Operator::Remainder, to, left, right)
                }
                Quick::AddFloat { to, left, right } => {
                    window.arithmetic_with_float(Operator::Add, to, left, right).map(|()| _ = next.next())
                }
                Quick::SubtractFloat { to, left, right } => {
                    window.arithmetic_with_float(Operator::Subtract, to, left, right).map(|()| _ = next.next())
                }
                Quick::MultiplyFloat { to, left, right } => {
                    window.arithmetic_with_float(Operator::Multiply, to, left, right).map(|()| _ = next.next())
                }
                Quick::Unary { operator, to, from } => {
                    numbers::unary(operator, window.at(from)).map(|value| window.put(to, value))
                }

                Quick::Jump { target } => Some(jump_if(true, target)),
                Quick::Loop { target, steps } => meter.has_fuel_for(steps.into()).then(|| {
                    meter.burn(steps.into());
                    jump_if(true, target);
                }),
                Quick::JumpIf { condition, when, target } => {
                    window.at(condition).as_bool().map(|truth| jump_if(truth == when, target))
                }
                Quick::JumpUnlessUnit { value, target } => Some(jump_if(!window.at(value).is_unit(), target)),
                Quick::Less { when, ref test, left, right, target } => {
                    window.passes(test, (left, right), |a, b| (a < b) == when).map(|it| jump_if(it, target))
                }
                Quick::Greater { when, ref test, left, right, target } => {
                    window.passes(test, (left, right), |a, b| (a > b) == when).map(|it| jump_if(it, target))
                }
                Quick::Equal { when, ref test, left, right, target } => {
                    window.passes(test, (left, right), |a, b| (a == b) == when).map(|it| jump_if(it, target))
                }
                Quick::LessInt { when, ref test, left, right, target } => {
                    window.passes_with_int(test, (left, right), |a, b| (a < b) == when).map(|it| jump_if(it, target))
                }
                Quick::GreaterInt { when, ref test, left, right, target } => {
                    window.passes_with_int(test, (left, right), |a, b| (a > b) == when).map(|it| jump_if(it, target))
                }
                Quick::EqualInt { when, ref test, left, right, target } => {
                    window.passes_with_int(test, (left, right), |a, b| (a == b) == when).map(|it| jump_if(it, target))
                }
                Quick::EqualUnit { when, left, is_temporary, target } => {
                    window.is_unit(left, is_temporary).map(|it| jump_if(it == when, target))
                }
                Quick::CompareLiteral { test, left, literal, target } => {
                    let right = &code.literals[usize::from(literal)];
                    window.passes_with_literal(test, left, right).map(|passes| jump_if(passes, target))
                }
                Quick::Switch { value, cases } => quick_case(&code.cases[cases as usize], window.at(value))
                    .map(|target| jump_if(target.is_some(), target.unwrap_or(0))),
                Quick::JumpUnlessWithin { value, least, most, target } => window
                    .at(value)
                    .as_int()
                    .map(|number| jump_if(number < least.into() || number > most.into(), target)),
                Quick::Iterate { state } => {
                    window.at(state).as_array().map(drop).map(|()| window.put(state + 1, Value::Int(0)))
                }
                Quick::IterateRange { state, inclusive } => {
                    iterate::start_counting(&mut window.registers[slot(state)..], inclusive)
                }
                Quick::Next { .. } if meter.burn(0) => None,
                Quick::Next { state, item, steps, target } => iterate::next_of(&mut window.registers[slot(state)..])
                    .map(|next_item| {
                        if let Some(value) = next_item {
                            window.put(item, value);
                            meter.burn(steps.into());
                            jump_if(true, target);
                        }
                    }),

                Quick::GetField { is_last, to, root, ref position, ref address } => window
                    .get_field((context, form, is_last), to, root, (position, address))
                    .or_else(|| window.lent().search_field(context, form, to, root)),
                Quick::GetItem { is_last, to, root, index } => window
                    .get_item((context, form, is_last), to, root, index)
                    .or_else(|| window.lent().get_any(context, form, to)),
                Quick::Get { is_last, to, root, path } => window
                    .get((context, form, is_last), to, root, steps(path))
                    .or_else(|| window.lent().get_any(context, form, to)),
                Quick::GetCapture { to, capture } => {
                    window.get_capture(to, capture).or_else(|| window.lent().get_any(context, form, to))
                }
                Quick::GetAny { to, path } => window.lent().get_path(context, &code.paths[path as usize], to),
                Quick::SetField { is_last, root, value, ref position, ref address } => window
                    .set_field(context, root, (position, address), (value, is_last))
                    .or_else(|| window.lent().set_any(context, form)),
                Quick::SetItem { root, index, value } => {
                    window.set_item(root, index, value).or_else(|| window.lent().set_any(context, form))
                }
                Quick::Set { is_last, root, value, path } => window
                    .set(context, root, steps(path), (value, is_last))
                    .or_else(|| window.lent().set_any(context, form)),
                Quick::SetCapture { capture, value } => {
                    window.set_capture(meter, capture, value).or_else(|| window.lent().set_any(context, form))
                }
                Quick::UpdateField { operator, root, value, ref position, ref address } => window
                    .update_field(operator, root, (position, address), value)
                    .or_else(|| window.lent().set_any(context, form)),
                Quick::Update { operator, root, value, path } => {
                    window.update(operator, root, steps(path), value).or_else(|| window.lent().set_any(context, form))
                }
                Quick::UpdateCapture { operator, capture, value } => window
                    .update_capture(meter, operator, capture, value)
                    .or_else(|| window.lent().set_any(context, form)),
                Quick::SetAny => window.lent().set_any(context, form),

                Quick::Length { to, root, method } => window
                    .length(to, root)
                    .or_else(|| window.lent().method(context, Shortcut::Len, &code.methods[method as usize], to)),
                Quick::Push { root, method } => window.lent().push(context, root, &code.methods[method as usize]),
                Quick::Method { to, method, shortcut } => {
                    window.lent().method(context, shortcut, &code.methods[method as usize], to)
                }
                Quick::Math { to, first, math } => window.lent().math(math, to, first),
                Quick::Contains { to, first } => window.lent().contains(to, first),
                Quick::Leaf { to, first, count, native } => {
                    let leaf = code.natives[native as usize].leaf.as_deref();
                    leaf.and_then(|leaf| window.lent().call_leaf(context, leaf, (to, first, count)))
                }

                Quick::Call { to, first, function } => go_into!(window.call(context, room, function, to, first)),
                Quick::CallOnVariable { to, root, function, method } => {
                    go_into!(window.call_on_variable(context, room, root, (function, method, to)))
                }
                Quick::CallOnCopy { to, root, function, method } => {
                    go_into!(window.call_on_copy(context, room, root, (function, method, to)))
                }
                Quick::CallOnLoan { to, root, function, method } => {
                    go_into!(window.call_on_loan(context, room, root, (function, method, to)))
                }
                Quick::CallVariable { to, closure, first, count } => {
                    go_into!(window.call_variable(context, room, closure, (to, first, count)))
                }
                Quick::CallCapture { to, capture, first, count } => {
                    go_into!(window.call_capture(context, room, capture, (to, first, count)))
                }
                Quick::CallAny { to, method, shortcut } => {
                    frame.pc = context.pc_of(form) as u32 + 1;
                    call_any(context, stack, frames, (method, shortcut), to)?;
                    (base, pc) = place_of(frames);
                    continue 'calls;
                }
                Quick::Return { .. } if room.frames < context.fewest_frames => None,
                Quick::Return { from } if room.frames == context.fewest_frames => {
                    window.leave_to_rust(from);
                    return frames.pop().map(|frame| frame.base as usize);
                }
                Quick::Return { from } if window.around.frame.loan == NONE => {
                    window.leave(from);
                    frames.pop();
                    (base, pc) = place_of(frames);
                    continue 'calls;
                }
                // It comes back to this instruction, with no loan.
                Quick::Return { .. } => {
                    (base, pc) = (frame.base, context.pc_of(form) as u32);
                    frame.pc = pc + 1;
                    end_loan(context, stack, frames)?;
                    continue 'calls;
                }
            };
            if done.is_none() {
                frame.pc = context.pc_of(form) as u32 + 1;
                return None;
            }
        }
    }
}
