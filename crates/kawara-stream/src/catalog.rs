//! One numbering of the tiles of all textures, which the shaders and the scheduler share.

use crate::layout::{Layout, Tile};

/// A tile's number among those of all textures.
pub type TileId = u32;

/// A request has 24 bits for its tile, and one dispatch ranks them all. It is a terabyte of tiles.
pub const MAX_TILES: u64 = 65535 * 256;

#[derive(Debug)]
pub struct Catalog {
    pub layouts: Vec<Layout>,
    /// Of each texture, and then the count of all.
    first_tiles: Vec<TileId>,
}

impl Catalog {
    /// The layouts have no more than [`MAX_TILES`].
    pub fn new(layouts: Vec<Layout>) -> Self {
        let mut first_tiles = vec![0];
        for layout in &layouts {
            first_tiles.push(first_tiles[first_tiles.len() - 1] + layout.tile_count());
        }
        Self { layouts, first_tiles }
    }

    pub fn tile_count(&self) -> u32 {
        self.first_tiles[self.layouts.len()]
    }

    pub fn id(&self, texture: usize, index: u32) -> TileId {
        self.first_tiles[texture] + index
    }

    /// The texture of a tile, and its number there.
    pub fn locate(&self, id: TileId) -> (usize, u32) {
        let texture = self.first_tiles.partition_point(|&first| first <= id) - 1;
        (texture, id - self.first_tiles[texture])
    }

    pub fn tile(&self, id: TileId) -> (usize, Tile) {
        let (texture, index) = self.locate(id);
        (texture, self.layouts[texture].tile(index))
    }

    /// The tiles of `texture` from `mip` to the coarsest.
    pub fn tiles_from(&self, texture: usize, mip: u32) -> std::ops::Range<TileId> {
        self.id(texture, self.layouts[texture].first_tile(mip))..self.first_tiles[texture + 1]
    }
}
