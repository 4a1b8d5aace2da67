//! A list that keeps its positions when its oldest items are dropped.

use rayon::prelude::*;

/// The low half of a position, which is enough to find it again: no list holds 2³² items at once.
#[derive(Clone, Copy, Debug)]
pub struct Recent(pub u32);

impl Recent {
    pub fn of(position: u64) -> Self {
        Self(position as u32)
    }
}

pub struct Tail<T> {
    dropped: u64,
    items: Vec<T>,
}

impl<T> Default for Tail<T> {
    fn default() -> Self {
        Self { dropped: 0, items: Vec::new() }
    }
}

impl<T> Tail<T> {
    /// The position of the first item that is kept.
    pub fn start(&self) -> u64 {
        self.dropped
    }

    /// The position that the next item will get.
    pub fn end(&self) -> u64 {
        self.dropped + self.items.len() as u64
    }

    /// The last position up to `end` that has this low half.
    pub fn position_of(&self, recent: Recent) -> u64 {
        self.end() - u64::from((self.end() as u32).wrapping_sub(recent.0))
    }

    pub fn kept(&self) -> &[T] {
        &self.items
    }

    /// The items from `position` on that are kept.
    pub fn since(&self, position: u64) -> &[T] {
        self.items.get(position.saturating_sub(self.dropped) as usize..).unwrap_or_default()
    }

    pub fn kept_mut(&mut self) -> &mut [T] {
        &mut self.items
    }

    pub fn get(&self, position: u64) -> Option<&T> {
        self.items.get(position.checked_sub(self.dropped)? as usize)
    }

    pub fn get_mut(&mut self, position: u64) -> Option<&mut T> {
        self.items.get_mut(position.checked_sub(self.dropped)? as usize)
    }

    pub fn push(&mut self, item: T) -> u64 {
        self.items.push(item);
        self.end() - 1
    }

    pub fn extend(&mut self, items: impl Iterator<Item = T>) {
        self.items.extend(items);
    }

    /// Writes the items straight into their places, from many threads.
    pub fn par_extend(&mut self, items: impl IndexedParallelIterator<Item = T>)
    where
        T: Send,
    {
        self.items.par_extend(items);
    }

    /// Removes the items from `position` on.
    pub fn truncate(&mut self, position: u64) {
        self.items.truncate(position.saturating_sub(self.dropped) as usize);
    }

    /// Drops the items before `position`, and returns them.
    pub fn drop_before(&mut self, position: u64) -> std::vec::Drain<'_, T> {
        let count = (position.saturating_sub(self.dropped) as usize).min(self.items.len());
        self.dropped += count as u64;
        self.items.drain(..count)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.kept())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_found_again_past_32_bits() {
        let tail = Tail { dropped: (1 << 32) - 2, items: vec![(); 5] };
        for position in tail.start()..=tail.end() {
            assert_eq!(tail.position_of(Recent::of(position)), position);
        }
    }
}
