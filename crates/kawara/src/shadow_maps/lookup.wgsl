// The fraction of light that reaches a surface, from the shadow maps.
//
// Every bias is measured in texels or in rounding errors, so none depends on the size of the scene.

#import material/brdf
#import material/departure
#import shadow_maps/texel
#import world/lights

// The share of a cascade's half width over which it gives way to the next.
const CASCADE_BLEND = 0.1;
// How far the lookup is lifted off the surface, in texels, for what curves or folds under the filter.
const LIFT = 0.75;
// The steepest plane that the filter follows, as depth over width.
const STEEPEST = 64.0;

struct ShadowMap {
    right: vec3f,
    side: u32,
    up: vec3f,
    first_texel: u32,
    forward: vec3f,
    // A texel is `texel_height + texel_spread * distance` metres wide; one of the two is zero.
    texel_height: f32,
    origin: vec3f,
    texel_spread: f32,
}

struct MappedLight {
    // In `lights`.
    index: u32,
    first_map: u32,
    map_count: u32,
    // Below 1 while its shadow fades in or out.
    strength: f32,
}

struct ShadowMaps {
    // The sun's come first, from the smallest.
    maps: array<ShadowMap, 128>,
    lights: array<MappedLight, 16>,
    cascade_count: u32,
    light_count: u32,
}

var<storage> shadow_maps: ShadowMaps;
var<storage> shadow_depths: array<u32>;

// Across, down and into the map.
fn along_map(map: ShadowMap, v: vec3f) -> vec3f {
    return vec3(dot(v, map.right), -dot(v, map.up), dot(v, map.forward));
}

fn texel_width(map: ShadowMap, distance: f32) -> f32 {
    return max(map.texel_height + map.texel_spread * distance, TINY);
}

// A tent filter over 4x4 texels. Each is compared with the triangle's own plane at that texel, so a flat surface
// never shades itself and needs no bias (Isidoro 2006, "Shadow Mapping: GPU-based Tips and Techniques").
fn filtered_shadow(map: ShadowMap, departure: Departure, toward_light: vec3f) -> f32 {
    let start = along_map(map, ray_from(departure, toward_light).origin - map.origin);
    let normal = along_map(map, departure.face_normal);
    let seen = start + normal * (LIFT * texel_width(map, start.z) + 4.0 * departure.clearance);
    let width = texel_width(map, seen.z);
    let facing = -dot(normal, vec3(seen.xy * (map.texel_spread / width), 1.0));
    // The plane of a triangle that faces away would let light through the wall that it belongs to.
    let slope = normal.xy * (width * saturate(1.0 + 4.0 * facing) / max(abs(facing), 1.0 / STEEPEST));

    let center = seen.xy / width + 0.5 * f32(map.side) - 0.5;
    var lit = 0.0;
    for (var tap = 0u; tap < 16u; tap++) {
        let texel = floor(center) + vec2f(vec2(tap % 4u, tap / 4u)) - 1.0;
        let weights = 2.0 - abs(texel - center);
        let inside = vec2u(clamp(texel, vec2(0.0), vec2(f32(map.side - 1u))));
        let nearest = shadow_depths[map.first_texel + inside.y * map.side + inside.x];
        // Where the plane falls away it may well have ended, at the foot of a wall.
        lit += weights.x * weights.y * f32(nearest <= shadow_texel(seen.z + min(dot(slope, texel - center), 0.0)));
    }
    return lit / 16.0;
}

fn mapped_sun(departure: Departure) -> f32 {
    var lit = 0.0;
    var remaining = 1.0;
    for (var cascade = 0u; cascade < shadow_maps.cascade_count && remaining > 0.0; cascade++) {
        let map = shadow_maps.maps[cascade];
        let place = abs(along_map(map, departure.position - map.origin).xy) / (0.5 * f32(map.side) * map.texel_height);
        let share = remaining * saturate((1.0 - max(place.x, place.y)) / CASCADE_BLEND);
        if share > 0.0 {
            lit += share * filtered_shadow(map, departure, -map.forward);
            remaining -= share;
        }
    }
    return lit + remaining;
}

// The face of a light's cube that a direction from the light passes through.
fn face_towards(light: MappedLight, direction: vec3f) -> u32 {
    var best = light.first_map;
    for (var face = best + 1u; face < light.first_map + light.map_count; face++) {
        let gain = dot(shadow_maps.maps[face].forward - shadow_maps.maps[best].forward, direction);
        best = select(best, face, gain > 0.0);
    }
    return best;
}

// The fraction of `direct`, the sum of all lights but the sun, that arrives; and in alpha that of the sun.
fn mapped_fractions(departure: Departure, brdf: Brdf, direct: vec3f) -> vec4f {
    var blocked = vec3(0.0);
    for (var slot = 0u; slot < shadow_maps.light_count; slot++) {
        let light = shadow_maps.lights[slot];
        let incoming = incoming_light(lights[light.index], departure.position);
        if largest(incoming.illuminance) > 0.0 && dot(incoming.direction, brdf.normal) > 0.0 {
            let map = shadow_maps.maps[face_towards(light, -incoming.direction)];
            let shadow = light.strength * (1.0 - filtered_shadow(map, departure, incoming.direction));
            blocked += shadow * incoming.illuminance * reflected(brdf, incoming.direction);
        }
    }
    var sun = 1.0;
    if dot(light_set.sun.direction, brdf.normal) < 0.0 {
        sun = mapped_sun(departure);
    }
    return vec4(saturate(1.0 - blocked / max(direct, vec3(TINY))), sun);
}
