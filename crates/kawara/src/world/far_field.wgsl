// How lights with no range share their work with the stand-ins for their groups; see `far_field.rs`.

#import common/random
#import generated/features
#import material/brdf
#import world/lights

// The distance at which a group's handover to its members begins, over that at which it is complete.
const HANDOVER = 1.25;
// The side of a pattern, in texels.
const PATTERN = 24u;

struct Share {
    // The sphere of its group, inside which it shines; and for a stand-in its own, inside which its members do.
    within: vec4f,
    beyond: vec4f,
    // Of its members' positions, weighted by their light; zero for one of the scene's own.
    covariance: mat3x3f,
    // Its first member, and the next member of its own group; or NONE.
    first_member: u32,
    next: u32,
    // NONE unless it stands in for spot lights.
    pattern: u32,
    // From its axis to the edge of its cone.
    cone_angle: f32,
    // Weighted means over its spot lights: their direction, and the angle halfway between their two cones.
    aim: vec3f,
    beam_angle: f32,
    // A bound on the distance from its centre to a member.
    extent: f32,
}

// One for each of `lights`, if HAS_FAR_FIELD.
var<storage> light_shares: array<Share>;
// For each group of spot lights, the part of their summed intensity that goes in each direction of the group's cone.
// A texel's distance from the middle of its pattern goes with the angle from the axis.
var light_pattern_map: texture_2d<f32>;

// Of a light in no group, and with no members.
fn whole_share() -> Share {
    return Share(vec4(vec3(0.0), HUGE), vec4(0.0), mat3x3f(), NONE, NONE, NONE, 0.0, vec3(0.0), 0.0, 0.0);
}

fn pattern_corner(pattern: u32, map_size: vec2u) -> vec2u {
    let columns = map_size.x / PATTERN;
    return vec2(pattern % columns, pattern / columns) * PATTERN;
}

// What is left of a light towards a point. Only a stand-in for spot lights loses any.
fn patterned(index: u32, whole: Incoming) -> vec3f {
    let pattern = light_shares[index].pattern;
    if !HAS_SPOT_LIGHTS || pattern == NONE || largest(whole.illuminance) <= 0.0 {
        return whole.illuminance;
    }
    let local = -whole.direction * basis_around(lights[index].direction);
    let aside = max(length(local.xy), 1e-9);
    let place = local.xy / aside * saturate(atan2(aside, local.z) / light_shares[index].cone_angle);
    let size = textureDimensions(light_pattern_map);
    let texel = vec2f(pattern_corner(pattern, size)) + 0.5 + (0.5 + 0.5 * place) * f32(PATTERN - 1u);
    return whole.illuminance * textureSampleLevel(light_pattern_map, clamp_sampler, texel / vec2f(size), 0.0).rgb;
}

// 1 well inside a group's sphere, and 0 outside.
fn handed_over(sphere: vec4f, position: vec3f) -> f32 {
    let offset = position + view.eye - sphere.xyz;
    let depth = 1.0 - dot(offset, offset) / max(sphere.w * sphere.w, 1e-20);
    return smoothstep(0.0, 1.0 - 1.0 / (HANDOVER * HANDOVER), depth) * f32(sphere.w > 0.0);
}

// A stand-in's covariance in units of its distance.
fn apparent_covariance(index: u32, incoming: Incoming) -> mat3x3f {
    return light_shares[index].covariance * (1.0 / square(incoming.distance));
}

fn trace_of(matrix: mat3x3f) -> f32 {
    return matrix[0].x + matrix[1].y + matrix[2].z;
}

// The part of a light that counts at a point. A stand-in gets the quadrupole term of its members, without which lamps
// under a wide ceiling come out some per cent too dark.
fn shared_light(index: u32, position: vec3f, whole: Incoming) -> Incoming {
    let share = handed_over(light_shares[index].within, position) - handed_over(light_shares[index].beyond, position);
    if share <= 0.0 {
        return Incoming();
    }
    let covariance = apparent_covariance(index, whole);
    let along = covariance * whole.direction;
    let flow = whole.direction * (1.0 + 7.5 * dot(along, whole.direction) - 1.5 * trace_of(covariance)) - 3.0 * along;
    return Incoming(normalize(flow), whole.distance, patterned(index, whole) * (share * length(flow)));
}

// What a stand-in adds to the square of GGX's alpha, so that its highlight is as wide as its members' together.
// The half vector turns half as far as the light head on, and farther at grazing angles.
fn highlight_spread(index: u32, whole: Incoming, toward_viewer: vec3f) -> f32 {
    let covariance = apparent_covariance(index, whole);
    let across = max(trace_of(covariance) - dot(covariance * whole.direction, whole.direction), 0.0);
    return 0.5 * across / max(length(whole.direction + toward_viewer), 1e-3);
}

// One of the scene's own lights from a stand-in's group, in proportion to what it gives. Any other light is itself.
fn member_of(index: u32, position: vec3f, normal: vec3f, u: f32) -> u32 {
    var picked = index;
    var random = u;
    while light_shares[picked].first_member != NONE {
        picked = light_shares[picked].first_member;
        var total = 0.0;
        for (var member = picked; member != NONE; member = light_shares[member].next) {
            let incoming = incoming_local_light(lights[member], position);
            // A group whose centre is under the horizon may have members above it. One whose pattern is blurred may
            // have no member that reaches the point, and then any will do.
            let arriving = luminance(patterned(member, incoming)) * max(dot(incoming.direction, normal), 1e-3);
            let weight = arriving + 1e-6 * luminance(lights[member].intensity) / square(incoming.distance);
            total += weight;
            picked = select(picked, member, reservoir_takes(&random, weight / max(total, TINY)));
        }
    }
    return picked;
}
