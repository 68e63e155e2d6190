// What blooms, and how the pyramid is read.

#import common/math

// The most that a pixel gives, in whites. A glint that comes and goes would otherwise flash over its surroundings.
const MOST_SCATTERED = 64.0;

var clamp_sampler: sampler;

// The part of exposed light that blooms. It starts smoothly at white, so what the screen can show stays sharp.
fn scattered(light: vec3f) -> vec3f {
    let excess = max(largest(light) - 1.0, 0.0);
    let eased = excess * (excess / (excess + 0.5));
    return light * (eased / (1.0 + eased / MOST_SCATTERED) / (1.0 + excess));
}

// The mean of four bilinear taps, each `reach` texels off along both axes.
fn sample_blurred(image: texture_2d<f32>, uv: vec2f, reach: f32) -> vec3f {
    let offset = reach / vec2f(textureDimensions(image));
    let sum = textureSampleLevel(image, clamp_sampler, uv - offset, 0.0)
        + textureSampleLevel(image, clamp_sampler, uv + offset, 0.0)
        + textureSampleLevel(image, clamp_sampler, uv + vec2(offset.x, -offset.y), 0.0)
        + textureSampleLevel(image, clamp_sampler, uv - vec2(offset.x, -offset.y), 0.0);
    return 0.25 * sum.rgb;
}
