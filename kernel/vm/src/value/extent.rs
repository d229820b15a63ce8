//! How deep and how large a value is, without walking it each time.
//!
//! Copies share their parts, so `a = [a, a]` sixty times over takes a few kilobytes here, and more
//! memory than there is once it is written out. Whatever writes a value out asks for its size first.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64};

use super::Value;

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

    /// It is only right once the value has been measured.
    pub fn digest(&self) -> Option<u64> {
        Some(self.digest.load(Relaxed)).filter(|digest| *digest != 0)
    }

    pub fn remember_digest(&self, digest: u64) {
        self.digest.store(digest, Relaxed);
    }

    fn measure(&self, parts: &[Value], own: impl FnOnce() -> Measure) -> Measure {
        let bytes = self.bytes.load(Acquire);
        if bytes != 0 {
            return Measure { bytes, maps: self.maps.load(Relaxed), is_data: self.is_data.load(Relaxed) };
        }
        let (mut whole, mut deepest) = (own(), 0);
        whole.is_data = self.tag == 0;
        for part in parts {
            if part.is_plain() {
                whole.bytes = whole.bytes.saturating_add(VALUE_BYTES);
                continue;
            }
            let measure = part.measure();
            whole.bytes = whole.bytes.saturating_add(measure.bytes);
            whole.maps = whole.maps.saturating_add(measure.maps);
            whole.is_data &= measure.is_data;
            deepest = deepest.max(part.depth());
        }
        self.depth.store(u16::try_from(deepest + 1).unwrap_or(u16::MAX), Relaxed);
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
    pub fn size_as_dynamic(&self) -> usize {
        let Measure { bytes, maps, .. } = self.measure();
        usize::try_from(bytes.saturating_add(u64::from(maps) * DYNAMIC_MAP_BYTES)).unwrap_or(usize::MAX)
    }

    pub fn is_deeper_than(&self, levels: usize) -> bool {
        // It may have lost its deepest part since that was put in. Measuring finds that out.
        self.depth() > levels && {
            self.measure();
            self.depth() > levels
        }
    }

    /// Whether it holds no code, no tag, and no foreign value other than a blob.
    pub fn is_data(&self) -> bool {
        self.measure().is_data
    }

    fn measure(&self) -> Measure {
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
                _ => not_data,
            },
            Self::Closure(_) | Self::Shared(_) => not_data,
            _ => data(0),
        }
    }
}
