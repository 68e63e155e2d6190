// The atlas store. A word of `stream_pages` is 0 for a missing tile; else it holds the tile's first texel in 13 bits
// each of x and y, and above those the image that it lies in. The coarsest mips are never missing.

fn stream_fetch(texture: StreamTexture, position: vec2f, wanted_mip: u32, request: StreamRequest) -> StreamFetch {
    // Walking up costs nothing once tiles have arrived, and lets a tile come or go by the change of one word.
    var mip = wanted_mip;
    var page: u32;
    var in_tile: vec2f;
    loop {
        let texel = stream_texel(texture, position, mip);
        let tile = stream_tile(texture, texel, mip);
        page = stream_pages[tile.index];
        in_tile = texel - vec2f(tile.origin);
        if page != 0u || mip >= texture.last_mip {
            break;
        }
        mip++;
    }
    let image = page >> 26u;
    let origin = vec2f(vec2u(page, page >> 13u) & vec2u(0x1fffu));
    return StreamFetch(stream_image(image, (origin + in_tile) * stream_state.image_scale[image], 0u), mip);
}

fn stream_pool_texel(image: u32, uv: vec2f) -> vec4f {
    return stream_image(image, uv, 0u);
}
