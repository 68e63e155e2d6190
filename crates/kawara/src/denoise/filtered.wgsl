// Filtered signals are stored as square roots, which gives half precision the range of daylight and of starlight.
// They keep their sign, since cutting off the negative half of the noise would brighten the picture.

#import denoise/signal

const LARGEST_HALF = 65504.0;

var signals_filtered: texture_2d_array<f32>;

fn load_filtered(pixel: vec2u, signal: u32) -> vec4f {
    let root = textureLoad(signals_filtered, pixel, signals.layers[signal], 0);
    return root * abs(root);
}

// What is left of it when all filtering is done.
fn load_denoised(pixel: vec2u, signal: u32) -> vec4f {
    return max(load_filtered(pixel, signal), vec4(0.0));
}

// Matte light is averaged over samples with other normals. Each sample's slope is at right angles to its own normal,
// so the mean slope says how much more this one gets, and normal maps and creases stay sharp.
fn load_denoised_matte(pixel: vec2u, normal: vec3f) -> vec3f {
    let mean = load_denoised(pixel, MATTE).rgb;
    let gain = dot(load_filtered(pixel, SLOPE).xyz, normal) / max(luminance(mean), TINY);
    return mean * (1.0 + clamp(gain, -0.8, 0.8));
}

// Rounds to nearest itself, since some adapters truncate, and five passes would darken the picture.
fn encode_filtered(value: vec4f) -> vec4f {
    let root = sign(value) * min(sqrt(abs(value)), vec4(LARGEST_HALF));
    return bitcast<vec4f>((bitcast<vec4u>(root) + 0x1000u) & vec4(0xffffe000u));
}
