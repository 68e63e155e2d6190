//! The slots that tiles can be put in. They come in slabs, each of one class, that are made and released whole.

use crate::catalog::TileId;

/// Tiles of one class can take each other's slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub slots_per_slab: u32,
    pub slot_bytes: u64,
}

impl Class {
    fn slab_bytes(self) -> u64 {
        u64::from(self.slots_per_slab) * self.slot_bytes
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot {
    pub slab: u32,
    pub index: u32,
}

#[derive(Debug)]
pub struct Slab {
    pub class: usize,
    pub tenants: Vec<Option<TileId>>,
    vacant: Vec<u32>,
    /// The last frame that may read it, once it is to be released.
    pub retired_after: Option<u64>,
    /// The last frame before which a tile is copied into it.
    pub written_before: u64,
}

#[derive(Debug)]
pub struct Pool {
    pub classes: Vec<Class>,
    pub slabs: Vec<Option<Slab>>,
    pub budget_bytes: u64,
    /// The class that a slab was retired for. No other may grow, or the donor would take the room back.
    pub heir: Option<usize>,
}

impl Pool {
    pub fn new(classes: Vec<Class>, max_slabs: u32, budget_bytes: u64) -> Self {
        Self { classes, slabs: (0..max_slabs).map(|_| None).collect(), budget_bytes, heir: None }
    }

    /// The slabs that exist, with their numbers.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u32, &Slab)> {
        self.slabs.iter().enumerate().filter_map(|(number, slab)| Some((number as u32, slab.as_ref()?)))
    }

    /// The slabs that are not being released.
    pub fn open(&self) -> impl DoubleEndedIterator<Item = (u32, &Slab)> {
        self.iter().filter(|(_, slab)| slab.retired_after.is_none())
    }

    pub fn bytes(&self) -> u64 {
        self.iter().map(|(_, slab)| self.classes[slab.class].slab_bytes()).sum()
    }

    pub fn open_bytes(&self) -> u64 {
        self.open().map(|(_, slab)| self.classes[slab.class].slab_bytes()).sum()
    }

    pub fn is_retiring(&self) -> bool {
        self.iter().any(|(_, slab)| slab.retired_after.is_some())
    }

    /// Whether so many tiles of each class could all have slots.
    pub fn fits(&self, tiles: impl Iterator<Item = u32>) -> bool {
        let (mut slabs, mut bytes) = (0, 0);
        for (class, tiles) in self.classes.iter().zip(tiles) {
            let needed = tiles.div_ceil(class.slots_per_slab);
            slabs += needed as usize;
            bytes += u64::from(needed) * class.slab_bytes();
        }
        slabs <= self.slabs.len() && bytes <= self.budget_bytes
    }

    pub fn vacancies(&self, class: usize) -> u32 {
        self.open().filter(|(_, slab)| slab.class == class).map(|(_, slab)| slab.vacant.len() as u32).sum()
    }

    /// The number for one more slab of `class`, if the budget has room for it.
    pub fn room_for_slab(&self, class: usize) -> Option<usize> {
        let has_room = self.bytes() + self.classes[class].slab_bytes() <= self.budget_bytes;
        self.slabs.iter().position(Option::is_none).filter(|_| has_room && self.heir.is_none_or(|heir| heir == class))
    }

    /// A slot with no tenant, in a new slab if need be. Early slabs fill first, so they hold the coarse mips.
    pub fn take_vacant(&mut self, class: usize) -> Option<Slot> {
        let partly_full = self.open().find(|(_, slab)| slab.class == class && !slab.vacant.is_empty());
        let number = partly_full.map(|(number, _)| number as usize).or_else(|| self.room_for_slab(class))?;
        let slots = self.classes[class].slots_per_slab;
        let slab = self.slabs[number].get_or_insert_with(|| Slab {
            class,
            tenants: vec![None; slots as usize],
            vacant: (0..slots).rev().collect(),
            retired_after: None,
            written_before: 0,
        });
        Some(Slot { slab: number as u32, index: slab.vacant.pop()? })
    }

    /// Gives a slot that was taken a new tenant, or makes it vacant.
    pub fn assign(&mut self, slot: Slot, tenant: Option<TileId>) {
        if let Some(slab) = &mut self.slabs[slot.slab as usize] {
            slab.tenants[slot.index as usize] = tenant;
            slab.vacant.extend(tenant.is_none().then_some(slot.index));
        }
    }

    /// Keeps a slot's slab until `frame` has finished, and with it the copy that was submitted before.
    pub fn note_write(&mut self, slot: Slot, frame: u64) {
        self.slabs[slot.slab as usize].iter_mut().for_each(|slab| slab.written_before = frame);
    }

    pub fn is_open(&self, slot: Slot) -> bool {
        self.slabs[slot.slab as usize].as_ref().is_some_and(|slab| slab.retired_after.is_none())
    }
}
