// Adds the new samples to the history, and starts the spatial filter off with the mean and its noise.

#import denoise/filtered
#import denoise/guide

// `reach` is kept in half precision, which can't take smaller steps.
const SMALLEST_REACH_STEP = 1.0 / 32.0;
// The roughness below which reflections are sharp enough to leave trails.
const TRAILING_ROUGHNESS = 0.2;
// In pixels. Any wider one is filtered alike.
const WIDEST_PENUMBRA = 64.0;
// See `noise_of`.
const DOUBTED_SAMPLES = 1.75;

var signal_samples: texture_2d_array<f32>;
var signal_means_out: texture_storage_2d_array<rgba32float, read_write>;
var signal_ages_out: texture_storage_2d_array<rgba16float, read_write>;
var signals_filtered_out: texture_storage_2d_array<rgba16float, write>;

// This frame's samples round a pixel.
struct Neighbours {
    mean: vec4f,
    deviation: vec4f,
    count: f32,
    // The mean width of the penumbra, of those that the sun doesn't reach; else zero.
    penumbra: f32,
}

fn neighbours_of(pixel: vec2i, layer: u32) -> Neighbours {
    var sum = vec4(0.0);
    var squares = vec4(0.0);
    var count = 0.0;
    var penumbras = vec2(0.0);
    // One colour of a chessboard: the one that has samples where half the pixels skip the frame.
    for (var index = (pixel.x ^ pixel.y ^ i32(view.frame)) & 1; index < 25; index += 2) {
        let tap = pixel + vec2(index % 5 - 2, index / 5 - 2);
        if is_inside(tap, view.size) && unpack_age(textureLoad(signal_ages_out, tap, layer)).is_due {
            var sample = textureLoad(signal_samples, tap, layer, 0);
            penumbras += select(vec2(0.0), vec2(min(-sample.a, WIDEST_PENUMBRA), 1.0), sample.a < 0.0);
            sample.a = max(sample.a, 0.0);
            sum += sample;
            squares += sample * sample;
            count += 1.0;
        }
    }
    let mean = sum / max(count, 1.0);
    let deviation = sqrt(max(squares / max(count, 1.0) - mean * mean, vec4(0.0)));
    return Neighbours(mean, deviation, count, penumbras.x / max(penumbras.y, 1.0));
}

// Pulls history to within `tolerance` standard deviations of the samples round it, so that what moves leaves no trail.
// Salvi 2016, "An Excursion in Temporal Supersampling".
fn bounded_by(neighbours: Neighbours, history: vec4f, tolerance: f32) -> vec4f {
    let spread = tolerance * neighbours.deviation;
    // A few samples can't overrule history.
    return select(history, clamp(history, neighbours.mean - spread, neighbours.mean + spread), neighbours.count >= 7.0);
}

fn is_mirrored(pixel: vec2i, signal: u32) -> bool {
    return signal == GLOSSY && load_guide(guide, pixel).roughness < TRAILING_ROUGHNESS;
}

// The standard deviation of a mean of radiance. A few samples may all happen to be bright, and the filter would keep
// that pixel as a speck. So one sample's noise is taken to be as large as the mean, and that doubt fades as samples
// come in: quickly for a mirror, whose detail it would blur.
fn noise_of(mean: vec4f, samples: f32, is_sharp: bool) -> f32 {
    let squared = square(luminance(mean.rgb));
    let doubt = select(min(DOUBTED_SAMPLES / samples, 1.0), 1.0 / square(samples), is_sharp);
    return sqrt(max(mean.a - squared, 0.0) / samples + squared * square(doubt));
}

fn store_mean(pixel: vec2i, signal: u32, before: vec4f, mean: vec4f) {
    if any(mean != before) {
        textureStore(signal_means_out, pixel, signals.layers[signal], mean);
    }
}

// The first sample replaces whatever was there.
fn with_sample(mean: vec4f, sample: vec4f, counts: vec4f) -> vec4f {
    return select(mean + (sample - mean) / counts, sample, counts == vec4(1.0));
}

fn accumulate_shadows(pixel: vec2i) {
    let layer = signals.layers[SHADOWS];
    var age = unpack_age(textureLoad(signal_ages_out, pixel, layer));
    let stored = textureLoad(signal_means_out, pixel, layer);
    var mean = stored;
    var sample = stored;
    if age.is_due {
        sample = textureLoad(signal_samples, pixel, layer, 0);
        sample.a = max(sample.a, 0.0);
    }
    // A lit pixel can learn the width of a penumbra only from its neighbours.
    let is_plain = age.samples >= WARM_SAMPLES && abs(stored.a + sample.a - 1.0) > 0.999;
    if signals.scene_moves != 0u || (age.is_due && !is_plain) {
        let neighbours = neighbours_of(pixel, layer);
        if neighbours.penumbra > 0.0 {
            age.reach = select(mix(age.reach, neighbours.penumbra, 0.5), neighbours.penumbra, age.reach == 0.0);
        }
        if signals.scene_moves != 0u {
            mean = bounded_by(neighbours, mean, 1.0);
        }
    }
    if age.is_due {
        age.samples += 1.0;
        mean = with_sample(mean, sample, shadow_samples(age));
        textureStore(signal_ages_out, pixel, layer, pack_age(age));
    }
    store_mean(pixel, SHADOWS, stored, mean);
    textureStore(signals_filtered_out, pixel, layer, encode_filtered(mean));
}

// Gives the pixel's new age.
fn accumulate_radiance(pixel: vec2i, signal: u32) -> Age {
    let layer = signals.layers[signal];
    var age = unpack_age(textureLoad(signal_ages_out, pixel, layer));
    let stored = textureLoad(signal_means_out, pixel, layer);
    var mean = stored;
    let is_sharp = is_mirrored(pixel, signal);
    if is_sharp && age.samples > 0.0 && (signals.scene_moves | signals.camera_moves) != 0u {
        mean = vec4(bounded_by(neighbours_of(pixel, layer), mean, 2.5).rgb, mean.a);
    }
    if age.is_due {
        let sample = textureLoad(signal_samples, pixel, layer, 0);
        age.samples += 1.0;
        age.reach = mix(age.reach, sample.a, max(1.0 / age.samples, SMALLEST_REACH_STEP));
        mean = with_sample(mean, vec4(sample.rgb, square(luminance(sample.rgb))), vec4(age.samples));
        textureStore(signal_ages_out, pixel, layer, pack_age(age));
    }
    store_mean(pixel, signal, stored, mean);
    let noise = noise_of(mean, max(age.samples, 1.0), is_sharp);
    textureStore(signals_filtered_out, pixel, layer, encode_filtered(vec4(mean.rgb, noise)));
    return age;
}

// `age` is that of matte light, and counts this frame's sample already.
fn accumulate_slope(pixel: vec2i, age: Age) {
    let layer = signals.layers[SLOPE];
    let stored = textureLoad(signal_means_out, pixel, layer);
    var mean = stored;
    if age.is_due {
        mean = with_sample(mean, textureLoad(signal_samples, pixel, layer, 0), vec4(age.samples));
    }
    store_mean(pixel, SLOPE, stored, mean);
    textureStore(signals_filtered_out, pixel, layer, encode_filtered(mean));
}

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    if has_signal(SHADOWS) {
        accumulate_shadows(pixel);
    }
    if has_signal(MATTE) {
        accumulate_slope(pixel, accumulate_radiance(pixel, MATTE));
    }
    if has_signal(GLOSSY) {
        accumulate_radiance(pixel, GLOSSY);
    }
}
