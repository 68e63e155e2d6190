// Aims rays at the bright parts of the environment.

#import environment/environment

const LIGHT_SIZE = vec2(256u, 128u);

// For each texel in reading order, the odds of drawing it or one before it.
var<storage> environment_distribution: array<f32>;

fn odds_before_texel(index: u32) -> f32 {
    return select(environment_distribution[max(index, 1u) - 1u], 0.0, index == 0u);
}

fn sample_environment(u: vec2f) -> vec3f {
    var index = 0u;
    for (var step = LIGHT_SIZE.x * LIGHT_SIZE.y / 2u; step > 0u; step /= 2u) {
        index += select(0u, step, environment_distribution[index + step - 1u] <= u.x);
    }
    let before = odds_before_texel(index);
    let within = vec2(u.y, (u.x - before) / (environment_distribution[index] - before));
    let uv = (vec2f(vec2(index % LIGHT_SIZE.x, index / LIGHT_SIZE.x)) + clamp(within, vec2(1e-3), vec2(0.999)))
        / vec2f(LIGHT_SIZE);
    return turned(equirectangular_direction(uv), environment.turn);
}

// Per steradian.
fn environment_density(direction: vec3f) -> f32 {
    if environment.is_sampled == 0u {
        return 0.0;
    }
    let texel = min(vec2u(equirectangular_uv(image_direction(direction)) * vec2f(LIGHT_SIZE)), LIGHT_SIZE - 1u);
    let index = texel.y * LIGHT_SIZE.x + texel.x;
    let solid_angle = TAU * PI / f32(LIGHT_SIZE.x * LIGHT_SIZE.y) * max(length(direction.xz), 1e-4);
    return (environment_distribution[index] - odds_before_texel(index)) / solid_angle;
}
