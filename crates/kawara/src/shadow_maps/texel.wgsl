// A map's texel is a distance of either sign as an integer that is larger the nearer it is. Zero is nothing at all.

fn shadow_texel(distance: f32) -> u32 {
    let bits = bitcast<u32>(distance);
    return select(bits ^ 0x7fffffffu, bits, bits >= 0x80000000u);
}
