// What the denoiser compares to tell whether two pixels show the same surface.

#import material/gbuffer

var guide: texture_2d<u32>;
var previous_guide: texture_2d<u32>;
var face_normal: texture_2d<u32>;

struct Guide {
    // Zero where there is nothing to light.
    distance: f32,
    normal: vec3f,
    // That of the sharpest glossy lobe.
    roughness: f32,
}

fn load_guide(guides: texture_2d<u32>, pixel: vec2i) -> Guide {
    let words = textureLoad(guides, pixel, 0).xy;
    let rest = unpack4x8snorm(words.y);
    return Guide(bitcast<f32>(words.x), rest.xyz, rest.w);
}

// The triangle's normal, and the glossy lobes' share of the albedo.
fn load_face(pixel: vec2i) -> vec4f {
    return unpack4x8snorm(textureLoad(face_normal, pixel, 0).x);
}

fn is_inside(pixel: vec2i, size: vec2u) -> bool {
    return all(vec2u(pixel) < size);
}

// The plane of a pixel's triangle. A neighbour `step` strides away and at a distance d is above it by
// `d * (slope.z + dot(slope.xy, step)) + (base.z + dot(base.xy, step))`.
struct Plane {
    slope: vec3f,
    base: vec3f,
    distance: f32,
    tolerance: f32,
}

fn plane_of(pixel: vec2u, distance: f32, normal: vec3f, stride: i32) -> Plane {
    let facing = dot(pixel_ray(pixel).direction, normal);
    let across = vec2(dot(view.right, normal), -dot(view.up, normal)) * f32(stride);
    // Bumps of a pixel's size are the same surface, and so is a gentle curve.
    let tolerance = pixel_size(distance) * (1.0 + 0.6 * f32(stride));
    return Plane(
        vec3(across * view.pixel_spread, facing),
        vec3(across * view.pixel_height, -facing * distance),
        distance,
        tolerance,
    );
}

// In units of the tolerance, which grows with the difference in distance since the stored normal is coarse.
fn off_plane(plane: Plane, step: vec2f, distance: f32) -> f32 {
    let height = dot(plane.slope * distance + plane.base, vec3(step, 1.0));
    return height / (plane.tolerance + 0.02 * abs(distance - plane.distance));
}
