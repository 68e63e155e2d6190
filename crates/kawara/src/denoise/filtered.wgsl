// Filtered signals are stored as square roots, which gives half precision the range of daylight and of starlight.

const LARGEST_HALF = 65504.0;

fn load_filtered(filtered: texture_2d<f32>, pixel: vec2u) -> vec4f {
    let root = textureLoad(filtered, pixel, 0);
    return root * root;
}

// Rounds to nearest itself, since some adapters truncate, and five passes would darken the picture.
fn encode_filtered(value: vec4f) -> vec4f {
    let root = min(sqrt(max(value, vec4(0.0))), vec4(LARGEST_HALF));
    return bitcast<vec4f>((bitcast<vec4u>(root) + 0x1000u) & vec4(0xffffe000u));
}
