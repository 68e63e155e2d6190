//! Hands out ranges of a list and takes them back, each in logarithmic time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Best fit, with neighbouring holes merged, so that endless churn doesn't creep towards the limit.
pub struct Ranges {
    limit: u32,
    end: u32,
    /// The length of each hole before `end`, by its start; and the same as (length, start).
    holes: BTreeMap<u32, u32>,
    holes_by_length: BTreeSet<(u32, u32)>,
}

impl Ranges {
    pub fn new(limit: u32) -> Self {
        Self { limit, end: 0, holes: BTreeMap::new(), holes_by_length: BTreeSet::new() }
    }

    pub fn limit(&self) -> u32 {
        self.limit
    }

    /// Nothing from here on is in use.
    pub fn end(&self) -> u32 {
        self.end
    }

    /// `None` if there is no room.
    pub fn take(&mut self, length: u32) -> Option<Range<u32>> {
        if length == 0 {
            return Some(0..0);
        }
        if let Some(&(room, start)) = self.holes_by_length.range((length, 0)..).next() {
            self.close_hole(start);
            self.open_hole(start + length..start + room);
            return Some(start..start + length);
        }
        let start = self.end;
        self.end = start.checked_add(length).filter(|&end| end <= self.limit)?;
        Some(start..self.end)
    }

    pub fn give_back(&mut self, mut range: Range<u32>) {
        if range.is_empty() {
            return;
        }
        let before = self.holes.range(..range.start).next_back();
        if let Some((&start, _)) = before.filter(|&(start, length)| start + length == range.start) {
            range.start -= self.close_hole(start);
        }
        range.end += self.close_hole(range.end);
        if range.end == self.end { self.end = range.start } else { self.open_hole(range) }
    }

    fn open_hole(&mut self, hole: Range<u32>) {
        if !hole.is_empty() {
            self.holes.insert(hole.start, hole.end - hole.start);
            self.holes_by_length.insert((hole.end - hole.start, hole.start));
        }
    }

    /// Gives the length of the hole that started there, or 0.
    fn close_hole(&mut self, start: u32) -> u32 {
        let length = self.holes.remove(&start).unwrap_or(0);
        self.holes_by_length.remove(&(length, start));
        length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn churn_never_overlaps_and_leaves_nothing_behind() {
        let (mut ranges, mut held, mut is_used) = (Ranges::new(4000), Vec::<Range<u32>>::new(), [false; 4000]);
        let mut flip = |range: &Range<u32>, was: bool| {
            range.clone().for_each(|at| assert_eq!(std::mem::replace(&mut is_used[at as usize], !was), was));
        };
        for step in 0..20_000u32 {
            let random = step.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 8;
            if held.len() == 40 {
                let range = held.swap_remove(random as usize % 40);
                flip(&range, true);
                ranges.give_back(range);
            }
            held.push(ranges.take(random / 40 % 64).expect("forty ranges of under 64 fit"));
            flip(&held[held.len() - 1], false);
        }
        held.into_iter().for_each(|range| ranges.give_back(range));
        assert_eq!((ranges.end(), ranges.take(4001), ranges.take(4000)), (0, None, Some(0..4000)));
    }
}
