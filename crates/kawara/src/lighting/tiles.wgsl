// How the screen is divided for light culling.
//
// A bin is a square of tiles and has one bit for every light. A tile is 16x16 pixels and has a list of lights. Its
// eight blocks of 8x4 pixels, one subgroup's worth each, have a bit in every entry of that list. Lights stay in the
// scene's order throughout, so the sum over them is the same in every run.

#import common/items
#import world/lights

const TILE = 16u;
const BLOCK = vec2(8u, 4u);
const TILE_BLOCKS = TILE / BLOCK;
const BLOCKS_IN_TILE = TILE_BLOCKS.x * TILE_BLOCKS.y;
// An entry is a light's index above this many bits, which say which blocks it reaches.
const ENTRY_BLOCK_BITS = BLOCKS_IN_TILE;

struct Tiling {
    tiles: vec2u,
    bins: vec2u,
    // Tiles along a bin's side.
    bin_tiles: u32,
    // Words in a bin's mask.
    words: u32,
}

var<uniform> tiling: Tiling;

fn tile_index(tile: vec2u) -> u32 {
    return tile.y * tiling.tiles.x + tile.x;
}

fn bin_index(tile: vec2u) -> u32 {
    let bin = tile / tiling.bin_tiles;
    return bin.y * tiling.bins.x + bin.x;
}

fn block_in_tile(pixel: vec2u) -> u32 {
    let block = pixel % TILE / BLOCK;
    return block.y * TILE_BLOCKS.x + block.x;
}

fn block_index(pixel: vec2u) -> u32 {
    return tile_index(pixel / TILE) * BLOCKS_IN_TILE + block_in_tile(pixel);
}
