//! Finds the one item that fails a batch, so that it fails alone.

/// The parts of a batch that are still to be tried, in order.
pub struct Parts<'a, T>(Vec<&'a [T]>);

impl<'a, T> Parts<'a, T> {
    pub fn of(batch: &'a [T]) -> Self {
        Self(vec![batch])
    }

    pub fn take(&mut self) -> Option<&'a [T]> {
        self.0.pop().filter(|part| !part.is_empty())
    }

    /// `part` has two items or more, and its halves come next.
    pub fn halve(&mut self, part: &'a [T]) {
        let (first, second) = part.split_at(part.len() / 2);
        self.0.extend([second, first]);
    }
}
