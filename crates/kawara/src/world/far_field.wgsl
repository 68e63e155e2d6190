// How lights with no range share their work with the stand-ins for their groups; see `far_field.rs`.

#import common/random
#import generated/features
#import world/lights

const HANDOVER = 1.25;

struct Share {
    // The sphere of its group, inside which it shines; and for a stand-in its own, inside which its members do.
    within: vec4f,
    beyond: vec4f,
    // NONE for those that it lacks.
    members: vec4u,
    // Of its members' positions, weighted by their light; zero for one of the scene's own.
    covariance: mat3x3f,
}

// One for each of `lights`, if HAS_FAR_FIELD.
var<storage> light_shares: array<Share>;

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
    return Incoming(normalize(flow), whole.distance, whole.illuminance * (share * length(flow)));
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
    while light_shares[picked].members.x != NONE {
        let members = light_shares[picked].members;
        picked = members.x;
        var total = 0.0;
        for (var place = 0u; place < 4u && members[place] != NONE; place++) {
            let incoming = incoming_light(lights[members[place]], position);
            // A group whose centre is under the horizon may have members above it.
            let weight = luminance(incoming.illuminance) * max(dot(incoming.direction, normal), 1e-3);
            total += weight;
            picked = select(picked, members[place], reservoir_takes(&random, weight / max(total, TINY)));
        }
    }
    return picked;
}
