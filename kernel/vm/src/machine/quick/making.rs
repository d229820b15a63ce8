//! Making arrays, maps and strings, and adding to them, as long as no budget is near its end.

use std::mem::ManuallyDrop;

use rhai::ImmutableString;

use super::window::slot;
use super::{Context, Quick, Window};
use crate::Meter;
use crate::machine::operators::SHORT_TEXT;
use crate::meter::{HEADER_BYTES, ITEM_BYTES};
use crate::op::{Op, Register};
use crate::program::Piece;
use crate::value::{Map, Value};

/// Adds a piece as `${piece}` shows it, if that takes no time.
#[inline(always)]
fn show(text: &mut String, piece: &Value) -> Option<()> {
    match piece {
        Value::Text(piece) => text.push_str(Some(piece.as_str()).filter(|piece| piece.len() <= SHORT_TEXT)?),
        Value::Int(number) => text.push_str(itoa::Buffer::default().format(*number)),
        _ => return None,
    }
    Some(())
}

impl Window<'_, '_> {
    #[inline(always)]
    fn gather(&mut self, context: &Context, first: Register, count: usize) -> Option<Vec<Value>> {
        let (meter, parts) = (context.meter, self.registers[slot(first)..].get_mut(..count)?);
        let fits = parts.iter().all(|part| part.depth() < meter.limits.value_depth);
        (fits && meter.spend_if_nothing_is_due(HEADER_BYTES + count * ITEM_BYTES))
            .then(|| parts.iter_mut().map(Value::pass_on).collect())
    }

    #[inline(never)]
    pub fn make_array(mut self, context: &Context, to: Register, first: Register, count: u16) -> Option<()> {
        let items = self.gather(context, first, count.into())?;
        self.put(to, items.into());
        Some(())
    }

    #[inline(never)]
    pub fn make_map(mut self, context: &Context, to: Register, first: Register, keys: u32) -> Option<()> {
        let keys = &context.code.keys[keys as usize];
        let values = self.gather(context, first, keys.in_order_of_arrival().len())?;
        self.put(to, Map::with_keys(keys.clone(), values).into());
        Some(())
    }

    #[inline(never)]
    pub fn make_text(mut self, context: &Context, to: Register, template: u32) -> Option<()> {
        let (pieces, text) = (&context.code.templates[template as usize], &mut *context.meter.scratch.borrow_mut());
        text.clear();
        for piece in pieces {
            match piece {
                _ if text.len() > SHORT_TEXT => return None,
                Piece::Text(piece) => text.push_str(Some(piece.as_str()).filter(|piece| piece.len() <= SHORT_TEXT)?),
                Piece::Value(register) => show(text, self.at(*register))?,
            }
        }
        context.meter.spend_if_nothing_is_due(HEADER_BYTES + text.len()).then_some(())?;
        pieces.iter().filter_map(Piece::register).for_each(|register| self.release(register));
        self.put_text(to, text);
        Some(())
    }

    /// A string that is there, and that nothing else holds, is used again.
    #[inline(always)]
    fn put_text(&mut self, to: Register, text: &str) {
        let register = self.at_mut(to);
        if let Value::Text(old) = register
            && let Some(own) = old.get_mut()
        {
            *own = text.into();
        } else {
            register.set(text.into());
        }
    }

    /// An `Add` of two strings or of two arrays.
    #[inline(never)]
    pub fn join(mut self, context: &Context, form: &Quick) -> Option<()> {
        let (meter, pc) = (context.meter, context.pc_of(form));
        let Op::Add { to, left, right, .. } = context.code.ops[pc] else { return None };
        let is_used_up = left == to || self.is_temporary(left) || context.may_move && context.code.last_uses[pc];
        match self.registers.get_disjoint_mut([slot(left), slot(right)]).ok()? {
            [Value::Text(text), Value::Text(more)] => {
                let more = more.as_str();
                if !is_used_up || grow_text(meter, text, more).is_none() {
                    let joined = &mut *meter.scratch.borrow_mut();
                    join_texts(meter, [text, more], joined)?;
                    self.release(right);
                    self.release(left);
                    self.put_text(to, joined);
                    return Some(());
                }
            }
            [Value::Array(items), Value::Array(more)] if is_used_up && !context.code.adds_in_its_own_way => {
                let depth = Some(more.extent().depth()).filter(|depth| *depth <= meter.limits.value_depth)?;
                let items = items.end_in_place(depth.saturating_sub(1))?;
                meter
                    .spend_if_nothing_is_due(more.len() * ITEM_BYTES)
                    .then(|| items.extend(more.iter().map(Value::copy)))?;
            }
            _ => return None,
        }
        let whole = ManuallyDrop::new(self.at_mut(left).pass_on());
        self.release(right);
        self.put(to, ManuallyDrop::into_inner(whole));
        Some(())
    }
}

#[inline(always)]
fn grow_text(meter: &Meter, text: &mut ImmutableString, more: &str) -> Option<()> {
    let own = (text.strong_count() == 1).then(|| text.get_mut())??;
    meter.spend_if_nothing_is_due(more.len()).then(|| own.push_str(more))
}

/// It costs as many steps as [`grow_text`] does, so that they do not depend on what strings share.
#[inline(always)]
fn join_texts(meter: &Meter, [text, more]: [&str; 2], joined: &mut String) -> Option<()> {
    let (length, bytes) = (text.len() + more.len(), HEADER_BYTES + text.len() + more.len());
    (length <= SHORT_TEXT && meter.has_room_for(2 * bytes) && meter.spend_if_nothing_is_due(more.len()))
        .then_some(())?;
    meter.spend_on_a_copy(bytes);
    joined.clear();
    joined.extend([text, more]);
    Some(())
}
