// The reserved store: each texture is a sparse one, and the page table is its residency map.

fn stream_fetch(texture: StreamTexture, position: vec2f, mip: u32) -> StreamFetch {
    let page = stream_find(texture, position, mip);
    let size = vec2f(stream_mip_size(texture, page.mip));
    let end = min(page.origin + vec2f(vec2u(1u) << texture.tile_shift), size);
    let inside = clamp(page.texel, page.origin + 0.5, end - 0.5);
    // The filter would blend in an unmapped neighbour as black, so the probe stops short of one.
    var is_whole = true;
    if any(inside != page.texel) {
        for (var corner = 0u; corner < 4u; corner++) {
            let texel = page.texel + (2.0 * vec2f(vec2u(corner & 1u, corner >> 1u)) - 1.0) * stream_bilinear_reach;
            is_whole &= stream_pages[stream_tile(texture, texel - size * floor(texel / size), page.mip).index] != 0u;
        }
    }
    return StreamFetch(stream_image(texture.id, select(inside, page.texel, is_whole) / size, page.mip), page.mip);
}
