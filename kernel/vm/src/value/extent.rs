//! How deep and how large a value is, without walking it each time.
//!
//! Copies share their parts, so `a = [a, a]` sixty times over takes a few kilobytes here, and more
//! memory than there is once it is written out. Whatever writes a value out asks for its size first.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64};

use super::Value;
use super::revision::{Edits, Revision};
use crate::library::Items;

/// What each value counts as, besides its text.
const VALUE_BYTES: u64 = 16;
/// The smallest node of the B-tree in which Rhai keeps a map.
const DYNAMIC_MAP_BYTES: u64 = 400;

/// What an array or a map remembers about its contents. The fields are atomic so that a shared value
/// can be measured; two threads that do so at once arrive at the same figures.
#[derive(Default)]
pub struct Extent {
    /// 0 until it is measured, and again after each write.
    bytes: AtomicU64,
    /// 0 unless it has been worked out since it was last measured.
    digest: AtomicU64,
    maps: AtomicU32,
    is_data: AtomicBool,
    /// Raised as parts are put in. Only measuring lowers it.
    depth: AtomicU16,
    /// Once it is measured: how many of its parts are the deepest, unless none is an array or a map.
    deepest_parts: AtomicU32,
    pub(super) revision: Revision,
    /// What the script has given to `set_tag`.
    pub tag: i32,
}

/// A value as it would be with every shared part written out.
#[derive(Clone, Copy)]
struct Measure {
    bytes: u64,
    maps: u32,
    is_data: bool,
}

/// A measure in the making.
struct Sum {
    whole: Measure,
    deepest: usize,
    deepest_parts: u32,
}

impl Sum {
    #[inline]
    fn add(&mut self, part: &Value) {
        if part.is_plain() {
            self.whole.bytes = self.whole.bytes.saturating_add(VALUE_BYTES);
            return;
        }
        let measure = part.measure();
        self.whole.bytes = self.whole.bytes.saturating_add(measure.bytes);
        self.whole.maps = self.whole.maps.saturating_add(measure.maps);
        self.whole.is_data &= measure.is_data;
        if part.depth() > self.deepest {
            (self.deepest, self.deepest_parts) = (part.depth(), 0);
        }
        self.deepest_parts += u32::from(part.depth() == self.deepest);
    }

    fn take_out(&mut self, part: &Value) {
        let measure = part.measure();
        self.whole.bytes -= measure.bytes;
        self.whole.maps -= measure.maps;
        self.deepest_parts = self.deepest_parts.saturating_sub((part.depth() == self.deepest).into());
    }
}

impl Extent {
    pub fn around(parts: &[Value]) -> Self {
        let mut extent = Self::default();
        extent.hold(parts.iter().map(Value::depth).max().unwrap_or(0));
        extent
    }

    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.depth.load(Relaxed).into()
    }

    /// Notes a write that leaves a part of this depth inside.
    #[inline(always)]
    pub fn hold(&mut self, part_depth: usize) {
        *self.bytes.get_mut() = 0;
        let depth = self.depth.get_mut();
        if part_depth >= usize::from(*depth) {
            *depth = u16::try_from(part_depth + 1).unwrap_or(u16::MAX);
        }
    }

    /// As [`hold`](Self::hold), for one that has been noted to be at least one level deep.
    #[inline(always)]
    pub fn hold_in_place(&mut self, part_depth: usize) {
        if part_depth == 0 { *self.bytes.get_mut() = 0 } else { self.hold(part_depth) }
    }

    /// It is only right once the value has been measured.
    pub fn digest(&self) -> Option<u64> {
        Some(self.digest.load(Relaxed)).filter(|digest| *digest != 0)
    }

    pub fn remember_digest(&self, digest: u64) {
        self.digest.store(digest, Relaxed);
    }

    pub(super) fn is_measured_data(&self) -> bool {
        self.known().is_some_and(|measure| measure.is_data)
    }

    #[inline]
    fn known(&self) -> Option<Measure> {
        let bytes = Some(self.bytes.load(Acquire)).filter(|bytes| *bytes != 0)?;
        Some(Measure { bytes, maps: self.maps.load(Relaxed), is_data: self.is_data.load(Relaxed) })
    }

    fn measure(&self, parts: &[Value], own: impl FnOnce() -> Measure) -> Measure {
        self.known().unwrap_or_else(|| {
            let mut sum = Sum { whole: own(), deepest: 0, deepest_parts: 0 };
            parts.iter().for_each(|part| sum.add(part));
            self.remember(sum)
        })
    }

    fn remember(&self, Sum { mut whole, deepest, deepest_parts }: Sum) -> Measure {
        whole.is_data &= self.tag == 0;
        self.depth.store(u16::try_from(deepest + 1).unwrap_or(u16::MAX), Relaxed);
        self.deepest_parts.store(deepest_parts, Relaxed);
        self.digest.store(0, Relaxed);
        self.maps.store(whole.maps, Relaxed);
        self.is_data.store(whole.is_data, Relaxed);
        self.bytes.store(whole.bytes, Release);
        whole
    }
}

/// A copy is made in order to be written to, so it starts unmeasured.
impl Clone for Extent {
    fn clone(&self) -> Self {
        Self { depth: self.depth.load(Relaxed).into(), tag: self.tag, ..Self::default() }
    }
}

impl Value {
    /// Its bytes with every shared part written out: 16 for each value, and the length of each text.
    #[inline]
    pub fn size(&self) -> usize {
        if self.is_plain() {
            return VALUE_BYTES as usize;
        }
        usize::try_from(self.measure().bytes).unwrap_or(usize::MAX)
    }

    /// About how much memory it takes as a [`Dynamic`](rhai::Dynamic).
    #[inline]
    pub fn size_as_dynamic(&self) -> usize {
        let Measure { bytes, maps, .. } = self.measure();
        usize::try_from(bytes.saturating_add(u64::from(maps) * DYNAMIC_MAP_BYTES)).unwrap_or(usize::MAX)
    }

    #[inline]
    pub fn is_deeper_than(&self, levels: usize) -> bool {
        // It may have lost its deepest part since that was put in. Measuring finds that out.
        self.depth() > levels && {
            self.measure();
            self.depth() > levels
        }
    }

    /// Whether it holds no code, no tag, and no foreign value other than a blob.
    #[inline]
    pub fn is_data(&self) -> bool {
        self.measure().is_data
    }

    /// Measures it, and says how many parts that took a look at.
    pub(crate) fn measure_what_has_changed(&self) -> usize {
        let Some((parts, _)) = self.parts().filter(|(_, extent)| extent.known().is_none()) else { return 0 };
        let inside = if self.depth() > 1 { parts.iter().map(Self::measure_what_has_changed).sum() } else { 0 };
        self.measure();
        parts.len() + inside
    }

    /// Makes later questions about its size quick, by measuring only what differs from `old`.
    pub fn measure_as_a_change_of(&self, old: &Self) {
        let (Some((parts, extent)), Some((old_parts, of_old))) = (self.parts(), old.parts()) else { return };
        if extent.known().is_some() {
            return;
        }
        if let Some(edits) = extent.revision.edits_of(&of_old.revision) {
            return self.measure_edits(old, &edits).map_or((), |sum| _ = extent.remember(sum));
        }
        for (position, part) in parts.iter().enumerate().filter(|(_, part)| part.depth() > 0) {
            self.counterpart(position, old).inspect(|position| part.measure_as_a_change_of(&old_parts[*position]));
        }
    }

    /// `None` if only a look at every part can tell.
    fn measure_edits(&self, old: &Self, edits: &Edits) -> Option<Sum> {
        let ((parts, _), (old_parts, of_old)) = (self.parts()?, old.parts()?);
        let whole = of_old.known().filter(|it| it.bytes < u64::MAX && it.maps < u32::MAX)?;
        let mut sum = Sum { whole, deepest: of_old.depth() - 1, deepest_parts: of_old.deepest_parts.load(Relaxed) };
        let gone = old_parts[..edits.kept.start].iter().chain(&old_parts[edits.kept.end..]);
        gone.chain(edits.written().map(|(in_old, _)| &old_parts[in_old])).for_each(|part| sum.take_out(part));
        if let (Self::Map(new), Self::Map(old)) = (self, old) {
            sum.whole.bytes -= old.keys().text_bytes() as u64;
            sum.whole.bytes = sum.whole.bytes.saturating_add(new.keys().text_bytes() as u64);
        }
        for (in_old, position) in edits.written() {
            parts[position].measure_as_a_change_of(&old_parts[in_old]);
            sum.add(&parts[position]);
        }
        parts[edits.kept.len()..].iter().for_each(|part| sum.add(part));
        (sum.deepest == 0 || sum.deepest_parts > 0).then_some(sum)
    }

    #[inline]
    fn measure(&self) -> Measure {
        self.parts().and_then(|(_, extent)| extent.known()).unwrap_or_else(|| self.measure_afresh())
    }

    fn measure_afresh(&self) -> Measure {
        let data = |text: usize| Measure { bytes: VALUE_BYTES + text as u64, maps: 0, is_data: true };
        let not_data = Measure { is_data: false, ..data(0) };
        match self {
            Self::Text(text) => data(text.len()),
            Self::Array(items) => items.extent().measure(items, || data(0)),
            Self::Map(map) => {
                map.extent().measure(map.values(), || Measure { maps: 1, ..data(map.keys().text_bytes()) })
            }
            Self::Foreign(foreign) => match (foreign.get().as_blob_ref(), self.untagged()) {
                (Ok(bytes), _) => Measure { is_data: foreign.get().tag() == 0, ..data(bytes.len()) },
                (_, Some(plain)) => Measure { is_data: false, ..plain.measure() },
                _ if let Some(Items(items)) = self.as_foreign() => Measure { is_data: false, ..items.measure() },
                _ => not_data,
            },
            Self::Closure(_) | Self::Shared(_) => not_data,
            _ => data(0),
        }
    }
}
