// The resident store: each texture is an ordinary one, with all its mips.

fn stream_fetch(texture: StreamTexture, position: vec2f, mip: u32, request: StreamRequest) -> StreamFetch {
    let uv = stream_texel(texture, position, mip) / vec2f(stream_mip_size(texture, mip));
    return StreamFetch(stream_image(texture.id, uv, mip), mip);
}

fn stream_pool_texel(image: u32, uv: vec2f) -> vec4f {
    return stream_image(image, uv, 0u);
}
