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

// How far a neighbour at `offset` is off the plane of this pixel's triangle, in units of what is still the same
// surface: pixel-sized bumps, and a slope for the curvature and the coarse normal.
fn off_plane(pixel: vec2i, distance: f32, normal: vec3f, offset: vec2i, other_distance: f32) -> f32 {
    let own = pixel_ray(vec2u(pixel));
    let other = screen_ray(vec2f(pixel + offset) + 0.5);
    let between = other.origin + other.direction * other_distance - own.origin - own.direction * distance;
    return dot(between, normal) / (pixel_size(distance) * (1.0 + 0.25 * length(vec2f(offset))) + 0.02 * abs(other_distance - distance));
}

fn distance_squared(a: vec3f, b: vec3f) -> f32 {
    return dot(a - b, a - b);
}
