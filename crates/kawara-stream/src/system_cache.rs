//! Tiles that the GPU's pool keeps asking for again, verified and decompressed in system memory.
//!
//! A tile is kept from its second read on, as in the 2Q policy. Fresh pages take as long as a read from
//! the system's file cache, so keeping every tile would halve the speed of first reads, and a flight that never turns
//! back would fill the cache for nothing.

use crate::catalog::TileId;
use crate::layout::MAX_STORED_BYTES;
use crate::list::{Links, List};
use crate::lock;
use memmap2::{MmapMut, MmapOptions};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// What one tile takes, in whole pages of 4 KiB.
const SLOT_BYTES: usize = MAX_STORED_BYTES.next_multiple_of(4096);

/// A lower limit is met in steps of so many slots, since it is a frame that waits for the system to take them back.
const RELEASES_PER_STEP: usize = 256;

/// It grows by no more than so many slots in each, so that fresh pages hardly slow a cut back to an earlier view.
const FRESH_SLOTS_PER_STEP: u32 = 32;

/// Room for one tile. It is mapped by itself, because an allocator would keep what the cache gives back.
pub type Slot = MmapMut;

/// Forgets the tile that was used longest ago. Every step takes constant time.
#[derive(Debug)]
pub struct SystemCache(Mutex<State>);

#[derive(Debug)]
struct State {
    /// Each with the checksum that its pack has for it.
    tiles: HashMap<TileId, (u64, Arc<Slot>)>,
    /// From the one used longest ago.
    order: List,
    links: Links,
    blanks: Vec<Slot>,
    /// For every tile.
    was_read: Vec<bool>,
    /// In slots.
    capacity: usize,
    fresh_slots_left: u32,
    hits: u64,
}

impl State {
    fn remove(&mut self, tile: TileId) -> Option<Slot> {
        let (_, slot) = self.tiles.remove(&tile)?;
        self.order.remove(&mut self.links, tile);
        // If a thread is still copying from it, that thread frees it.
        Arc::into_inner(slot)
    }

    fn remove_oldest(&mut self) -> Option<Slot> {
        self.remove(self.order.front()?)
    }

    fn slot_count(&self) -> usize {
        self.tiles.len() + self.blanks.len()
    }
}

impl SystemCache {
    /// It keeps nothing until it has a [limit](Self::set_limit).
    pub fn new(tile_count: u32) -> Self {
        let (order, links) = (List::default(), Links::new(tile_count as usize));
        Self(Mutex::new(State {
            tiles: HashMap::new(),
            order,
            links,
            blanks: Vec::new(),
            was_read: vec![false; tile_count as usize],
            capacity: 0,
            fresh_slots_left: 0,
            hits: 0,
        }))
    }

    /// The tile, unless what is kept came from a pack with another `checksum` for it.
    pub fn get(&self, tile: TileId, checksum: u64) -> Option<Arc<Slot>> {
        let state = &mut *lock(&self.0);
        let (_, slot) = state.tiles.get(&tile).filter(|(kept, _)| *kept == checksum)?;
        state.order.remove(&mut state.links, tile);
        state.order.push_back(&mut state.links, tile);
        state.hits += 1;
        Some(slot.clone())
    }

    /// Memory to read `tile` into, so that keeping it takes no copy. `None` if it is not to be kept.
    pub fn blank(&self, tile: TileId) -> Option<Slot> {
        let mut state = lock(&self.0);
        if !std::mem::replace(&mut state.was_read[tile as usize], true) || state.capacity == 0 {
            return None;
        }
        if let Some(used) = state.blanks.pop() {
            return Some(used);
        }
        state.fresh_slots_left = state.fresh_slots_left.checked_sub(1)?;
        drop(state);
        MmapOptions::new().len(SLOT_BYTES).populate().map_anon().ok()
    }

    /// Keeps a verified tile. The slot of the one that makes way is the next blank.
    pub fn insert(&self, tile: TileId, checksum: u64, slot: Slot) {
        let state = &mut *lock(&self.0);
        let mut freed = state.remove(tile);
        state.tiles.insert(tile, (checksum, Arc::new(slot)));
        state.order.push_back(&mut state.links, tile);
        if freed.is_none() && state.tiles.len() > state.capacity {
            freed = state.remove_oldest();
        }
        state.blanks.extend(freed);
    }

    /// Sets how much it may hold, and begins a step towards that. Call it once a frame.
    pub fn set_limit(&self, bytes: u64) {
        let mut state = lock(&self.0);
        state.capacity = usize::try_from(bytes / SLOT_BYTES as u64).unwrap_or(usize::MAX);
        state.fresh_slots_left = FRESH_SLOTS_PER_STEP;
        let excess = state.slot_count().saturating_sub(state.capacity).min(RELEASES_PER_STEP);
        let released: Vec<_> = (0..excess).map(|_| state.blanks.pop().or_else(|| state.remove_oldest())).collect();
        drop(state);
        drop(released);
    }

    /// The memory of the tiles that it holds.
    pub fn bytes(&self) -> u64 {
        (lock(&self.0).tiles.len() * SLOT_BYTES) as u64
    }

    /// How many tiles it has given back.
    pub fn hits(&self) -> u64 {
        lock(&self.0).hits
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(40))]

        /// Against a plain list, while the limit moves and packs are baked again with other checksums.
        #[test]
        fn it_holds_the_latest_tiles_and_never_one_of_another_pack(
            steps in prop::collection::vec((0..12_u32, 0..2_u64, prop::option::weighted(0.1, 0..9_usize)), 200)
        ) {
            let (cache, mut latest, mut capacity) = (SystemCache::new(12), Vec::new(), 0);
            prop_assert!((0..12).all(|tile| cache.blank(tile).is_none()));
            for (tile, checksum, limit) in steps {
                capacity = limit.unwrap_or(capacity);
                cache.set_limit((capacity * SLOT_BYTES) as u64);
                latest.truncate(capacity);
                prop_assert!(lock(&cache.0).slot_count() <= capacity);

                let content = [tile as u8, checksum as u8];
                let found = cache.get(tile, checksum).map(|slot| [slot[0], slot[1]]);
                prop_assert_eq!(found, latest.contains(&(tile, checksum)).then_some(content));
                if found.is_none() && let Some(mut slot) = cache.blank(tile) {
                    slot[..2].copy_from_slice(&content);
                    cache.insert(tile, checksum, slot);
                }
                latest.retain(|&(other, _)| other != tile);
                latest.insert(0, (tile, checksum));
                latest.truncate(capacity);
                prop_assert_eq!(cache.bytes(), (latest.len() * SLOT_BYTES) as u64);
            }
        }
    }

    #[test]
    fn every_tile_fits_a_slot() {
        let sizes =
            crate::layout::Encoding::ALL.map(|encoding| encoding.bytes(encoding.bordered(encoding.tile_size())));
        assert_eq!(sizes.into_iter().max(), Some(MAX_STORED_BYTES as u64));
    }
}
