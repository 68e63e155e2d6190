// The one light model: KHR_lights_punctual, in candela and lux.

#import generated/features
#import view

const LIGHT_POINT = 0u;
const LIGHT_SPOT = 1u;
const LIGHT_DIRECTIONAL = 2u;

struct Light {
    position: vec3f,
    // Zero for a light with no range.
    inverse_range_squared: f32,
    intensity: vec3f,
    kind: u32,
    direction: vec3f,
    outer_cosine: f32,
    cone_scale: f32,
    angular_radius: f32,
}

struct LightSet {
    // The brightest directional light, which is not in `lights`. Black if there is none.
    sun: Light,
    // With the stand-ins of `far_field.wgsl`, which come last.
    count: u32,
    // The other directional lights come first in `lights`.
    directional_count: u32,
}

var<storage> lights: array<Light>;
var<uniform> light_set: LightSet;

// What one light sends to one point, before shadows.
struct Incoming {
    // Towards the light.
    direction: vec3f,
    distance: f32,
    // On a surface that faces it, in lux.
    illuminance: vec3f,
}

// HUGE if it has none.
fn light_range(light: Light) -> f32 {
    return select(inverseSqrt(max(light.inverse_range_squared, TINY)), HUGE, light.inverse_range_squared < TINY);
}

// 1 at the light and 0 at its range.
fn range_window(distance_squared: f32, inverse_range_squared: f32) -> f32 {
    return saturate(1.0 - square(distance_squared * inverse_range_squared));
}

// 1 inside a spot light's inner cone and 0 outside its outer one, for light that travels along `direction`.
fn cone_window(light: Light, direction: vec3f) -> f32 {
    return square(saturate((dot(direction, light.direction) - light.outer_cosine) * light.cone_scale));
}

fn incoming_light(light: Light, position: vec3f) -> Incoming {
    if light.kind == LIGHT_DIRECTIONAL {
        return Incoming(-light.direction, HUGE, light.intensity);
    }
    return incoming_local_light(light, position);
}

fn incoming_local_light(light: Light, position: vec3f) -> Incoming {
    let offset = light.position - (position + view.eye);
    // A micrometre keeps a light that touches a surface finite.
    let distance_squared = max(dot(offset, offset), 1e-12);
    let inverse_distance = inverseSqrt(distance_squared);
    let direction = offset * inverse_distance;
    var falloff = range_window(distance_squared, light.inverse_range_squared) * square(inverse_distance);
    if HAS_SPOT_LIGHTS && light.kind == LIGHT_SPOT {
        falloff *= cone_window(light, -direction);
    }
    return Incoming(direction, distance_squared * inverse_distance, light.intensity * falloff);
}

// As `incoming_light`, for one of `lights`. In most scenes none of those is directional, and the test is left out.
fn incoming_listed_light(index: u32, position: vec3f) -> Incoming {
    if HAS_LISTED_DIRECTIONAL_LIGHTS {
        return incoming_light(lights[index], position);
    }
    return incoming_local_light(lights[index], position);
}
