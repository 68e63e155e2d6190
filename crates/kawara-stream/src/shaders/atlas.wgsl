// The atlas store. A page holds the place of its tile's first texel in 13 bits each of x and y, and above those the
// image that it lies in.

fn stream_fetch(texture: StreamTexture, position: vec2f, mip: u32) -> StreamFetch {
    let page = stream_find(texture, position, mip);
    let image = page.word >> 26u;
    let place = vec2f(vec2u(page.word, page.word >> 13u) & vec2u(0x1fffu)) + (page.texel - page.origin);
    return StreamFetch(stream_image(image, place * stream_state.image_scale[image], 0u), page.mip);
}
