// The terms of the BRDF. `alpha` is the square of perceptual roughness.

#import common/random

// Below this the highlight of a point light outgrows single precision. It is about as wide as the sun's image.
const SMALLEST_ALPHA = 0.0025;

fn alpha_of(roughness: f32) -> f32 {
    return max(roughness * roughness, SMALLEST_ALPHA);
}

// Schlick 1994: the weight of the grazing reflectance.
fn fresnel_weight(cosine: f32) -> f32 {
    let x = saturate(1.0 - cosine);
    return square(x * x) * x;
}

// GGX times Smith's height-correlated visibility, which includes the 1 / (4 n·l n·v). Walter et al. 2007; Heitz 2014,
// "Understanding the Masking-Shadowing Function in Microfacet-Based BRDFs".
fn ggx(alpha: f32, n_dot_h: f32, n_dot_v: f32, n_dot_l: f32) -> f32 {
    let alpha_squared = alpha * alpha;
    let peak = saturate(1.0 - n_dot_h * n_dot_h) + n_dot_h * n_dot_h * alpha_squared;
    let masking = n_dot_l * smith_length(alpha_squared, n_dot_v) + n_dot_v * smith_length(alpha_squared, n_dot_l);
    return alpha_squared / (TAU * peak * peak * masking);
}

fn smith_length(alpha_squared: f32, cosine: f32) -> f32 {
    return sqrt(alpha_squared + (1.0 - alpha_squared) * cosine * cosine);
}

// From here on, directions are in the lobe's frame, with the normal along +Z, and `alpha` is along X and Y.
fn ggx_distribution(alpha: vec2f, half: vec3f) -> f32 {
    let stretched = vec3(half.xy / alpha, half.z);
    return 1.0 / (PI * alpha.x * alpha.y * square(dot(stretched, stretched)));
}

fn stretched_length(alpha: vec2f, direction: vec3f) -> f32 {
    return length(vec3(direction.xy * alpha, direction.z));
}

// As `ggx`, stretched.
fn ggx_anisotropic(alpha: vec2f, half: vec3f, viewer: vec3f, light: vec3f) -> f32 {
    let masking = light.z * stretched_length(alpha, viewer) + viewer.z * stretched_length(alpha, light);
    return 0.5 * ggx_distribution(alpha, half) / masking;
}

// A microfacet normal that the viewer sees. Dupuy and Benyoub 2023, "Sampling Visible GGX Normals with Spherical Caps".
fn ggx_sample_normal(alpha: vec2f, viewer: vec3f, u: vec2f) -> vec3f {
    let stretched = normalize(vec3(viewer.xy * alpha, viewer.z));
    let half = stretched + direction_at(mix(1.0, -stretched.z, u.x), u.y);
    return normalize_or(vec3(half.xy * alpha, half.z), vec3(0.0, 0.0, 1.0));
}

// The density of the direction reflected off such a normal, per steradian.
fn ggx_density(alpha: vec2f, viewer: vec3f, half: vec3f) -> f32 {
    return 0.5 * ggx_distribution(alpha, half) / (viewer.z + stretched_length(alpha, viewer));
}

// Cloth: the distribution of Estevez and Kulla 2017, "Production Friendly Microfacet Sheen BRDF", with the visibility
// of Neubelt and Pettineo 2013.
fn sheen(roughness: f32, n_dot_h: f32, n_dot_v: f32, n_dot_l: f32) -> f32 {
    // A narrower ring would slip between the albedo table's samples.
    let exponent = 1.0 / square(max(roughness, 0.1));
    let distribution = (2.0 + exponent) * pow(max(1.0 - n_dot_h * n_dot_h, TINY), 0.5 * exponent) / TAU;
    return distribution / (4.0 * (n_dot_l + n_dot_v - n_dot_l * n_dot_v));
}
