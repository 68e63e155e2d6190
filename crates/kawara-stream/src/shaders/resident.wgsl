// The resident store: each texture is an ordinary one, with all its mips.

fn stream_fetch(texture: StreamTexture, position: vec2f, mip: u32) -> StreamFetch {
    let uv = stream_texel(texture, position, mip) / vec2f(stream_mip_size(texture, mip));
    return StreamFetch(stream_image(texture.id, uv, mip), mip);
}
