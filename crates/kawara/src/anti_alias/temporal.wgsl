// Adds a frame's jittered samples to the output pixels that they fall in.
//
// While nothing changes, a pixel is the plain mean of the samples inside it. In motion, history follows the nearest
// surface, is dropped where that was hidden, and is clamped to the colours now around it. Karis 2014, "High Quality
// Temporal Supersampling"; Yang, Liu and Salvi 2020, "A Survey of Temporal Antialiasing Techniques".

#import anti_alias/resample
#import view

// The deviation of a sample's weight in motion, in output pixels, at full and at half scale. A pixel's box has 0.29.
const SAMPLE_DEVIATION = vec2(0.33, 0.48);
// The weight of the interpolated frame, which stands in until a pixel has samples of its own: in a still picture, and
// in motion at half scale. There the pixels that a frame hits would else show as a grid among those that it misses.
const STILL_STAND_IN_WEIGHT = 1e-4;
const STAND_IN_WEIGHT = 1.0;
// Above Catmull-Rom's 0.5, since history is resampled again in every frame.
const HISTORY_SHARPNESS = 0.75;
// The share of history's weight that is lost to the blur of resampling it midway between four pixels.
const RESAMPLING_LOSS = 0.18;
// Peaks that lie between pixels are worn down unless resampling may overshoot.
const HISTORY_OVERSHOOT = 1.5;
// History may lie this many deviations from the mean of the colours around it, at rest and at speed.
const DEVIATIONS = vec2(2.5, 1.25);
// The speed, in output pixels a frame, from which history gets no benefit of the doubt.
const FAST = 2.0;
// Surfaces are apart if their depths differ by this factor.
const DEPTH_STEP = 1.03;
// What is left of a silhouette's contrast after each frame that missed it.
const CONTRAST_KEPT = 0.8;

struct Memory {
    kept: f32,
    is_still: f32,
}

// What a pixel remembers beside its colour.
struct Trail {
    // Of all its samples.
    weight: f32,
    // Of the nearest surface around it.
    depth: f32,
    shift: vec2f,
    // Across silhouettes that were lately seen around it. Things thinner than a pixel are missed by some frames, and
    // would flicker if each of those clamped them away.
    contrast: f32,
}

var<uniform> memory: Memory;
var<storage> exposure: f32;
var color: texture_2d<f32>;
var depth: texture_2d<f32>;
var motion: texture_2d<f32>;
var previous_resolved: texture_2d<f32>;
var previous_trail: texture_2d<u32>;
var resolved_out: texture_storage_2d<rgba32float, write>;
var trail_out: texture_storage_2d<rgba32uint, write>;

fn load_trail(pixel: vec2i) -> Trail {
    let words = textureLoad(previous_trail, pixel, 0);
    return Trail(bitcast<f32>(words.x), bitcast<f32>(words.y), unpack2x16float(words.z), bitcast<f32>(words.w));
}

fn store(pixel: vec2u, resolved: vec4f, trail: Trail) {
    let numbers = bitcast<vec3u>(vec3(trail.weight, trail.depth, trail.contrast));
    textureStore(resolved_out, pixel, resolved);
    textureStore(trail_out, pixel, vec4(numbers.xy, pack2x16float(trail.shift), numbers.z));
}

// Exposed, so that squares stay finite, and as YCoCg, whose box fits a neighbourhood's colours more tightly.
fn to_ycocg(radiance: vec4f) -> vec4f {
    let light = min(radiance.rgb * exposure, vec3(HUGE));
    return vec4(light * mat3x3(0.25, 0.5, 0.25, 0.5, 0.0, -0.5, -0.25, 0.5, -0.25), radiance.a);
}

fn from_ycocg(ycocg: vec4f) -> vec4f {
    return vec4(max(ycocg.rgb * mat3x3(1.0, 1.0, -1.0, 1.0, 0.0, 1.0, 1.0, -1.0, -1.0), vec3(0.0)) / exposure, ycocg.a);
}

// The 3x3 samples around an output pixel. Colours are YCoCg.
struct Neighborhood {
    // The weighted mean of the samples near the pixel's centre, and their weight.
    color: vec4f,
    weight: f32,
    interpolated: vec4f,
    mean: vec4f,
    deviation: vec4f,
    lowest: vec4f,
    highest: vec4f,
    nearest: vec2i,
    nearest_depth: f32,
    farthest_depth: f32,
}

// One bright sample would otherwise flash through the whole history.
fn dimming(ycocg: vec4f) -> f32 {
    return 1.0 / (1.0 + 0.25 * ycocg.x);
}

fn blend(a: vec4f, a_weight: f32, b: vec4f, b_weight: f32) -> vec4f {
    let shares = vec2(a_weight * dimming(a), b_weight * dimming(b));
    return mix(a, b, shares.y / max(shares.x + shares.y, TINY));
}

// `center` is in shaded pixels, with samples at halves.
fn gather(center: vec2f, enlargement: vec2f) -> Neighborhood {
    var around = Neighborhood();
    around.lowest = vec4(HUGE);
    around.highest = vec4(-HUGE);
    around.nearest_depth = -1.0;
    around.farthest_depth = HUGE;
    let deviation = mix(SAMPLE_DEVIATION.x, SAMPLE_DEVIATION.y, enlargement.y - 1.0);
    var dimmed_weight = 0.0;
    for (var index = 0; index < 9; index++) {
        let tap = vec2i(floor(center)) + vec2(index % 3, index / 3) - 1;
        let pixel = clamp(tap, vec2(0), vec2i(view.size) - 1);
        let sample = to_ycocg(textureLoad(color, pixel, 0));
        let offset = vec2f(tap) + 0.5 - center;
        let deviations = offset * enlargement / deviation;
        let tent = saturate(1.0 - abs(offset));
        let weight = exp(-0.5 * dot(deviations, deviations)) / (TAU * square(deviation));
        around.color += sample * (weight * dimming(sample));
        dimmed_weight += weight * dimming(sample);
        around.weight += weight;
        around.interpolated += sample * (tent.x * tent.y);
        around.mean += sample / 9.0;
        around.deviation += sample * sample / 9.0;
        around.lowest = min(around.lowest, sample);
        around.highest = max(around.highest, sample);

        let depth = textureLoad(depth, pixel, 0).x;
        around.nearest = select(around.nearest, pixel, depth > around.nearest_depth);
        around.nearest_depth = max(around.nearest_depth, depth);
        around.farthest_depth = min(around.farthest_depth, depth);
    }
    around.color /= max(dimmed_weight, TINY);
    around.deviation = sqrt(max(around.deviation - around.mean * around.mean, vec4(0.0)));
    return around;
}

struct History {
    color: vec4f,
    weight: f32,
    contrast: f32,
}

// What can be believed of the pixel's past, which lies `shift` away and was nearer by the factor `approach`.
fn find_history(pixel: vec2u, shift: vec2f, approach: f32, around: Neighborhood) -> History {
    let before = vec2f(pixel) + 0.5 + shift;
    if memory.kept == 0.0 || any(before < vec2(0.0)) || any(before >= vec2f(view.output_size)) {
        return History();
    }
    var history = textureLoad(previous_resolved, pixel, 0);
    if any(shift != vec2(0.0)) {
        history = sample_cubic(previous_resolved, before, view.output_size, HISTORY_SHARPNESS, HISTORY_OVERSHOOT);
    }
    history = to_ycocg(history);

    let old = load_trail(vec2i(before));
    let parting = saturate(distance(old.shift, shift) - 0.1);
    let haste = max(saturate(length(shift) / FAST), parting);
    // The background has no motion to show that the camera's travel took a silhouette far from here.
    let parallax = distance(view.eye, view.previous_eye) / pixel_size(distance_from_depth(old.depth));
    let contrast = old.contrast * (1.0 - haste) * f32(parallax < 4.0 * FAST);
    let missed = max(contrast - (around.highest.x - around.lowest.x), 0.0);
    let slack = 0.5 * vec4(vec3(missed), missed / max(contrast, TINY));
    let reach = around.deviation * mix(DEVIATIONS.x, DEVIATIONS.y, haste);
    let lowest = max(around.lowest, around.mean - reach) - slack;
    let highest = min(around.highest, around.mean + reach) + slack;
    let clamped = min(max(history, lowest), highest);

    var weight = min(old.weight * memory.kept, memory.kept / (1.0 - memory.kept));
    let density = f32(view.size.y) / f32(view.output_size.y);
    weight *= 1.0 - 2.0 * RESAMPLING_LOSS * density * dot(fract(shift), 1.0 - fract(shift));
    // It shows something else if that was nearer and went another way.
    weight *= select(1.0, 1.0 - parting, old.depth > DEPTH_STEP * around.nearest_depth * approach);
    // And the farther it had to be clamped, the less it is worth.
    weight /= 1.0 + min(distance(history.rgb, clamped.rgb) / max(distance(lowest.rgb, highest.rgb), TINY), 3.0);
    return History(clamped, weight, CONTRAST_KEPT * contrast);
}

fn accumulate_moving(pixel: vec2u, center: vec2f, enlargement: vec2f) {
    let around = gather(center, enlargement);
    let motion = textureLoad(motion, around.nearest, 0);
    let shift = clamp(motion.xy * enlargement, -vec2f(view.output_size), vec2f(view.output_size));
    let history = find_history(pixel, shift, 1.0 / (1.0 + motion.z), around);

    let stand_in = max(STAND_IN_WEIGHT * (enlargement.y - 1.0) - history.weight, 0.02);
    let past = blend(around.interpolated, stand_in, history.color, history.weight);
    let resolved = blend(past, stand_in + history.weight, around.color, around.weight);

    let is_silhouette = around.nearest_depth > DEPTH_STEP * around.farthest_depth;
    let contrast = max(select(0.0, around.highest.x - around.lowest.x, is_silhouette), history.contrast);
    store(pixel, from_ycocg(resolved), Trail(history.weight + around.weight, around.nearest_depth, shift, contrast));
}

fn accumulate_still(pixel: vec2u, center: vec2f, enlargement: vec2f) {
    // Samples are at least an output pixel apart, so only the nearest can be inside.
    let nearest = vec2i(floor(center));
    let is_inside = all(abs(vec2f(nearest) + 0.5 - center) * enlargement <= vec2(0.5));
    let old = load_trail(vec2i(pixel));
    let old_weight = select(old.weight * memory.kept, 0.0, view.frame == 0u);
    var weight = f32(is_inside);
    var sample = load_clamped(color, nearest, view.size);
    if !is_inside && old_weight < 0.1 {
        weight = STILL_STAND_IN_WEIGHT;
        sample = sample_cubic(color, center, view.size, 0.5, 1.0);
    }
    // In this form the mean of equal samples is exact.
    let history = textureLoad(previous_resolved, pixel, 0);
    let mean = select(history + (sample - history) * (weight / (old_weight + weight)), sample, old_weight == 0.0);
    let depth = load_clamped(depth, nearest, view.size).x;
    store(pixel, mean, Trail(old_weight + weight, depth, vec2(0.0), select(old.contrast, 0.0, view.frame == 0u)));
}

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= view.output_size) {
        return;
    }
    let enlargement = vec2f(view.output_size) / vec2f(view.size);
    let center = (vec2f(thread.xy) + 0.5) / enlargement - view.jitter;
    if memory.is_still != 0.0 {
        accumulate_still(thread.xy, center, enlargement);
    } else {
        accumulate_moving(thread.xy, center, enlargement);
    }
}
