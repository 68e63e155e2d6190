// Carries each signal's history to where its surface is now, and lists the pixels that get a new sample.

#import denoise/guide
#import denoise/signal
#import material/microfacet

// With this many samples a pixel is stable, and while nothing moves it gets fewer still.
const STABLE_SAMPLES = 12.0;
// Whole numbers are exact in half precision up to here.
const SAMPLE_INDICES = 2048.0;
// Below this roughness a reflection is an image, with a place of its own behind the surface.
const SHARP_ROUGHNESS = 0.25;
// How far the view of a surface may turn in a frame, times the samples in its glossy history, for each unit of GGX's
// alpha, in radians. A rough surface takes 8 frames for a sample.
const TOLERATED_TURN = 0.03;
// However fast the camera moves, a reflection keeps this many samples.
const SHORTEST_GLOSSY_HISTORY = 6.0;

struct RayQueue {
    length: atomic<u32>,
    turns: array<u32>,
}

var motion: texture_2d<f32>;
var previous_signal_means: texture_2d_array<f32>;
var previous_signal_ages: texture_2d_array<f32>;
var signal_means_out: texture_storage_2d_array<rgba32float, write>;
var signal_ages_out: texture_storage_2d_array<rgba16float, write>;
var<storage, read_write> shadow_queue_out: RayQueue;
var<storage, read_write> path_queue_out: RayQueue;

// Four pixels of the last frame, and weights that sum to one, or to zero if none shows the surface.
struct Taps {
    corner: vec2i,
    weights: vec4f,
}

fn tap_offset(index: i32) -> vec2i {
    return vec2(index & 1, index >> 1u);
}

// `point` is in this frame's pixels, and `distances` is the range that the surface was in.
fn taps_at(point: vec2f, distances: vec2f, normal: vec3f) -> Taps {
    let place = point * (vec2f(view.previous_size) / vec2f(view.size)) - 0.5;
    var taps = Taps(vec2i(floor(place)), vec4(0.0));
    let tent = vec4(1.0 - fract(place), fract(place));
    let bilinear = tent.xzxz * tent.yyww;
    // In a still view a pixel only meets itself, with its normal map sampled elsewhere.
    let alike = select(0.5, 0.9, signals.camera_moves != 0u);
    for (var index = 0; index < 4; index++) {
        let tap = taps.corner + tap_offset(index);
        if bilinear[index] > 0.0 && is_inside(tap, view.previous_size) {
            let other = load_guide(previous_guide, tap);
            let is_same =
                other.distance > distances.x && other.distance < distances.y && dot(other.normal, normal) > alike;
            taps.weights[index] = bilinear[index] * f32(is_same);
        }
    }
    let total = dot(taps.weights, vec4(1.0));
    taps.weights *= select(0.0, 1.0 / total, total > 0.01);
    return taps;
}

fn is_found(taps: Taps) -> bool {
    return any(taps.weights > vec4(0.0));
}

fn surface_taps(pixel: vec2i, own: Guide) -> Taps {
    let motion = textureLoad(motion, pixel, 0);
    let facing = dot(load_face(pixel).xyz, toward_camera(vec2u(pixel)));
    let tolerance = 3.0 * pixel_size(own.distance) / max(facing, 0.03) + 2e-3 * own.distance * abs(motion.z);
    let distances = max(own.distance * (1.0 + motion.z) + vec2(-tolerance, tolerance), vec2(0.0));
    // Jitter moves edges by up to a pixel, so failing the place itself, any of the four corners round it will do.
    var taps: Taps;
    for (var attempt = -1; attempt < 4 && !is_found(taps); attempt++) {
        let nudge = select(vec2f(tap_offset(attempt)) - 0.5, vec2(0.0), attempt < 0);
        taps = taps_at(vec2f(pixel) + 0.5 + motion.xy + nudge, distances, own.normal);
    }
    return taps;
}

struct History {
    mean: vec4f,
    age: Age,
}

fn blend_taps(texture: texture_2d_array<f32>, taps: Taps, signal: u32) -> vec4f {
    var sum = vec4(0.0);
    for (var index = 0; index < 4; index++) {
        if taps.weights[index] > 0.0 {
            let tap = taps.corner + tap_offset(index);
            sum += taps.weights[index] * textureLoad(texture, tap, signals.layers[signal], 0);
        }
    }
    return sum;
}

fn history_at(taps: Taps, signal: u32) -> History {
    var age = blend_taps(previous_signal_ages, taps, signal);
    age.x = min(age.x, signals.longest_history);
    return History(blend_taps(previous_signal_means, taps, signal), unpack_age(age));
}

// A sharp reflection moves with its image, which lies as far behind a flat mirror as the mirrored thing is before it,
// and by the mirror equation closer behind a curved one.
fn image_taps(pixel: vec2i, own: Guide, reach: f32) -> Taps {
    let neighbour = min(vec2u(pixel) + 1u, view.size - 1u);
    let normal = load_normal(vec2u(pixel));
    let bend = distance(normal, load_normal(vec2(neighbour.x, u32(pixel.y))))
        + distance(normal, load_normal(vec2(u32(pixel.x), neighbour.y)));
    let object_distance = own.distance * reach / max(1.0 - reach, 1e-3);
    let image_distance = object_distance / (1.0 + bend / pixel_size(own.distance) * object_distance);

    let ray = pixel_ray(vec2u(pixel));
    let surface = ray.origin + ray.direction * own.distance + (view.eye - view.previous_eye);
    let sharpness = 1.0 - square(own.roughness / SHARP_ROUGHNESS);
    let image = view.previous_screen_from_world * vec4(surface + ray.direction * image_distance * sharpness, 1.0);
    let on_surface = view.previous_screen_from_world * vec4(surface, 1.0);
    let motion =
        textureLoad(motion, pixel, 0).xy + image.xy / max(image.w, TINY) - on_surface.xy / max(on_surface.w, TINY);
    return taps_at(
        vec2f(pixel) + 0.5 + clamp(motion, vec2(-1e5), vec2(1e5)),
        own.distance * vec2(0.8, 1.25),
        own.normal,
    );
}

fn glossy_history(pixel: vec2i, own: Guide, taps: Taps) -> History {
    var history = history_at(taps, GLOSSY);
    let travel = view.eye - view.previous_eye;
    if own.roughness < SHARP_ROUGHNESS && any(travel != vec3(0.0)) && history.age.samples > 0.0 {
        let image = image_taps(pixel, own, history.age.reach);
        if is_found(image) {
            history = history_at(image, GLOSSY);
        }
    }
    // A reflection changes with the angle that it is seen from, so history lasts while that stays within the lobe.
    let turn = length(cross(travel, toward_camera(vec2u(pixel)))) / own.distance;
    let lifetime = TOLERATED_TURN * alpha_of(own.roughness) / max(turn, 1e-9);
    history.age.samples = min(history.age.samples, max(lifetime, SHORTEST_GLOSSY_HISTORY));
    return history;
}

// One in how many frames the pixel is sampled: a power of two up to 16.
fn sampling_period(pixel: vec2i, own: Guide, history: History, signal: u32) -> u32 {
    let samples = history.age.samples;
    if signals.thrift == THRIFT_NONE || samples < 1.0 {
        return 1u;
    }
    let is_warm = samples >= WARM_SAMPLES;
    // A moving view blurs history a little in every frame, so it can't wait as long for its samples.
    let rests = signals.thrift == THRIFT_FULL && (signals.camera_moves | signals.scene_moves) == 0u;
    let stability = u32(rests) * (u32(samples >= STABLE_SAMPLES) + u32(samples >= 2.0 * STABLE_SAMPLES));
    switch signal {
        case SHADOWS {
            // The edge of the sun's shadow is sharp, and is followed in every frame.
            let is_all_or_nothing = abs(history.mean - 0.5) > vec4(0.499);
            if !is_warm || (!is_all_or_nothing.a && stability == 0u) {
                return 1u;
            }
            return 2u << max(stability, u32(all(is_all_or_nothing) && signals.scene_moves == 0u));
        }
        case MATTE {
            // What has just come into view catches up first. A moving scene never has more than STABLE_SAMPLES.
            let has_caught_up = samples >= STABLE_SAMPLES - 1.0;
            return select(select(1u, 2u, samples >= 2.0), 4u << stability, has_caught_up);
        }
        default {
            // Sharp reflections need every pixel, and faint blurred ones very few.
            let is_faint = load_face(pixel).w < 0.25;
            if own.roughness < SHARP_ROUGHNESS {
                return select(1u, 2u, is_faint) << stability;
            }
            return select(select(2u, 4u, is_warm) << stability, 8u << u32(rests && is_warm), is_faint);
        }
    }
}

// Stores the history, and tells whether the pixel gets a sample.
fn schedule(pixel: vec2i, own: Guide, found: History, signal: u32) -> bool {
    // Reversed, so that any period spreads its pixels evenly.
    let phase = reverseBits(ordered_rank(vec2u(pixel))) >> 28u;
    let is_needed = own.distance > 0.0 && (signal != GLOSSY || load_face(pixel).w > 0.0);
    var age = found.age;
    age.is_due = is_needed && ((view.frame + phase) & (sampling_period(pixel, own, found, signal) - 1u)) == 0u;
    age.drawn = f32(age.is_due);
    if view.frame > 0u {
        let before = unpack_age(textureLoad(previous_signal_ages, pixel, signals.layers[signal], 0));
        age.drawn = (age.drawn + before.drawn) % SAMPLE_INDICES;
    }
    textureStore(signal_means_out, pixel, signals.layers[signal], found.mean);
    textureStore(signal_ages_out, pixel, signals.layers[signal], pack_age(age));
    return age.is_due;
}

@compute @workgroup_size(8, 8)
fn reproject(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    let own = load_guide(guide, pixel);
    var taps: Taps;
    if own.distance > 0.0 && view.frame > 0u {
        taps = surface_taps(pixel, own);
    }
    if has_signal(SHADOWS) && schedule(pixel, own, history_at(taps, SHADOWS), SHADOWS) {
        shadow_queue_out.turns[atomicAdd(&shadow_queue_out.length, 1u)] = pack_turn(thread.xy, SHADOWS);
    }
    if has_signal(MATTE) && schedule(pixel, own, history_at(taps, MATTE), MATTE) {
        path_queue_out.turns[atomicAdd(&path_queue_out.length, 1u)] = pack_turn(thread.xy, MATTE);
    }
    if has_signal(SLOPE) {
        textureStore(signal_means_out, pixel, signals.layers[SLOPE], blend_taps(previous_signal_means, taps, SLOPE));
    }
    if has_signal(GLOSSY) && schedule(pixel, own, glossy_history(pixel, own, taps), GLOSSY) {
        path_queue_out.turns[atomicAdd(&path_queue_out.length, 1u)] = pack_turn(thread.xy, GLOSSY);
    }
}
