// One step of an edge-avoiding à-trous filter, for all signals at once. Neighbours count as far as they lie on the
// same surface and differ by no more than noise explains, so the blur fades as history grows. Schied et al. 2017,
// "Spatiotemporal Variance-Guided Filtering"; here the weights use the noise of both pixels, which makes them
// symmetric and keeps the picture's energy.

#import denoise/filtered
#import denoise/guide
#import material/microfacet

// About the difference, in standard deviations, over which a neighbour's weight falls to 1/e.
const RADIANCE_TOLERANCE = 3.0;
const SHADOW_TOLERANCE = 2.0;
// Below this noise relative to the mean, more blur would only cost detail.
const INVISIBLE_NOISE = 0.015;
// Shadows have less noise and finer detail than indirect light, and sit out the longer strides.
const LONGEST_SHADOW_STRIDE = 7;
// The radius that the sun's shadow is blurred by, over the width of its penumbra.
const BLUR_PER_PENUMBRA = 0.2;
// How fast weights fall with the squared distance between normals.
const SHADOW_NORMAL_SHARPNESS = 2.0;
const MATTE_NORMAL_SHARPNESS = 8.0;
const GLOSSY_NORMAL_SHARPNESS = 8.0;

// Pixels between taps.
var<uniform> stride: i32;
var signal_ages: texture_2d_array<f32>;
var signals_filtered_out: texture_storage_2d_array<rgba16float, write>;

struct Sum {
    center: vec4f,
    // For radiance, alpha sums the variance.
    total: vec4f,
    // For colour and for alpha.
    weights: vec2f,
}

fn start_sum(pixel: vec2u, signal: u32) -> Sum {
    var center = vec4(0.0);
    if has_signal(signal) {
        center = load_filtered(pixel, signal);
    }
    return Sum(center, vec4(center.rgb, select(center.a * center.a, center.a, signal == SHADOWS)), vec2(1.0));
}

// `apart` is the negative logarithm of the weight that geometry gives the tap. It gives the tap's weight.
fn add_radiance(sum: ptr<function, Sum>, value: vec4f, apart: f32) -> f32 {
    let variance = max(square(sum.center.a) + square(value.a), TINY);
    let need = saturate(variance / max(square(INVISIBLE_NOISE * luminance(sum.center.rgb + value.rgb)), TINY));
    // A lone bright sample is one standard deviation from its neighbours. It must count fully, or its light is lost.
    let surprise = max(square(luminance(sum.center.rgb - value.rgb)) / variance - 2.0, 0.0);
    let weight = need * exp(-apart - surprise / square(RADIANCE_TOLERANCE));
    sum.total += vec4(weight * value.rgb, square(weight * value.a));
    sum.weights += weight;
    return weight;
}

// A fraction's noise follows from its value, as that of coin tosses does. Earlier steps have averaged it over about
// stride² pixels. `apart` is for colour and for alpha.
fn add_fraction(sum: ptr<function, Sum>, value: vec4f, apart: vec2f, samples: vec4f) {
    let own = saturate(sum.center);
    let other = saturate(value);
    let spread = own * (1.0 - own) + other * (1.0 - other) + 0.5 / (samples * samples * samples);
    let disagreement =
        (own - other) * (own - other) / spread * (samples * f32(stride * stride) / square(SHADOW_TOLERANCE));
    let weights = exp(-apart - vec2(dot(disagreement.rgb, vec3(1.0 / 3.0)), disagreement.a));
    sum.total += weights.xxxy * value;
    sum.weights += weights;
}

fn store_sum(pixel: vec2u, signal: u32, sum: Sum) {
    if has_signal(signal) {
        let total = vec4(sum.total.rgb, select(sqrt(sum.total.a), sum.total.a, signal == SHADOWS));
        textureStore(signals_filtered_out, pixel, signals.layers[signal], encode_filtered(total / sum.weights.xxxy));
    }
}

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    let own = load_guide(guide, pixel);
    let face = load_face(pixel);
    let plane = plane_of(thread.xy, own.distance, face.xyz, stride);
    var shadows = start_sum(thread.xy, SHADOWS);
    var matte = start_sum(thread.xy, MATTE);
    var glossy = start_sum(thread.xy, GLOSSY);
    var slope = start_sum(thread.xy, SLOPE);

    var blurs_shadows = has_signal(SHADOWS) && stride <= LONGEST_SHADOW_STRIDE;
    var samples = vec4(1.0);
    var shadow_falloff = vec2(0.0);
    if blurs_shadows {
        let age = unpack_age(textureLoad(signal_ages, pixel, signals.layers[SHADOWS], 0));
        samples = shadow_samples(age);
        let sun_falloff = square(f32(stride) / max(BLUR_PER_PENUMBRA * age.reach, 0.1));
        shadow_falloff = vec2(select(0.0, sun_falloff, has_only_sun()), sun_falloff);
        blurs_shadows = shadow_falloff.x < 4.0;
    }
    // A reflection is blurred by no more than its lobe would blur it anyway, or else by as little as hides its noise.
    let alpha = alpha_of(own.roughness);
    let glossy_radius = max(0.5 * alpha * own.distance / pixel_size(own.distance), 2.5);
    let glossy_falloff = square(f32(stride) / glossy_radius);
    let glossy_normal_sharpness = max(GLOSSY_NORMAL_SHARPNESS, 1.0 / (square(alpha) + 1e-3));
    let blurs_glossy = has_signal(GLOSSY) && glossy_falloff < 4.0 && face.w > 0.0;

    for (var index = 0; index < 8 && own.distance > 0.0; index++) {
        let place = index + i32(index >= 4);
        let step = vec2(place % 3 - 1, place / 3 - 1);
        let tap = pixel + step * stride;
        if !is_inside(tap, view.size) {
            continue;
        }
        let other = load_guide(guide, tap);
        let steps_squared = f32(dot(step, step));
        let apart = square(off_plane(plane, vec2f(step), other.distance)) + 0.4 * steps_squared;
        if other.distance == 0.0 || apart > 8.0 {
            continue;
        }
        let turn = dot(own.normal - other.normal, own.normal - other.normal);
        if blurs_shadows {
            let unlike = apart + turn * SHADOW_NORMAL_SHARPNESS + steps_squared * shadow_falloff;
            add_fraction(&shadows, load_filtered(vec2u(tap), SHADOWS), unlike, samples);
        }
        if has_signal(MATTE) {
            let weight = add_radiance(&matte, load_filtered(vec2u(tap), MATTE), apart + turn * MATTE_NORMAL_SHARPNESS);
            slope.total += weight * load_filtered(vec2u(tap), SLOPE);
            slope.weights += weight;
        }
        if blurs_glossy {
            let unlike = turn * glossy_normal_sharpness + 8.0 * abs(own.roughness - other.roughness);
            add_radiance(&glossy, load_filtered(vec2u(tap), GLOSSY), apart + unlike + steps_squared * glossy_falloff);
        }
    }
    store_sum(thread.xy, SHADOWS, shadows);
    store_sum(thread.xy, MATTE, matte);
    store_sum(thread.xy, GLOSSY, glossy);
    store_sum(thread.xy, SLOPE, slope);
}
