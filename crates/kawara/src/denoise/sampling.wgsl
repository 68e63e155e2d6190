// How a ray shader finds its pixel and hands in its sample.

#import denoise/signal

struct RayQueue {
    length: u32,
    pixels: array<u32>,
}

var<storage> ray_queue: RayQueue;
var mean: texture_2d<f32>;
var age: texture_2d<f32>;
var samples_out: texture_storage_2d<rgba32float, write>;

struct Turn {
    pixel: vec2u,
    // In the pixel's own sequence, so that its samples stay stratified however many frames it skips.
    index: u32,
    history: vec4f,
    has_history: bool,
}

// Tells whether the queue is that long.
fn take_turn(item: u32, turn: ptr<function, Turn>) -> bool {
    if item >= ray_queue.length {
        return false;
    }
    let pixel = vec2(ray_queue.pixels[item] & 0xffffu, ray_queue.pixels[item] >> 16u);
    let age = textureLoad(age, pixel, 0);
    *turn = Turn(pixel, u32(age.z) - 1u, textureLoad(mean, pixel, 0), age.x > 0.0);
    return true;
}

// For indirect light, alpha says whether the ray got away.
fn store_sample(pixel: vec2u, sample: vec4f) {
    textureStore(samples_out, pixel, sample);
}
