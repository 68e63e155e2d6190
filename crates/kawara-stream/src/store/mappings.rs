//! Which sparse tiles are mapped to which slots. It knows nothing of GPUs.

use crate::catalog::TileId;
use crate::schedule::Slot;
use std::collections::{BTreeMap, HashMap};

/// A slot's tenant is the tile that was mapped to it last. Earlier ones that are still mapped to it are stale.
#[derive(Debug, Default)]
pub struct Mappings {
    /// The tenant is last.
    tiles: HashMap<Slot, Vec<TileId>>,
    tenants: HashMap<TileId, Slot>,
    stale: BTreeMap<TileId, Slot>,
    unmaps: Vec<TileId>,
}

impl Mappings {
    /// Makes `tile` the slot's tenant. The last one is unmapped, unless tiles `can_alias`.
    pub fn map(&mut self, tile: TileId, slot: Slot, can_alias: bool) {
        self.forget(tile);
        if !can_alias {
            self.empty(slot);
        }
        let sharing = self.tiles.entry(slot).or_default();
        self.stale.extend(sharing.last().and_then(|last| self.tenants.remove_entry(last)));
        sharing.push(tile);
        self.tenants.insert(tile, slot);
    }

    /// Unmaps all that is mapped to a slab of so many slots.
    pub fn release(&mut self, slab: u32, slots: u32) {
        (0..slots).for_each(|index| self.empty(Slot { slab, index }));
    }

    pub fn stale_count(&self) -> usize {
        self.stale.len()
    }

    /// Unmaps so many stale tiles.
    pub fn sweep(&mut self, count: usize) {
        let swept: Vec<_> = self.stale.keys().copied().take(count).collect();
        swept.iter().for_each(|&tile| self.forget(tile));
        self.unmaps.extend(swept);
    }

    /// What is to be unmapped before the maps since the last call take effect.
    pub fn take_unmaps(&mut self) -> Vec<TileId> {
        std::mem::take(&mut self.unmaps)
    }

    fn empty(&mut self, slot: Slot) {
        let tiles = self.tiles.remove(&slot).unwrap_or_default();
        tiles.iter().for_each(|&tile| self.forget(tile));
        self.unmaps.extend(tiles);
    }

    /// Takes a tile off its slot.
    fn forget(&mut self, tile: TileId) {
        let slot = self.stale.remove(&tile).or_else(|| self.tenants.remove(&tile));
        if let Some(sharing) = slot.and_then(|slot| self.tiles.get_mut(&slot)) {
            sharing.retain(|&other| other != tile);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn it_agrees_with_a_device_that_does_as_it_is_told(
            can_alias: bool,
            steps in prop::collection::vec((0..10_u8, 0..12_u32, 0..2_u32, 0..3_u32), 0..200),
        ) {
            let (mut mappings, mut device, mut tenants) = (Mappings::default(), HashMap::new(), HashMap::new());
            for (action, tile, slab, index) in steps {
                let slot = Slot { slab, index };
                match action {
                    0 => mappings.release(slab, 3),
                    1 => mappings.sweep(2),
                    _ => mappings.map(tile, slot, can_alias),
                }
                let unmaps = mappings.take_unmaps();
                prop_assert!(unmaps.is_empty() || action < 2 || !can_alias, "a second bind for one tile");
                prop_assert!(unmaps.iter().all(|tile| device.remove(tile).is_some()));
                match action {
                    0 => {
                        tenants.retain(|slot: &Slot, _| slot.slab != slab);
                        prop_assert!(device.values().all(|slot: &Slot| slot.slab != slab));
                    }
                    1 => (),
                    _ => {
                        tenants.retain(|_, tenant| *tenant != tile);
                        tenants.insert(slot, tile);
                        device.insert(tile, slot);
                    }
                }
                prop_assert!(tenants.iter().all(|(slot, tile)| device.get(tile) == Some(slot)));
                prop_assert_eq!(device.len(), tenants.len() + mappings.stale_count());
                prop_assert!(can_alias || mappings.stale_count() == 0);
            }
        }
    }
}
