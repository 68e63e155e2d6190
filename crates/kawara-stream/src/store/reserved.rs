//! The reserved store: a sparse texture for each virtual one, whose tiles take their memory from shared heaps.
//!
//! Binds are what limits it. So where the device allows, an evicted tile stays mapped to the slot that another takes:
//! the page table keeps samples off it.

use super::mappings::Mappings;
use super::{Opened, Placement, TileStore, one_image_each, too_small, unsupported, view};
use crate::bindings::texture_descriptor;
use crate::catalog::{Catalog, TileId};
use crate::library::Library;
use crate::schedule::{Class, Load, Pool, Slot};
use crate::{Error, Feedback, hardware};
use kawara_gpu::{Gpu, GpuError, ReservedTexture, TILE_BYTES, TileAddress, TileHeap, TileUploader};

/// 8 MiB. Drivers map from small heaps faster, and a shrinking budget gets memory back in small steps.
const MAX_HEAP_SLOTS: u64 = 128;

/// Some drivers bind more slowly the more is bound. So once there are more evicted tiles mapped than the pool has
/// slots, a frame that loads nothing unmaps this many.
const SWEPT_TILES: usize = 64;
/// Beyond this many, any frame does. Emptying the pool unmaps them all, which then takes about a second.
const MOST_STALE_TILES: usize = 1 << 15;

#[derive(Debug)]
struct Reserved {
    gpu: Gpu,
    textures: Vec<ReservedTexture>,
    heaps: Vec<Option<TileHeap>>,
    heap_slots: u32,
    mappings: Mappings,
    is_bound: bool,
}

pub fn open(
    gpu: &Gpu,
    uploader: &TileUploader,
    library: &Library,
    feedback: Feedback,
    budget_bytes: u64,
) -> Result<Opened, Error> {
    let (images, catalog) = (one_image_each(gpu, library)?, &library.catalog);
    let mut store = Reserved {
        gpu: gpu.clone(),
        textures: Vec::new(),
        heaps: Vec::new(),
        heap_slots: 0,
        mappings: Mappings::default(),
        is_bound: false,
    };
    // The hardware's tail is mapped whole. Where there is none, the last mip is what a missing tile falls back to.
    let (mut pins, mut first_pinned) = (Vec::new(), Vec::new());
    for (number, layout) in catalog.layouts.iter().enumerate() {
        let descriptor =
            texture_descriptor(library.name(number), layout.size, layout.mip_count(), layout.format.to_wgpu());
        let texture = gpu.reserved_texture(&descriptor).map_err(|error| match error {
            GpuError::AddressSpace { .. } | GpuError::Unsupported(_) => unsupported(error),
            _ => error.into(),
        })?;
        let tiling = texture.tiling();
        let has_no_map = feedback == Feedback::Hardware && layout.size.iter().any(|&side| side < hardware::LEAST_SIDE);
        let mip = if has_no_map { 0 } else { tiling.first_tail_mip.min(layout.mip_count() - 1) };
        first_pinned.push(mip);
        store.textures.push(texture.clone());
        pins.extend((0..tiling.tail_tiles).map(|index| (texture.clone(), TileAddress::Tail(index))));
        let before_tail =
            catalog.tiles_from(number, mip).start..catalog.tiles_from(number, tiling.first_tail_mip).start;
        pins.extend(before_tail.map(|id| store.address(catalog, id)));
    }
    let pinned_bytes = pins.len() as u64 * TILE_BYTES;
    let pool_bytes = budget_bytes.checked_sub(pinned_bytes).ok_or_else(|| too_small(budget_bytes, pinned_bytes))?;
    let mut batch = uploader.batch();
    for pins in pins.chunks(MAX_HEAP_SLOTS as usize) {
        let heap = gpu.tile_heap(pins.len() as u32)?;
        for (slot, (texture, address)) in (0..).zip(pins) {
            batch.map(texture, *address, &heap, slot)?;
        }
    }
    uploader.submit([batch.send()?])?;

    let slots = (pool_bytes / TILE_BYTES).min(catalog.tile_count().into());
    store.heap_slots = (slots / 32).clamp(1, MAX_HEAP_SLOTS) as u32;
    // Tiles that share a slot must be of one format, so each format has heaps of its own.
    let mut kinds = Vec::new();
    let class_of = |texture: &ReservedTexture| {
        let kind = texture.can_alias().then(|| texture.texture().format().remove_srgb_suffix());
        kinds.extend(Some(kind).filter(|kind| !kinds.contains(kind)));
        kinds.iter().take_while(|&&other| other != kind).count()
    };
    let classes: Vec<_> = store.textures.iter().map(class_of).collect();
    store.heaps.resize(slots as usize / store.heap_slots as usize + kinds.len(), None);
    let class = Class { slots_per_slab: store.heap_slots, slot_bytes: TILE_BYTES };
    let pinned_tiles = first_pinned.iter().enumerate().flat_map(|(texture, &mip)| catalog.tiles_from(texture, mip));
    let place = |id| {
        let (texture, tile) = catalog.tile(id);
        (id, Placement::in_place(&store.textures[texture], tile), 1)
    };
    Ok(Opened {
        pinned: pinned_tiles.map(place).collect(),
        pinned_bytes,
        reserved: store.textures.iter().cloned().enumerate().filter(|&(id, _)| first_pinned[id] > 0).collect(),
        images,
        pool: Pool::new(vec![class; kinds.len()], store.heaps.len() as u32, pool_bytes),
        textures: classes.into_iter().zip(first_pinned).collect(),
        store: Box::new(store),
    })
}

impl Reserved {
    fn address(&self, catalog: &Catalog, id: TileId) -> (ReservedTexture, TileAddress) {
        let (texture, tile) = catalog.tile(id);
        let [width, height] = self.textures[texture].tiling().tile_size;
        let address = TileAddress::Mip { mip: tile.mip, x: tile.origin[0] / width, y: tile.origin[1] / height };
        (self.textures[texture].clone(), address)
    }
}

impl TileStore for Reserved {
    fn place(&mut self, catalog: &Catalog, load: Load) -> Result<Placement, GpuError> {
        let heap = match &mut self.heaps[load.slot.slab as usize] {
            Some(heap) => heap.clone(),
            missing => missing.insert(self.gpu.tile_heap(self.heap_slots)?).clone(),
        };
        let (texture, address) = self.address(catalog, load.tile);
        let placement = Placement::in_place(&texture, catalog.tile(load.tile).1);
        self.mappings.map(load.tile, load.slot, texture.can_alias());
        Ok(Placement { map: Some((texture, address, heap, load.slot.index)), ..placement })
    }

    fn page(&self, _: Slot) -> u32 {
        1
    }

    fn release(&mut self, slab: u32) {
        self.mappings.release(slab, self.heap_slots);
        self.heaps[slab as usize] = None;
    }

    fn take_unmaps(&mut self, catalog: &Catalog, has_time: bool) -> Vec<(ReservedTexture, TileAddress)> {
        let stale = self.mappings.stale_count();
        if stale >= MOST_STALE_TILES + SWEPT_TILES {
            self.mappings.sweep(stale - MOST_STALE_TILES);
        } else if has_time && stale > self.heaps.len() * self.heap_slots as usize {
            self.mappings.sweep(SWEPT_TILES);
        }
        self.mappings.take_unmaps().into_iter().map(|tile| self.address(catalog, tile)).collect()
    }

    fn take_views(&mut self) -> Option<Vec<Option<wgpu::TextureView>>> {
        (!std::mem::replace(&mut self.is_bound, true))
            .then(|| self.textures.iter().map(|texture| view(texture)).collect())
    }
}
