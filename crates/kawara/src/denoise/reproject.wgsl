// Carries a signal's history to where each surface is now, and lists the pixels that get a new sample.

#import denoise/guide
#import denoise/signal
#import material/microfacet

// A pixel with fewer samples than this gets one in every frame.
const WARM_SAMPLES = 4.0;
// Whole numbers are exact in half precision up to here.
const SAMPLE_INDICES = 2048.0;

struct RayQueue {
    length: atomic<u32>,
    pixels: array<u32>,
}

var motion: texture_2d<f32>;
var previous_mean: texture_2d<f32>;
var previous_age: texture_2d<f32>;
var mean_out: texture_storage_2d<rgba32float, write>;
var age_out: texture_storage_2d<rgba16float, write>;
var<storage, read_write> ray_queue_out: RayQueue;

struct History {
    mean: vec4f,
    age: vec2f,
}

fn find_history(pixel: vec2i, own: Guide) -> History {
    let motion = textureLoad(motion, pixel, 0);
    let place = (vec2f(pixel) + 0.5 + motion.xy) * (vec2f(view.previous_size) / vec2f(view.size)) - 0.5;
    let expected_distance = own.distance * (1.0 + motion.z);
    let facing = dot(load_face(pixel).xyz, toward_camera(vec2u(pixel)));
    let tolerance = 3.0 * pixel_size(own.distance) / max(facing, 0.03) + 2e-3 * own.distance * abs(motion.z);

    // Bilinear first. Jitter moves edges by up to a pixel, so failing that any neighbour on the surface will do.
    for (var attempt = 0; attempt < 2; attempt++) {
        var sum = History();
        var total = 0.0;
        let side = 2 + attempt;
        let first = vec2i(floor(place - 0.5 * f32(attempt)));
        for (var index = 0; index < side * side; index++) {
            let tap = first + select(vec2(index % 3, index / 3), vec2(index & 1, index >> 1u), attempt == 0);
            let tent = 1.0 - abs(vec2f(tap) - place);
            let weight = select(1.0, tent.x * tent.y, attempt == 0);
            if weight <= 0.0 || !is_inside(tap, view.previous_size) {
                continue;
            }
            let other = load_guide(previous_guide, tap);
            if other.distance > 0.0 && abs(other.distance - expected_distance) < tolerance && dot(other.normal, own.normal) > 0.5 {
                sum.mean += weight * textureLoad(previous_mean, tap, 0);
                sum.age += weight * textureLoad(previous_age, tap, 0).xy;
                total += weight;
            }
        }
        if total > 0.01 {
            return History(sum.mean / total, sum.age / total);
        }
    }
    return History();
}

// A reflection changes with the angle that it is seen from, so history lasts while that stays within the lobe.
fn glossy_lifetime(pixel: vec2u, own: Guide) -> f32 {
    let turn = length(cross(view.eye - view.previous_eye, toward_camera(pixel))) / own.distance;
    return (0.5 * alpha_of(own.roughness) + view.pixel_spread) / max(turn, 1e-9);
}

// One in how many frames the pixel is sampled: a power of two up to 8.
fn sampling_period(pixel: vec2i, own: Guide, history: History) -> u32 {
    let samples = history.age.x;
    if signal.adaptive == 0u || samples < 1.0 {
        return 1u;
    }
    switch signal.kind {
        case SIGNAL_SHADOWS {
            let is_all_or_nothing = all(abs(history.mean - 0.5) > vec4(0.495));
            return select(1u, 4u, is_all_or_nothing && samples >= 2.0 * WARM_SAMPLES && signal.is_moving == 0u);
        }
        case SIGNAL_MATTE {
            return select(4u, 1u, samples < WARM_SAMPLES);
        }
        default {
            // Sharp reflections need every pixel, and faint blurred ones very few.
            if own.roughness < 0.2 {
                return 1u;
            }
            return select(select(4u, 1u, samples < WARM_SAMPLES), 8u, load_face(pixel).w < 0.5 && own.roughness > 0.4);
        }
    }
}

@compute @workgroup_size(8, 8)
fn reproject(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    let own = load_guide(guide, pixel);
    var history = History();
    var drawn = 0.0;
    if own.distance > 0.0 && view.frame > 0u {
        history = find_history(pixel, own);
        history.age.x = min(history.age.x, signal.longest_history);
        drawn = textureLoad(previous_age, pixel, 0).z;
    }
    // A 4x2 Bayer matrix, so that any period spreads its pixels evenly.
    let phase = ((thread.x ^ thread.y) & 1u) | (thread.y & 1u) << 1u | ((thread.x ^ thread.y) & 2u) << 1u;
    let is_needed = own.distance > 0.0 && (signal.kind != SIGNAL_GLOSSY || load_face(pixel).w > 0.0);
    let is_due = is_needed && (view.frame + phase) % sampling_period(pixel, own, history) == 0u;
    if signal.kind == SIGNAL_GLOSSY && is_needed {
        history.age.x = min(history.age.x, max(glossy_lifetime(thread.xy, own), 1.0));
    }
    textureStore(mean_out, pixel, history.mean);
    textureStore(age_out, pixel, vec4(history.age, (drawn + f32(is_due)) % SAMPLE_INDICES, f32(is_due)));
    if is_due {
        ray_queue_out.pixels[atomicAdd(&ray_queue_out.length, 1u)] = thread.x | thread.y << 16u;
    }
}
