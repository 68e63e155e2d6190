// Puts the lit layers into the picture. Constant: TRACES, whether there is soft light, which is first filtered over
// the screen and over time.

#import common/random
#import transparency/layers
#import transparency/soft

// How many standard deviations of the samples round a pixel its history may be away from their mean.
const HISTORY_TOLERANCE = 0.75;
// The most frames in a history while anything moves. It is checked against new samples for as long after.
const MOVING_HISTORY = 12u;
const TAPS = 24u;
const GOLDEN_TURN = mat2x2(-0.7373688, 0.6754903, -0.6754903, -0.7373688);
// The filter's radius in pixels with no history, and the least that it shrinks to.
const RADII = vec2(10.0, 3.0);

var<uniform> still_frames: u32;
var layered: texture_2d<f32>;
var soft_samples: texture_2d<f32>;
var soft_receivers: texture_2d<u32>;
// Soft light for an albedo of one, and the number of frames in that mean.
var previous_soft_light: texture_2d<f32>;
var soft_light_out: texture_storage_2d<rgba32float, write>;
var radiance_out: texture_storage_2d<rgba32float, write>;

struct Spread {
    mean: vec3f,
    deviation: vec3f,
}

// Light and albedo are summed apart, so that faint layers count little. The taps lie on a golden spiral.
fn spread_around(pixel: vec2u, center: Receiver, radius: f32) -> Spread {
    var light = vec3(0.0);
    var squares = vec3(0.0);
    var albedo = vec3(TINY);
    let slack = 2.0 * radius * pixel_size(center.distance);
    let slope = 1.0 / max(abs(dot(center.normal, normalize(pixel_ray(pixel).direction))), 0.1);
    let start = TAU * unit_float(hash(hash(visibility_index(pixel)) + view.frame));
    var arm = vec2(cos(start), sin(start));
    for (var index = 0u; index < TAPS; index++) {
        let tap = vec2u(vec2i(pixel) + vec2i(round(arm * radius * sqrt(f32(index) / f32(TAPS)))));
        arm = GOLDEN_TURN * arm;
        let other = unpack_receiver(textureLoad(soft_receivers, min(tap, view.size - 1u), 0));
        if !outside_view(tap) && other.distance > 0.0 && abs(other.distance - center.distance) <= slack * slope {
            let weight = smoothstep(0.8, 1.0, dot(other.normal, center.normal));
            let sample = textureLoad(soft_samples, tap, 0).rgb;
            light += weight * sample;
            squares += weight * sample * sample / max(other.albedo, vec3(1e-7));
            albedo += weight * other.albedo;
        }
    }
    let mean = light / albedo;
    return Spread(mean, sqrt(max(squares / albedo - mean * mean, vec3(0.0))));
}

// Follows the camera alone; light on a surface that moves is held back by the samples round it.
fn history_at(pixel: vec2u, distance: f32) -> vec4f {
    let ray = pixel_ray(pixel);
    let position = ray.origin + ray.direction * distance + (view.eye - view.previous_eye);
    let before = view.previous_screen_from_world * vec4(position, 1.0);
    let place = (before.xy / before.w - view.jitter) * vec2f(view.previous_size) / vec2f(view.size);
    if view.frame == 0u || before.w <= 0.0 || any(place < vec2(0.0)) || any(place >= vec2f(view.previous_size)) {
        return vec4(0.0);
    }
    return textureLoad(previous_soft_light, vec2u(place), 0);
}

fn filter_soft_light(pixel: vec2u, receiver: Receiver) -> vec4f {
    var history = history_at(pixel, receiver.distance);
    let frames = min(history.a + 1.0, f32(clamp(still_frames, MOVING_HISTORY, 255u)));
    let spread = spread_around(pixel, receiver, max(RADII.x * inverseSqrt(frames), RADII.y));
    var mean = history.rgb;
    if still_frames < min(view.frame, MOVING_HISTORY) {
        let room = HISTORY_TOLERANCE * spread.deviation;
        mean = clamp(mean, spread.mean - room, spread.mean + room);
    }
    return vec4(mix(mean, spread.mean, 1.0 / frames), frames);
}

@compute @workgroup_size(8, 8)
fn blend(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) {
        return;
    }
    var soft = vec4(0.0);
    if stack_at(pixel).length > 0u {
        let receiver = unpack_receiver(textureLoad(soft_receivers, pixel, 0));
        if TRACES && receiver.distance > 0.0 {
            soft = filter_soft_light(pixel, receiver);
        }
        let color = textureLoad(layered, pixel, 0) + vec4(soft.rgb * receiver.albedo, 0.0);
        textureStore(radiance_out, pixel, max(color, vec4(0.0)));
    }
    if TRACES {
        textureStore(soft_light_out, pixel, soft);
    }
}
