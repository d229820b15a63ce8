//! Walks over a map's runs.

/// A run, and an entry of it. The end of a map is the start of the run after its last.
pub(crate) type At = (usize, usize);

/// The entries from `front` up to `back`.
pub struct Range<'a, K, V> {
    pub(crate) runs: &'a [Vec<(K, V)>],
    pub(crate) front: At,
    pub(crate) back: At,
}

impl<'a, K, V> Iterator for Range<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        if self.front >= self.back {
            return None;
        }
        let (run, index) = self.front;
        let (key, value) = &self.runs[run][index];
        self.front = if index + 1 < self.runs[run].len() { (run, index + 1) } else { (run + 1, 0) };
        Some((key, value))
    }
}

impl<K, V> DoubleEndedIterator for Range<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        if self.front >= self.back {
            return None;
        }
        self.back = match self.back {
            (run, 0) => (run - 1, self.runs[run - 1].len() - 1),
            (run, index) => (run, index - 1),
        };
        let (key, value) = &self.runs[self.back.0][self.back.1];
        Some((key, value))
    }
}

impl<K, V> Clone for Range<'_, K, V> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// All entries, of which the number is known.
pub struct Iter<'a, K, V> {
    pub(crate) range: Range<'a, K, V>,
    pub(crate) left: usize,
}

impl<'a, K, V> Iterator for Iter<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        self.range.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<K, V> DoubleEndedIterator for Iter<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        self.range.next_back()
    }
}

impl<K, V> ExactSizeIterator for Iter<'_, K, V> {}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Self { range: self.range.clone(), left: self.left }
    }
}

/// The key, or the value, of each entry.
pub type Parts<'a, K, V, Part> = std::iter::Map<Iter<'a, K, V>, fn((&'a K, &'a V)) -> Part>;

/// As `flatten`, which is several times the code.
pub struct IntoIter<K, V> {
    pub(crate) run: std::vec::IntoIter<(K, V)>,
    pub(crate) later: std::vec::IntoIter<Vec<(K, V)>>,
}

impl<K, V> Iterator for IntoIter<K, V> {
    type Item = (K, V);

    fn next(&mut self) -> Option<(K, V)> {
        if self.run.as_slice().is_empty() {
            self.run = self.later.next()?.into_iter();
        }
        self.run.next()
    }
}
