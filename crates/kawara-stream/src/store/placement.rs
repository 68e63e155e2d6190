//! The last step of a tile's way to the GPU, which a worker thread takes.

use crate::codec;
use crate::layout::{Encoding, Tile, Window, crop};
use kawara_gpu::{GpuError, ReservedTexture, TileAddress, TileHeap, TileRegion, TileTexture, UploadBatch};
use std::borrow::Cow;

/// Where a tile goes.
#[derive(Debug)]
pub struct Placement {
    /// If it is not compressed and the tile is, the tile is decoded.
    pub texture: TileTexture,
    pub mip: u32,
    /// In texels, of the border if that is kept.
    pub origin: [u32; 2],
    /// Whether to keep one block, or one plain texel, of the border.
    pub has_border: bool,
    /// Memory to give the tile first.
    pub map: Option<(ReservedTexture, TileAddress, TileHeap, u32)>,
}

impl Placement {
    /// At `origin` of an atlas.
    pub fn bordered(texture: &TileTexture, origin: [u32; 2]) -> Self {
        Self { texture: texture.clone(), mip: 0, origin, has_border: true, map: None }
    }

    /// At the tile's own place in a whole texture.
    pub fn in_place(texture: &TileTexture, tile: Tile) -> Self {
        Self { mip: tile.mip, has_border: false, ..Self::bordered(texture, tile.origin) }
    }

    /// `bytes` are the tile as a pack stores it, or `None` if it could not be read.
    pub fn write(
        &self,
        batch: &mut UploadBatch,
        tile: Tile,
        encoding: Encoding,
        bytes: Option<&[u8]>,
    ) -> Result<(), GpuError> {
        if let Some((texture, address, heap, slot)) = &self.map {
            batch.map(texture, *address, heap, *slot)?;
        }
        let Some(mut bytes) = bytes.map(Cow::Borrowed) else { return Ok(()) };
        let stored_size = encoding.bordered(tile.size);
        let target = if self.texture.texture().format().is_compressed() { encoding } else { Encoding::Plain };
        if target != encoding {
            bytes = codec::decode(encoding, &bytes, stored_size).into_flattened().into();
        }
        let (side, kept) = (target.block_side(), u32::from(self.has_border));
        let blocks = target.blocks(tile.size).map(|blocks| blocks + 2 * kept);
        let inset = encoding.block_side() / side - kept;
        if inset > 0 {
            let window = Window { origin: [inset; 2], width: stored_size[0] / side };
            bytes = crop(&bytes, window, blocks, target.block_bytes()).into();
        }
        let region =
            TileRegion { mip: self.mip, layer: 0, origin: self.origin, size: blocks.map(|blocks| blocks * side) };
        batch.write(&self.texture, region, &bytes)
    }
}
