// Adds the new samples to the history, and starts the spatial filter off with the mean and its noise.

#import denoise/filtered
#import denoise/guide

// `reach` is kept in half precision, which can't take smaller steps.
const SMALLEST_REACH_STEP = 1.0 / 32.0;
// The roughness below which reflections are sharp enough to leave trails.
const TRAILING_ROUGHNESS = 0.2;
// See `noise_of`.
const DOUBTED_SAMPLES = 1.75;

var signal_samples: texture_2d_array<f32>;
var signal_means_out: texture_storage_2d_array<rgba32float, read_write>;
var signal_ages_out: texture_storage_2d_array<rgba16float, read_write>;
var signals_filtered_out: texture_storage_2d_array<rgba16float, write>;

// Pulls history to within `tolerance` standard deviations of this frame's samples round it, so that what moves leaves
// no trail. Salvi 2016, "An Excursion in Temporal Supersampling".
fn bounded_by_neighbours(pixel: vec2i, layer: u32, history: vec4f, tolerance: f32) -> vec4f {
    var sum = vec4(0.0);
    var squares = vec4(0.0);
    var count = 0.0;
    // One colour of a chessboard: the one that has samples where half the pixels skip the frame.
    for (var index = (pixel.x ^ pixel.y ^ i32(view.frame)) & 1; index < 25; index += 2) {
        let tap = pixel + vec2(index % 5 - 2, index / 5 - 2);
        if is_inside(tap, view.size) && unpack_age(textureLoad(signal_ages_out, tap, layer)).is_due {
            let sample = textureLoad(signal_samples, tap, layer, 0);
            sum += sample;
            squares += sample * sample;
            count += 1.0;
        }
    }
    let mean = sum / max(count, 1.0);
    let spread = tolerance * sqrt(max(squares / max(count, 1.0) - mean * mean, vec4(0.0)));
    // A few samples can't overrule history.
    return select(history, clamp(history, mean - spread, mean + spread), count >= 7.0);
}

fn is_mirrored(pixel: vec2i, signal: u32) -> bool {
    return signal == GLOSSY && load_guide(guide, pixel).roughness < TRAILING_ROUGHNESS;
}

fn without_trails(pixel: vec2i, signal: u32, history: vec4f) -> vec4f {
    let layer = signals.layers[signal];
    let anything_moves = (signals.scene_moves | signals.camera_moves) != 0u;
    if signal == SHADOWS && (signals.scene_moves != 0u || (anything_moves && abs(history.a - 0.5) < 0.499)) {
        // While only the camera moves, this just keeps the edges of the sun's shadows sharp.
        let bounded = bounded_by_neighbours(pixel, layer, history, 1.0);
        return vec4(select(history.rgb, bounded.rgb, signals.scene_moves != 0u || has_only_sun()), bounded.a);
    }
    if anything_moves && is_mirrored(pixel, signal) {
        return vec4(bounded_by_neighbours(pixel, layer, history, 2.5).rgb, history.a);
    }
    return history;
}

// The standard deviation of a mean of radiance. A few samples may all happen to be bright, and the filter would keep
// that pixel as a speck. So one sample's noise is taken to be as large as the mean, and that doubt fades as samples
// come in: quickly for a mirror, whose detail it would blur.
fn noise_of(mean: vec4f, samples: f32, is_sharp: bool) -> f32 {
    let squared = square(luminance(mean.rgb));
    let doubt = select(min(DOUBTED_SAMPLES / samples, 1.0), 1.0 / square(samples), is_sharp);
    return sqrt(max(mean.a - squared, 0.0) / samples + squared * square(doubt));
}

fn accumulate_signal(pixel: vec2i, signal: u32) {
    if !has_signal(signal) {
        return;
    }
    let layer = signals.layers[signal];
    var age = unpack_age(textureLoad(signal_ages_out, pixel, layer));
    let stored = textureLoad(signal_means_out, pixel, layer);
    var mean = stored;
    if age.samples > 0.0 {
        mean = without_trails(pixel, signal, mean);
    }
    if age.is_due {
        var sample = textureLoad(signal_samples, pixel, layer, 0);
        age.samples += 1.0;
        if signal != SHADOWS {
            age.reach = mix(age.reach, sample.a, max(1.0 / age.samples, SMALLEST_REACH_STEP));
            sample.a = square(luminance(sample.rgb));
        }
        let counts = select(vec4(age.samples), shadow_samples(age), signal == SHADOWS);
        mean = select(mean + (sample - mean) / counts, sample, age.samples == 1.0);
        textureStore(signal_ages_out, pixel, layer, pack_age(age));
    }
    if any(mean != stored) {
        textureStore(signal_means_out, pixel, layer, mean);
    }
    if signal != SHADOWS {
        mean.a = noise_of(mean, max(age.samples, 1.0), is_mirrored(pixel, signal));
    }
    textureStore(signals_filtered_out, pixel, layer, encode_filtered(mean));
}

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(global_invocation_id) thread: vec3u) {
    if !outside_view(thread.xy) {
        accumulate_signal(vec2i(thread.xy), SHADOWS);
        accumulate_signal(vec2i(thread.xy), MATTE);
        accumulate_signal(vec2i(thread.xy), GLOSSY);
    }
}
