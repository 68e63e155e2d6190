// Light from infinitely far away. The sun, if there is one, shows in the background but lights as `light_set.sun`.

#import view

// Layer n is blurred for a roughness of (n + 1) / ROUGH_LAYERS, and the one after those for diffuse light.
const ROUGH_LAYERS = 5u;

struct Environment {
    // The cone that the sun was taken from, in the image's axes.
    sun_axis: vec3f,
    sun_cosine: f32,
    sky_behind_sun: vec3f,
    // From stored texels to cd/m².
    scale: f32,
    // The cosine and sine of the image's turn about +Y.
    turn: vec2f,
    // Whether it is uneven enough to aim rays at.
    is_sampled: u32,
}

var<uniform> environment: Environment;
var environment_map: texture_2d<f32>;
var environment_blurred_map: texture_2d_array<f32>;
var environment_sampler: sampler;

fn turned(direction: vec3f, turn: vec2f) -> vec3f {
    return vec3(turn.x * direction.x + turn.y * direction.z, direction.y, turn.x * direction.z - turn.y * direction.x);
}

fn image_direction(direction: vec3f) -> vec3f {
    return turned(direction, environment.turn * vec2(1.0, -1.0));
}

fn equirectangular_uv(direction: vec3f) -> vec2f {
    // atan2 is undefined at the poles, and acos is coarse near them.
    let x = select(direction.x, 1e-12, direction.x == 0.0);
    let level = max(length(direction.xz), 1e-12);
    return vec2(atan2(direction.z, x) / TAU + 0.5, 0.5 - atan(direction.y / level) / PI);
}

fn equirectangular_direction(uv: vec2f) -> vec3f {
    let around = TAU * (uv.x - 0.5);
    return vec3(cos(around) * sin(PI * uv.y), cos(PI * uv.y), sin(around) * sin(PI * uv.y));
}

fn environment_with_sun(direction: vec3f) -> vec3f {
    let uv = equirectangular_uv(image_direction(direction));
    return textureSampleLevel(environment_map, environment_sampler, uv, 0.0).rgb * environment.scale;
}

// What the camera sees where there is no surface: radiance and coverage.
fn background(direction: vec3f) -> vec4f {
    return select(vec4(environment_with_sun(direction), 1.0), vec4(0.0), view.transparent_background != 0u);
}

fn environment_radiance(direction: vec3f) -> vec3f {
    let in_sun = dot(image_direction(direction), environment.sun_axis) > environment.sun_cosine;
    return select(environment_with_sun(direction), environment.sky_behind_sun, in_sun);
}

fn blurred_layer(direction: vec3f, layer: u32) -> vec3f {
    let uv = equirectangular_uv(image_direction(direction));
    return textureSampleLevel(environment_blurred_map, environment_sampler, uv, layer, 0.0).rgb * environment.scale;
}

// Mean radiance over a GGX lobe about `direction`.
fn environment_glossy(direction: vec3f, roughness: f32) -> vec3f {
    let level = roughness * f32(ROUGH_LAYERS);
    let rougher = min(u32(level), ROUGH_LAYERS - 1u);
    if rougher == 0u {
        return mix(environment_radiance(direction), blurred_layer(direction, 0u), level * level);
    }
    return mix(blurred_layer(direction, rougher - 1u), blurred_layer(direction, rougher), level - f32(rougher));
}

// Irradiance over π.
fn environment_matte(normal: vec3f) -> vec3f {
    return blurred_layer(normal, ROUGH_LAYERS);
}
