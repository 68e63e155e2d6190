// How a ray shader finds its pixel and hands in its sample.

#import denoise/signal

struct RayQueue {
    length: u32,
    turns: array<u32>,
}

var<storage> ray_queue: RayQueue;
var signal_means: texture_2d_array<f32>;
var signal_ages: texture_2d_array<f32>;
var signal_samples_out: texture_storage_2d_array<rgba32float, write>;

struct Turn {
    pixel: vec2u,
    signal: u32,
    // In the pixel's own sequence, so that its samples stay stratified however many frames it skips.
    index: u32,
    history: vec4f,
    has_history: bool,
}

// `item` is below the queue's length.
fn turn_of(item: u32) -> Turn {
    let entry = ray_queue.turns[item];
    let pixel = vec2(entry, entry >> 15u) & vec2(0x7fffu);
    let layer = signals.layers[entry >> 30u];
    let age = unpack_age(textureLoad(signal_ages, pixel, layer, 0));
    return Turn(
        pixel,
        entry >> 30u,
        u32(age.drawn) - 1u,
        textureLoad(signal_means, pixel, layer, 0),
        age.samples > 0.0,
    );
}

// For indirect light, alpha is the `reach` of `Age`. Where the sun is blocked, it is that `reach`, negated.
fn store_sample(turn: Turn, sample: vec4f) {
    textureStore(signal_samples_out, turn.pixel, signals.layers[turn.signal], sample);
}

// Goes with each sample of matte light.
fn store_slope(turn: Turn, slope: vec3f) {
    textureStore(signal_samples_out, turn.pixel, signals.layers[SLOPE], vec4(slope, 0.0));
}
