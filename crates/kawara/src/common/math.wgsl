// Small functions with no resources.

const PI = 3.14159265358979;
const TAU = 2.0 * PI;
const NONE = 0xffffffffu;
// Stands for infinity where its square must still be finite.
const HUGE = 1e18;
// Keeps divisors and square roots off zero, far below the square of any length in a scene.
const TINY = 1e-30;
// Distances within this factor are the same, however they round: a decal's, and that of the wall that it lies in.
const DECAL_MARGIN = 1.000004;

struct Ray {
    origin: vec3f,
    direction: vec3f,
}

fn square(x: f32) -> f32 {
    return x * x;
}

fn largest(v: vec3f) -> f32 {
    return max(v.x, max(v.y, v.z));
}

fn luminance(color: vec3f) -> f32 {
    return dot(color, vec3(0.2126, 0.7152, 0.0722));
}

// Scales first, so that the cross product of two micrometre edges doesn't underflow when squared.
fn normalize_or(v: vec3f, fallback: vec3f) -> vec3f {
    let scale = largest(abs(v));
    return select(fallback, normalize(v / scale), scale > TINY);
}

// Two unit vectors at right angles to `normal`, and `normal`. Duff et al. 2017, "Building an Orthonormal Basis,
// Revisited".
fn basis_around(normal: vec3f) -> mat3x3f {
    let side = select(-1.0, 1.0, normal.z >= 0.0);
    let a = -1.0 / (side + normal.z);
    let b = normal.x * normal.y * a;
    return mat3x3(
        vec3(1.0 + side * normal.x * normal.x * a, side * b, -side * normal.x),
        vec3(b, side + normal.y * normal.y * a, -normal.y),
        normal,
    );
}

// A direction as a point of [-1, 1]². Cigolle et al. 2014, "A Survey of Efficient Representations for Independent
// Unit Vectors".
fn octahedral_encode(direction: vec3f) -> vec2f {
    let p = direction.xy / dot(abs(direction), vec3(1.0));
    return select(p, (1.0 - abs(p.yx)) * select(vec2(-1.0), vec2(1.0), p >= vec2(0.0)), direction.z < 0.0);
}

fn octahedral_decode(p: vec2f) -> vec3f {
    let z = 1.0 - abs(p.x) - abs(p.y);
    let fold = max(-z, 0.0);
    return normalize(vec3(p + select(vec2(fold), vec2(-fold), p >= vec2(0.0)), z));
}

fn srgb_from_linear(color: vec3f) -> vec3f {
    return select(1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, 12.92 * color, color <= vec3(0.0031308));
}
