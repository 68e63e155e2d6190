// The page table: a word of `stream_pages` for each tile, which is 0 while the tile is missing.

struct StreamPage {
    word: u32,
    mip: u32,
    texel: vec2f,
    // The tile's first texel.
    origin: vec2f,
}

// The tile at `position` of the finest mip that is there, from `wanted_mip` on. Walking up costs nothing once tiles
// have arrived, and lets a tile come or go by the change of one word.
fn stream_find(texture: StreamTexture, position: vec2f, wanted_mip: u32) -> StreamPage {
    var page: StreamPage;
    for (var mip = wanted_mip;; mip++) {
        let texel = stream_texel(texture, position, mip);
        let tile = stream_tile(texture, texel, mip);
        page = StreamPage(stream_pages[tile.index], mip, texel, vec2f(tile.origin));
        if page.word != 0u || mip >= texture.last_mip {
            break;
        }
    }
    return page;
}
