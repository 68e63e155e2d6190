// From radiance to an 8-bit sRGB picture. Constant: CURVE, one of the CURVE_ values.

#import bloom/scatter
#import view

const CURVE_NEUTRAL = 0;
const CURVE_ACES = 1;
const CURVE_AGX = 2;

var color: texture_2d<f32>;
var<uniform> bloom: f32;
var glow_map: texture_2d<f32>;
var<storage> exposure: f32;
var picture_out: texture_storage_2d<rgba8unorm, write>;

// Khronos PBR Neutral: colours stay as they are until they near white.
fn neutral(light: vec3f) -> vec3f {
    const FRESNEL = 0.04;
    const KNEE = 0.8 - FRESNEL;
    const DESATURATION = 0.15;
    let darkest = min(min(light.r, min(light.g, light.b)), 2.0 * FRESNEL);
    let offset = light - (darkest - darkest * darkest / (4.0 * FRESNEL));
    let peak = largest(offset);
    if peak <= KNEE {
        return offset;
    }
    let new_peak = 1.0 - square(1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    return mix(vec3(new_peak), offset * (new_peak / peak), 1.0 / (DESATURATION * (peak - new_peak) + 1.0));
}

// Stephen Hill's fit of the ACES reference and output transforms. It is dark at an exposure of 1, so like other glTF
// viewers this divides by 0.6 first.
fn aces(light: vec3f) -> vec3f {
    let wide = (light / 0.6) * mat3x3(0.59719, 0.35458, 0.04823, 0.07600, 0.90834, 0.01566, 0.02840, 0.13383, 0.83777);
    let fitted = (wide * (wide + 0.0245786) - 0.000090537) / (wide * (0.983729 * wide + 0.4329510) + 0.238081);
    return fitted * mat3x3(1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602);
}

// Troy Sobotka's AgX, with Benjamin Wrensch's polynomial for its contrast curve.
fn agx(light: vec3f) -> vec3f {
    const STOPS = vec2(-12.47393, 4.026069);
    let inset = mat3x3(0.842479, 0.042328, 0.042376, 0.078434, 0.878469, 0.078434, 0.079224, 0.079166, 0.879143);
    let outset = mat3x3(1.196879, -0.052897, -0.052972, -0.098021, 1.151903, -0.098043, -0.099030, -0.098961, 1.151074);
    let x = saturate((log2(max(inset * light, vec3(TINY))) - STOPS.x) / (STOPS.y - STOPS.x));
    let curve = (((((15.5 * x - 40.14) * x + 31.96) * x - 6.868) * x + 0.4298) * x + 0.1191) * x - 0.00232;
    return pow(max(outset * curve, vec3(TINY)), vec3(2.2));
}

@compute @workgroup_size(8, 8)
fn tone_map(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= view.output_size) {
        return;
    }
    // PNG's colour is not multiplied by its alpha. The cap keeps the curves' squares finite.
    let texel = textureLoad(color, thread.xy, 0);
    var light = clamp(texel.rgb * (exposure / max(texel.a, 1e-4)), vec3(0.0), vec3(1e9));
    if bloom > 0.0 {
        let glow = sample_blurred(glow_map, (vec2f(thread.xy) + 0.5) / vec2f(view.output_size), 0.5);
        light += bloom * (glow - scattered(light));
    }
    switch CURVE {
        case CURVE_ACES { light = aces(light); }
        case CURVE_AGX { light = agx(light); }
        default { light = neutral(light); }
    }
    textureStore(picture_out, thread.xy, vec4(srgb_from_linear(saturate(light)), texel.a));
}
