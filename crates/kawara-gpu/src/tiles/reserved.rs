//! Reserved (sparse) textures: address space whose tiles get memory one at a time.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::texture::{self, TileTexture};
use crate::native::{Binding, Native, Object};
use crate::{Gpu, GpuError, lock};

/// The memory behind one tile of a reserved texture.
pub const TILE_BYTES: u64 = 65536;

/// How a reserved texture divides into tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// A tile's width and height in texels: 256x256 for BC5 and BC7, 512x256 for BC4, 128x128 for RGBA8.
    pub tile_size: [u32; 2],
    /// This mip and all coarser ones are packed into the tail. It is the mip count if there is none.
    pub first_tail_mip: u32,
    /// Tiles that must all be mapped before the texture is written or sampled. They hold the tail.
    pub tail_tiles: u32,
}

/// A tile of a reserved texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileAddress {
    /// A tile of a mip before the tail. Those at the right and bottom edges may overhang.
    Mip {
        /// The mip level.
        mip: u32,
        /// The column.
        x: u32,
        /// The row.
        y: u32,
    },
    /// One of [`Tiling::tail_tiles`].
    Tail(u32),
}

/// Memory for tiles of any reserved textures. Clones share it.
///
/// It goes back to the system once the last clone is dropped and no tile is mapped to it.
#[derive(Clone, Debug)]
pub struct TileHeap {
    memory: Arc<Object>,
    device: wgpu::Device,
    slots: u32,
}

/// A texture whose tiles have no memory until an [`UploadBatch`](crate::UploadBatch) maps them. Clones share it.
///
/// Unmapped tiles sample as zero on most adapters and as anything on the rest. Writes to them are lost.
#[derive(Clone, Debug)]
pub struct ReservedTexture {
    target: TileTexture,
    tiling: Tiling,
    image: Arc<Object>,
    aliases: bool,
    reservation: Arc<Reservation>,
}

/// Lives as long as the texture does on the GPU, which may be longer than its handles.
#[derive(Debug)]
struct Reservation {
    heaps: Mutex<HashMap<TileAddress, Arc<Object>>>,
    bytes: u64,
    total_bytes: Arc<AtomicU64>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.total_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Gpu {
    /// The tile size of reserved textures of `format`, or `None` if this device has none.
    pub fn reserved_tile_size(&self, format: wgpu::TextureFormat) -> Option<[u32; 2]> {
        let native = self.reserving_native().ok()?;
        let size =
            standard_tile_size(format).filter(|_| self.device.features().contains(format.required_features()))?;
        native.can_reserve(format, size).then_some(size)
    }

    /// Reserves the addresses of a texture with one layer. Uploads need no usage of their own.
    pub fn reserved_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<ReservedTexture, GpuError> {
        let native = self.reserving_native()?;
        texture::validate(self, descriptor)?;
        let (format, layers) = (descriptor.format, descriptor.size.depth_or_array_layers);
        let tile_size = self
            .reserved_tile_size(format)
            .filter(|_| layers == 1)
            .ok_or_else(|| GpuError::Unsupported(format!("reserved textures of {format:?} with {layers} layers")))?;

        let mip_tiles = |mip| tile_grid(descriptor.size, mip, tile_size).map(u64::from).iter().product::<u64>();
        let bytes = (0..descriptor.mip_level_count).map(mip_tiles).sum::<u64>() * TILE_BYTES;
        let total_bytes = self.reserved_bytes().clone();
        let needed_bytes = total_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        let reservation = Arc::new(Reservation { heaps: Mutex::default(), bytes, total_bytes });
        if needed_bytes > native.address_space() {
            return Err(GpuError::AddressSpace { needed_bytes, available_bytes: native.address_space() });
        }

        let reserved = native.reserved_texture(&texture::copyable(descriptor), tile_size, reservation.clone())?;
        let target = TileTexture { texture: reserved.texture, device: self.device.clone(), direct: None };
        Ok(ReservedTexture {
            target,
            tiling: reserved.tiling,
            image: reserved.image,
            aliases: reserved.aliases,
            reservation,
        })
    }

    /// Allocates `slots` tiles of [`TILE_BYTES`] each. Small heaps map faster and can be given back sooner.
    pub fn tile_heap(&self, slots: u32) -> Result<TileHeap, GpuError> {
        if slots == 0 {
            return Err(GpuError::Validation("a tile heap needs a slot".into()));
        }
        let memory = self.reserving_native()?.tile_heap(u64::from(slots) * TILE_BYTES)?;
        Ok(TileHeap { memory, device: self.device.clone(), slots })
    }

    fn reserving_native(&self) -> Result<&dyn Native, GpuError> {
        self.native()
            .filter(|_| self.description().native.reserved_textures)
            .ok_or_else(|| GpuError::Unsupported(format!("reserved textures on {}", self.description().name)))
    }
}

impl ReservedTexture {
    /// How it divides into tiles.
    pub fn tiling(&self) -> Tiling {
        self.tiling
    }

    /// Whether a tile may stay mapped to a slot while another of the same format, sRGB or not, is mapped to that slot,
    /// written and read. That saves unmapping it. It never holds for the tail.
    pub fn can_alias(&self) -> bool {
        self.aliases
    }

    /// The columns and rows of tiles in `mip`; none in the tail.
    pub fn tiles_in_mip(&self, mip: u32) -> [u32; 2] {
        if mip >= self.tiling.first_tail_mip {
            return [0, 0];
        }
        tile_grid(self.texture.size(), mip, self.tiling.tile_size)
    }
}

impl Deref for ReservedTexture {
    type Target = TileTexture;

    fn deref(&self) -> &TileTexture {
        &self.target
    }
}

/// A checked change to one tile's memory.
#[derive(Debug)]
pub(super) struct Remap {
    texture: ReservedTexture,
    tile: TileAddress,
    slot: Option<(TileHeap, u32)>,
    /// The tile's former heap, which must outlive the change.
    displaced: Option<Arc<Object>>,
}

impl Remap {
    pub fn new(texture: &ReservedTexture, tile: TileAddress, slot: Option<(&TileHeap, u32)>) -> Result<Self, GpuError> {
        let exists = match tile {
            TileAddress::Mip { mip, x, y } => x < texture.tiles_in_mip(mip)[0] && y < texture.tiles_in_mip(mip)[1],
            TileAddress::Tail(index) => index < texture.tiling.tail_tiles,
        };
        if !exists {
            return Err(GpuError::Validation(format!("the reserved texture has no tile {tile:?}")));
        }
        if let Some((heap, slot)) = slot
            && (slot >= heap.slots || heap.device != texture.device)
        {
            return Err(GpuError::Validation(format!("the tile heap has no slot {slot} on the texture's device")));
        }
        let slot = slot.map(|(heap, slot)| (heap.clone(), slot));
        Ok(Self { texture: texture.clone(), tile, slot, displaced: None })
    }

    /// Lets go of the tile's former heap, once the change is done.
    pub fn finish(&mut self) {
        self.displaced = None;
    }

    /// Carries out `remaps` in one call to the driver. Of several for one tile, the last counts.
    pub fn apply(remaps: &mut Vec<Self>, native: &dyn Native, queue: &wgpu::Queue) -> Result<(), GpuError> {
        // Drivers take one list for each texture, and Vulkan forbids naming a tile twice in a batch.
        let key = |remap: &Self| {
            let (mip, y, x) = match remap.tile {
                TileAddress::Mip { mip, x, y } => (mip, y, x),
                TileAddress::Tail(index) => (u32::MAX, 0, index),
            };
            (Arc::as_ptr(&remap.texture.reservation), mip, y, x)
        };
        remaps.reverse();
        remaps.sort_by_key(key);
        remaps.dedup_by_key(|remap| key(remap));

        let bindings: Vec<_> = remaps
            .iter()
            .map(|remap| Binding {
                image: &*remap.texture.image,
                tile: remap.tile,
                slot: remap.slot.as_ref().map(|(heap, slot)| (&*heap.memory, *slot)),
            })
            .collect();
        native.bind(&bindings, queue)?;
        for remap in remaps {
            let mut heaps = lock(&remap.texture.reservation.heaps);
            remap.displaced = match &remap.slot {
                Some((heap, _)) => heaps.insert(remap.tile, heap.memory.clone()),
                None => heaps.remove(&remap.tile),
            };
        }
        Ok(())
    }
}

/// The tile shape that Vulkan and Direct3D 12 both call standard: square in blocks, or twice as wide as high.
fn standard_tile_size(format: wgpu::TextureFormat) -> Option<[u32; 2]> {
    let (block_width, block_height) = format.block_dimensions();
    let bits = (TILE_BYTES as u32 / format.block_copy_size(None).filter(|_| format.has_color_aspect())?).ilog2();
    Some([block_width << bits.div_ceil(2), block_height << (bits / 2)])
}

fn tile_grid(size: wgpu::Extent3d, mip: u32, tile_size: [u32; 2]) -> [u32; 2] {
    let size = size.mip_level_size(mip, wgpu::TextureDimension::D2);
    [size.width.div_ceil(tile_size[0]), size.height.div_ceil(tile_size[1])]
}

#[cfg(test)]
mod tests {
    use wgpu::TextureFormat::*;

    #[test]
    fn tile_shapes_are_those_of_the_specifications() {
        for (format, size) in [
            (R8Unorm, [256, 256]),
            (Rg8Unorm, [256, 128]),
            (Rgba8Unorm, [128, 128]),
            (Rgba16Float, [128, 64]),
            (Rgba32Float, [64, 64]),
            (Bc4RUnorm, [512, 256]),
            (Bc7RgbaUnorm, [256, 256]),
        ] {
            assert_eq!(super::standard_tile_size(format), Some(size), "{format:?}");
        }
    }
}
