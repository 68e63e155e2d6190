// One step of an edge-avoiding à-trous filter. Neighbours count as far as they lie on the same surface and differ by
// no more than noise explains, so the blur fades as history grows. Schied et al. 2017, "Spatiotemporal
// Variance-Guided Filtering"; here the weights use the noise of both pixels, which makes them symmetric and keeps
// the picture's energy.

#import denoise/filtered
#import denoise/guide
#import denoise/signal
#import material/microfacet

// The difference, in standard deviations, at which a neighbour's weight has fallen to 1/e.
const NOISE_TOLERANCE = 3.0;

// Pixels between taps.
var<uniform> stride: i32;
var unfiltered: texture_2d<f32>;
var age: texture_2d<f32>;
var filtered_out: texture_storage_2d<rgba16float, write>;

// The square of the difference in units of its noise, for colour and for alpha.
fn disagreement(own: vec4f, other: vec4f, samples: f32) -> vec2f {
    let first = vec2(luminance(own.rgb), own.a);
    let second = vec2(luminance(other.rgb), other.a);
    if signal.kind != SIGNAL_SHADOWS {
        return vec2(square(first.x - second.x) / max(square(own.a) + square(other.a), TINY));
    }
    // A fraction's noise follows from its value, as that of coin tosses does. Each earlier step has about tripled
    // the samples behind it.
    let middle = saturate(0.5 * (first + second));
    let variance = 2.0 * middle * (1.0 - middle) / (samples * f32(stride * stride));
    return (first - second) * (first - second) / max(variance, vec2(1e-9));
}

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    let own = load_guide(guide, pixel);
    let samples = textureLoad(age, pixel, 0).x;
    let center = load_filtered(unfiltered, thread.xy);
    let face = load_face(pixel).xyz;

    var normal_sharpness = select(8.0, 2.0, signal.kind == SIGNAL_SHADOWS);
    var roughness_sharpness = 0.0;
    var reach = HUGE;
    if signal.kind == SIGNAL_GLOSSY {
        // A reflection is blurred by no more than its lobe would blur it anyway.
        let alpha = alpha_of(own.roughness);
        normal_sharpness = max(normal_sharpness, 1.0 / (square(alpha) + 2e-4));
        roughness_sharpness = 8.0;
        reach = 0.5 * (alpha - SMALLEST_ALPHA) * own.distance / pixel_size(own.distance) + 1e-3;
    }
    if samples == 0.0 || f32(stride) > 2.0 * reach {
        textureStore(filtered_out, pixel, encode_filtered(center));
        return;
    }

    var sum = center;
    var totals = vec2(1.0);
    var variance = square(center.a);
    for (var index = 0; index < 9; index++) {
        let step = vec2(index % 3 - 1, index / 3 - 1);
        let tap = pixel + step * stride;
        if index == 4 || !is_inside(tap, view.size) {
            continue;
        }
        let other = load_guide(guide, tap);
        let value = load_filtered(unfiltered, vec2u(tap));
        let apart = square(off_plane(pixel, own.distance, face, step * stride, other.distance))
            + distance_squared(own.normal, other.normal) * normal_sharpness
            + abs(own.roughness - other.roughness) * roughness_sharpness
            + f32(dot(step, step)) * (0.5 + square(f32(stride) / reach));
        let weights = f32(other.distance > 0.0) * exp(-apart - disagreement(center, value, samples) / square(NOISE_TOLERANCE));
        sum += weights.xxxy * value;
        totals += weights;
        variance += square(weights.x * value.a);
    }
    if signal.kind != SIGNAL_SHADOWS {
        sum.a = sqrt(variance);
    }
    textureStore(filtered_out, pixel, encode_filtered(sum / totals.xxxy));
}
