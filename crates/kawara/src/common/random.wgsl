// Low-discrepancy random numbers, and the warps that turn them into directions.

#import common/math

// Wellons's lowbias32.
fn hash(value: u32) -> u32 {
    var x = value;
    x = (x ^ (x >> 16u)) * 0x7feb352du;
    x = (x ^ (x >> 15u)) * 0x846ca68bu;
    return x ^ (x >> 16u);
}

fn unit_float(bits: u32) -> f32 {
    return f32(bits >> 8u) / 16777216.0;
}

// Each bit is flipped by a hash of the bits below it: Owen's scrambling, on reversed bits.
// Burley 2020, "Practical Hash-based Owen Scrambling".
fn scramble_reversed(value: u32, seed: u32) -> u32 {
    var x = value + seed;
    x ^= x * 0x6c50b47cu;
    x ^= x * 0xb82f1e52u;
    x ^= x * 0xc7afe638u;
    return x ^ (x * 0x8d22f6e6u);
}

// The second Sobol dimension with its bits reversed. Its matrix is Pascal's triangle, which factors into five steps.
fn sobol_second_reversed(index: u32) -> u32 {
    var x = index;
    x ^= x >> 16u;
    x ^= (x & 0xff00ff00u) >> 8u;
    x ^= (x & 0xf0f0f0f0u) >> 4u;
    x ^= (x & 0xccccccccu) >> 2u;
    return x ^ ((x & 0xaaaaaaaau) >> 1u);
}

// One sample of one pixel. Each draw from it moves on to an independent pair of dimensions.
struct Random {
    index: u32,
    seed: u32,
}

// The pixels of a 4x4 block take consecutive runs of one sequence, so that their samples are evenly spread both
// alone and together, which is what a denoiser sums. Ahmed and Wonka 2020, "Screen-Space Blue-Noise Diffusion of
// Monte Carlo Sampling Error via Hierarchical Ordering of Pixels". `purpose` keeps effects apart.
fn random_for(pixel: vec2u, sample: u32, purpose: u32) -> Random {
    let within = (pixel.x & 1u) | (pixel.y & 1u) << 1u | (pixel.x & 2u) << 1u | (pixel.y & 2u) << 2u;
    let index = (sample & 15u) | within << 4u | (sample >> 4u) << 8u;
    return Random(index, hash((pixel.x >> 2u) + ((pixel.y >> 2u) << 14u) + (purpose << 28u)));
}

fn random_pair(random: ptr<function, Random>) -> vec2f {
    let seed = hash(random.seed);
    random.seed += 0x9e3779b9u;
    let index = reverseBits(scramble_reversed(reverseBits(random.index), seed));
    let x = scramble_reversed(index, seed * 0x2c1b3c6du + 1u);
    let y = scramble_reversed(sobol_second_reversed(index), seed * 0x297a2d39u + 2u);
    return vec2(unit_float(reverseBits(x)), unit_float(reverseBits(y)));
}

// Whether a reservoir of one takes a newcomer, whose `odds` are its share of all weight so far. The random number is
// stretched back to [0, 1) for the next choice. Chao 1982, "A General Purpose Unequal Probability Sampling Plan".
fn reservoir_takes(random: ptr<function, f32>, odds: f32) -> bool {
    let takes = *random < odds;
    *random = min(select(*random - odds, *random, takes) / select(1.0 - odds, odds, takes), 0.9999999);
    return takes;
}

fn direction_at(cosine: f32, turn: f32) -> vec3f {
    let sine = sqrt(saturate(1.0 - cosine * cosine));
    return vec3(sine * cos(TAU * turn), sine * sin(TAU * turn), cosine);
}

// About +Z, with density cosine / π.
fn cosine_direction(u: vec2f) -> vec3f {
    return direction_at(sqrt(1.0 - u.x), u.y);
}

// What a pixel's random numbers are for.
const PURPOSE_LIGHT_PICK = 0u;
const PURPOSE_SHADOWS = 1u;
const PURPOSE_MATTE = 2u;
const PURPOSE_GLOSSY = 3u;
const PURPOSE_REFERENCE = 4u;
const PURPOSE_LAYERS = 13u;
const PURPOSE_LAYER_RAYS = 14u;
const PURPOSE_REFRACTION = 15u;

// A pixel's place in a 4x4 Bayer matrix. Those below any number are spread evenly.
fn ordered_rank(pixel: vec2u) -> u32 {
    let diagonal = pixel.x ^ pixel.y;
    return (diagonal & 1u) << 3u | (pixel.y & 1u) << 2u | (diagonal & 2u) | (pixel.y & 2u) >> 1u;
}
