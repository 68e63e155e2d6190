// Adds the new samples to the history, and starts the spatial filter off with the mean and its noise.

#import denoise/filtered
#import denoise/guide
#import denoise/signal

// How many standard deviations of the new samples round a pixel its history may be away from their mean.
const HISTORY_TOLERANCE = 1.0;
// Openness is kept in half precision, which can't take smaller steps.
const SMALLEST_OPENNESS_STEP = 1.0 / 32.0;

var samples: texture_2d<f32>;
var mean_out: texture_storage_2d<rgba32float, read_write>;
var age_out: texture_storage_2d<rgba16float, read_write>;
var filtered_out: texture_storage_2d<rgba16float, write>;

// Pulls history towards this frame's samples where they clearly disagree, so that moving shadows and reflections
// leave no trails. Salvi 2016, "An Excursion in Temporal Supersampling".
fn bounded_by_neighbours(pixel: vec2i, history: vec4f, tolerance: f32) -> vec4f {
    var sum = vec4(0.0);
    var squares = vec4(0.0);
    var count = 0.0;
    for (var index = 0; index < 25; index++) {
        let tap = pixel + vec2(index % 5 - 2, index / 5 - 2);
        if is_inside(tap, view.size) && textureLoad(age_out, tap).w > 0.0 {
            let sample = textureLoad(samples, tap, 0);
            sum += sample;
            squares += sample * sample;
            count += 1.0;
        }
    }
    // Too few to overrule history.
    if count < 12.0 {
        return history;
    }
    let mean = sum / count;
    let spread = tolerance * sqrt(max(squares / count - mean * mean, vec4(0.0)));
    return clamp(history, mean - spread, mean + spread);
}

// The standard deviation of a mean of radiance. With few samples it is taken to be as large as the mean.
fn noise_of(mean: vec4f, samples: f32) -> f32 {
    let squared = square(luminance(mean.rgb));
    return sqrt(max(mean.a - squared, 0.0) / samples + squared / square(samples * samples));
}

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    var age = textureLoad(age_out, pixel);
    var mean = textureLoad(mean_out, pixel);
    if age.w > 0.0 {
        var sample = textureLoad(samples, pixel, 0);
        if signal.is_moving != 0u && age.x > 0.0 && signal.kind == SIGNAL_SHADOWS {
            mean = bounded_by_neighbours(pixel, mean, HISTORY_TOLERANCE);
        } else if signal.is_moving != 0u && age.x > 0.0 && signal.kind == SIGNAL_GLOSSY && load_guide(guide, pixel).roughness < 0.2 {
            mean = vec4(bounded_by_neighbours(pixel, mean, 2.0 * HISTORY_TOLERANCE).rgb, mean.a);
        }
        age.x += 1.0;
        if signal.kind != SIGNAL_SHADOWS {
            age.y = mix(age.y, sample.a, max(1.0 / age.x, SMALLEST_OPENNESS_STEP));
            sample.a = square(luminance(sample.rgb));
        }
        mean = select(mean + (sample - mean) / age.x, sample, age.x == 1.0);
        textureStore(mean_out, pixel, mean);
        textureStore(age_out, pixel, age);
    }
    if signal.kind != SIGNAL_SHADOWS {
        mean.a = noise_of(mean, max(age.x, 1.0));
    }
    textureStore(filtered_out, pixel, encode_filtered(mean));
}
