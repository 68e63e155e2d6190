// A signal is a quantity that rays estimate for each pixel, and that is averaged over time and space. Each has one
// layer in the denoiser's textures.
//
// A signal's mean is, for shadows, the fraction of the lights that arrives and in alpha that of the sun. Otherwise it
// is radiance, and in alpha the mean square of its luminance.

#import world/lights

const SHADOWS = 0u;
const MATTE = 1u;
const GLOSSY = 2u;
// How the luminance of matte light changes with the normal. It goes wherever that light goes, and shares its age.
const SLOPE = 3u;

// A pixel with fewer samples than this gets them more often.
const WARM_SAMPLES = 4.0;

const THRIFT_NONE = 0u;
const THRIFT_FULL = 2u;

struct Signals {
    // NONE for a signal that isn't traced.
    layers: vec4u,
    // The most samples that history may count for. Zero drops it.
    longest_history: f32,
    // How readily pixels with history skip frames.
    thrift: u32,
    camera_moves: u32,
    // Whether surfaces or lights have changed lately, so that history may be out of date.
    scene_moves: u32,
}

var<uniform> signals: Signals;

// What is known of a mean. It is stored as four half-precision numbers.
struct Age {
    samples: f32,
    // For shadows, the width of the sun's penumbra in pixels. For matte light, the share of rays that met nothing close
    // by. For glossy light, the ray's length over that of the whole way from the camera.
    reach: f32,
    // How many samples were ever drawn at this pixel.
    drawn: f32,
    // Whether this frame draws one.
    is_due: bool,
}

fn unpack_age(texel: vec4f) -> Age {
    return Age(texel.x, texel.y, texel.z, texel.w > 0.0);
}

fn pack_age(age: Age) -> vec4f {
    return vec4(age.samples, age.reach, age.drawn, f32(age.is_due));
}

fn has_signal(signal: u32) -> bool {
    return signals.layers[signal] != NONE;
}

// With no other light, the colours of the shadow signal are the sun's too.
fn has_only_sun() -> bool {
    return light_set.count == 0u;
}

// An entry of a ray queue.
fn pack_turn(pixel: vec2u, signal: u32) -> u32 {
    return pixel.x | pixel.y << 15u | signal << 30u;
}

// The samples behind the fraction of the lights that arrives, and that of the sun. A moving view blurs history a little
// in every frame. The sun is bright enough for that to show, so its edges keep only as many as their penumbra hides.
fn shadow_samples(age: Age) -> vec4f {
    let samples = max(age.samples, 1.0);
    let hidden = 1.0 + square(age.reach / 3.0);
    let of_sun = select(samples, min(samples, hidden), signals.camera_moves != 0u);
    return vec4(vec3(select(samples, of_sun, has_only_sun())), of_sun);
}
