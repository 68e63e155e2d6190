// Each pixel's transparent triangles in front of the opaque one, nearest first.

#import material/surface
#import visibility/buffer

// Opacity is summed over a pixel as -log2(1 - alpha) in this many steps, since integers add up the same in any order.
const DENSITY_STEPS = 4096.0;
// A stored stack has its length in the low bits of its second word.
const LENGTH_BITS = 8u;

// A run of `layers`.
struct Stack {
    first: u32,
    length: u32,
    // Zero if all of the pixel's fragments found room, and else the density of them all.
    density: u32,
}

struct Layer {
    depth: f32,
    // One more than the triangle's id, so that zero is none.
    triangle: u32,
}

var<storage> stacks: array<vec2u>;
var<storage> layers: array<Layer>;

fn stack_at(pixel: vec2u) -> Stack {
    let words = stacks[visibility_index(pixel)];
    return Stack(words.x, words.y % (1u << LENGTH_BITS), words.y >> LENGTH_BITS);
}

fn layer_point(pixel: vec2u, layer: Layer) -> SurfacePoint {
    return surface_point(primitive_of(max(layer.triangle, 1u) - 1u), pixel_ray(pixel));
}

// `passing` is the colour that gets through the covered part.
fn density_of(alpha: f32, passing: vec3f) -> u32 {
    return u32(round(-log2(max(1.0 - alpha * (1.0 - luminance(passing)), 1e-3)) * DENSITY_STEPS));
}
