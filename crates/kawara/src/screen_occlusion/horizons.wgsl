// The cosine-weighted share of the sky that each pixel sees, from the horizons in a few slices through the depths.
// Jimenez et al. 2016, "Practical Real-Time Strategies for Accurate Indirect Occlusion".

#import material/gbuffer

const SLICES = 2u;
// On each side of each slice.
const STEPS = 8u;
// Surfaces stop counting over this last share of the reach.
const FADE = 0.2;

struct OcclusionRules {
    // In metres.
    reach: f32,
    // Whether to put back the light that the occluders reflect.
    bounces: u32,
}

var<uniform> occlusion_rules: OcclusionRules;
var noisy_openness: texture_2d<f32>;
var noisy_openness_out: texture_storage_2d<r32float, write>;
var openness_out: texture_storage_2d<r32float, write>;

// Where a pixel's slices and steps start. Any 4x4 pixels spread both evenly, so the filter leaves no pattern, and
// the jitter, where frames are accumulated, fills the gaps between them.
fn phases(pixel: vec2u) -> vec2f {
    let ordered = ordered_rank(pixel);
    return fract((vec2f(vec2(ordered, ordered * 7u % 16u)) + 0.5) / 16.0 + view.jitter);
}

// The light through one side of a slice, from the viewer's direction to `horizon`. `tilt` is the normal's angle.
fn arc(horizon: f32, tilt: f32) -> f32 {
    return cos(tilt) - cos(2.0 * horizon - tilt) + 2.0 * horizon * sin(tilt);
}

// How high surfaces rise over `tangent` along a `stride` of the screen, in radians. Heights are taken from the tangent
// plane, so that a pixel beside the slice can't make a flat surface shade itself.
fn elevation(pixel: vec2u, position: vec3f, rise: vec3f, tangent: vec3f, stride: vec2f, phase: f32) -> f32 {
    var cosine = 1.0;
    for (var step = 0u; step < STEPS; step++) {
        let along = stride * square((f32(step) + phase) / f32(STEPS)) + normalize(stride);
        let other = vec2u(vec2i(pixel) + vec2i(round(along)));
        if outside_view(other) {
            break;
        }
        let depth = load_depth(other);
        let offset = (position_at(other, max(depth, 1e-15)) - position) / occlusion_rules.reach;
        let sight = vec2(dot(offset, tangent), dot(offset, rise));
        if depth > 0.0 && sight.y > 1e-6 && dot(offset, offset) < 1.0 {
            cosine = min(cosine, mix(1.0, normalize(sight).x, saturate((1.0 - length(offset)) / FADE)));
        }
    }
    return acos(max(cosine, -1.0));
}

@compute @workgroup_size(8, 8)
fn search(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) || load_depth(pixel) == 0.0 {
        return;
    }
    let position = position_at(pixel, load_depth(pixel));
    let normal = load_plain_surface(pixel).normal;
    let toward_viewer = toward_camera(pixel);
    let pixels = clamp(occlusion_rules.reach / pixel_size(dot(position, view.forward)), 1e-3, f32(view.size.y));
    let phase = phases(pixel);
    // With the horizons, and without.
    var light = vec2(1e-6);
    for (var half_slice = 0u; half_slice < 2u * SLICES; half_slice++) {
        let angle = PI * (f32(half_slice) + phase.x) / f32(SLICES);
        let on_screen = vec2(cos(angle), sin(angle));
        let across = view.right * on_screen.x - view.up * on_screen.y;
        let aside = normalize(across - toward_viewer * dot(across, toward_viewer));
        let projected = vec2(dot(normal, aside), max(dot(normal, toward_viewer), 1e-3));
        let weight = length(projected);
        let tilt = atan2(projected.x, projected.y);
        let tangent = (aside * projected.y - toward_viewer * projected.x) / weight;
        let lowest = tilt + 0.5 * PI;
        let horizon = lowest - elevation(pixel, position, normal / weight, tangent, on_screen * pixels, phase.y);
        light += weight * vec2(arc(max(horizon, 0.0), tilt), arc(lowest, tilt));
    }
    textureStore(noisy_openness_out, pixel, vec4(saturate(light.x / light.y)));
}

// The paper's fit of the light that is left after bounces between surfaces of one albedo.
fn with_bounces(openness: f32, albedo: f32) -> f32 {
    let terms = vec3(2.0404, -4.7951, 2.7552) * albedo + vec3(-0.3324, 0.6417, 0.6903);
    return clamp(((terms.x * openness + terms.y) * openness + terms.z) * openness, openness, 1.0);
}

// A box four pixels wide, over those that lie near this one's plane.
@compute @workgroup_size(8, 8)
fn smooth_out(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) || load_depth(pixel) == 0.0 {
        return;
    }
    let position = position_at(pixel, load_depth(pixel));
    let surface = load_plain_surface(pixel);
    let size = pixel_size(dot(position, view.forward));
    var sum = vec2(0.0);
    for (var tap = 0; tap < 25; tap++) {
        let step = vec2(tap % 5, tap / 5) - 2;
        let other = vec2u(vec2i(pixel) + step);
        if outside_view(other) || load_depth(other) == 0.0 {
            continue;
        }
        let offset = position_at(other, load_depth(other)) - position;
        let box = select(vec2(1.0), vec2(0.5), abs(step) == vec2(2));
        let off_plane = dot(offset, surface.normal) / (2.0 * size + 0.2 * length(offset));
        sum += vec2(textureLoad(noisy_openness, other, 0).x, 1.0) * box.x * box.y * saturate(1.0 - square(off_plane));
    }
    let openness = sum.x / sum.y;
    let bounced = with_bounces(openness, luminance(surface.base_color));
    textureStore(openness_out, pixel, vec4(select(openness, bounced, occlusion_rules.bounces != 0u)));
}
