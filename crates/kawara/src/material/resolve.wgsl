// Evaluates each pixel's material into the G-buffer, and starts the picture with emitted light and the background.

#import environment/environment
#import material/gbuffer

// Whether any instance differs from the last frame.
var<uniform> instances_changed: u32;
var depth_out: texture_storage_2d<r32float, write>;
var gbuffer_normal_out: texture_storage_2d<r32uint, write>;
var gbuffer_material_out: texture_storage_2d<rg32uint, write>;
// From where the point is to where it was, in pixels and without jitter; and how much farther it was, as a fraction.
var motion_out: texture_storage_2d<rgba16float, write>;
// Radiance times coverage, and coverage.
var radiance_out: texture_storage_2d<rgba32float, write>;

// Both are homogeneous, so that the background can be a direction.
fn motion_between(position: vec4f, previous: vec4f) -> vec4f {
    let now = view.screen_from_world * position;
    let before = view.previous_screen_from_world * previous;
    if min(now.w, before.w) <= 0.0 {
        return select(vec4(vec2f(view.size), 0.0, 0.0), vec4(0.0), now.w == before.w);
    }
    let shift = before.xy / before.w - (now.xy / now.w + view.jitter);
    // What is left of rounding would blur a still picture a little more in every frame.
    return vec4(select(shift, vec2(0.0), abs(shift) < vec2(2e-3)), before.z / now.z - 1.0, 0.0);
}

fn motion_of(point: SurfacePoint) -> vec4f {
    if instances_changed == 0u {
        return motion_between(vec4(point.position, 1.0), vec4(point.position + (view.eye - view.previous_eye), 1.0));
    }
    let instance = instances[point.instance];
    let now = load_positions(instance.mesh.positions, point.vertices) * point.weights;
    let before = load_positions(instance.mesh.previous_positions, point.vertices) * point.weights;
    let position = place_point(instance.transform, view.eye, now);
    return motion_between(
        vec4(position, 1.0),
        vec4(place_point(instance.previous_transform, view.previous_eye, before), 1.0),
    );
}

fn store_surface(pixel: vec2u, point: SurfacePoint, surface: Surface) {
    textureStore(gbuffer_normal_out, pixel, vec4(pack_normal(surface)));
    if !THIN {
        textureStore(gbuffer_material_out, pixel, vec4(pack_material(surface), 0u, 0u));
    }
    textureStore(motion_out, pixel, motion_of(point));
}

@compute @workgroup_size(8, 8)
fn resolve(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) {
        return;
    }
    let depth = visible_depth(pixel);
    textureStore(depth_out, pixel, vec4(depth));
    if depth == 0.0 {
        let direction = pixel_ray(pixel).direction;
        textureStore(motion_out, pixel, motion_between(vec4(direction, 0.0), vec4(direction, 0.0)));
        textureStore(radiance_out, pixel, background(normalize(direction)));
        return;
    }
    let point = visible_point(pixel);
    let surface = evaluate_material(point, pixel_footprint(pixel, point));
    store_surface(pixel, point, surface);
    textureStore(radiance_out, pixel, vec4(surface.emissive, 1.0));
}
