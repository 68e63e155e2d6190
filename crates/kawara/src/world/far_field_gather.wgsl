// Works out the stand-ins of `far_field.rs`, one level of a tree at a time.

#import common/items
#import world/far_field

// A group is wholly its members within this many times their spread about its centre. More makes stand-ins truer,
// and the cost of a pixel rises with its square.
const OPEN_PER_SPREAD = 4.0;
// The same in terms of the farthest member, which may be too dim to count in the spread.
const OPEN_PER_EXTENT = 1.5;
// Spot lights that stand apart blur each other's edges, which one stand-in can't. So it also waits until its members'
// spread looks this many times smaller than their joint beam.
const BEAM_PER_PARALLAX = 4.0;

// Runs of `group_members`: its own members, and all of the scene's lights under it.
struct Group {
    first_member: u32,
    member_count: u32,
    first_leaf: u32,
    leaf_count: u32,
}

struct GroupRun {
    first: u32,
    count: u32,
    // The index in `lights` of the stand-in for group 0.
    first_stand_in: u32,
}

var<uniform> group_run: GroupRun;
var<storage> light_groups: array<Group>;
var<storage> group_members: array<u32>;
var<storage, read_write> lights_out: array<Light>;
var<storage, read_write> light_spheres_out: array<vec4f>;
var<storage, read_write> light_shares_out: array<Share>;
var light_pattern_map_out: texture_storage_2d<rgba16float, write>;

fn member(group: Group, place: u32) -> u32 {
    return group_members[group.first_member + min(place, group.member_count - 1u)];
}

fn angle_between(a: vec3f, b: vec3f) -> f32 {
    return atan2(length(cross(a, b)), dot(a, b));
}

// The summed light at the members' centre, along their mean direction.
fn sum_members(group: Group, share: ptr<function, Share>) -> Light {
    var sum = lights_out[member(group, 0u)];
    sum.intensity = vec3(0.0);
    for (var place = 0u; place < group.member_count; place++) {
        sum.intensity += lights_out[member(group, place)].intensity;
    }
    var shift = vec3(0.0);
    for (var place = 0u; place < group.member_count; place++) {
        let index = member(group, place);
        let weight = luminance(lights_out[index].intensity) / max(luminance(sum.intensity), TINY);
        shift += weight * (lights_out[index].position - sum.position);
        share.aim += weight * light_shares_out[index].aim;
        share.beam_angle += weight * light_shares_out[index].beam_angle;
    }
    sum.position += shift;
    sum.direction = normalize_or(share.aim, sum.direction);
    return sum;
}

// One thread for each group.
@compute @workgroup_size(ITEM_GROUP)
fn gather(@builtin(global_invocation_id) thread: vec3u) {
    if item_index(thread) >= group_run.count {
        return;
    }
    let number = group_run.first + item_index(thread);
    let group = light_groups[number];
    var share = whole_share();
    var stand_in = sum_members(group, &share);
    var open = 0.0;
    for (var place = 0u; place < group.member_count; place++) {
        let light = lights_out[member(group, place)];
        let own = light_shares_out[member(group, place)];
        let offset = light.position - stand_in.position;
        let weight = luminance(light.intensity) / max(luminance(stand_in.intensity), TINY);
        let moment = mat3x3(offset * offset.x, offset * offset.y, offset * offset.z);
        share.covariance = share.covariance + (own.covariance + moment) * weight;
        share.extent = max(share.extent, length(offset) + own.extent);
        // The shares add up only if a group has handed over in full before any of its members begins to.
        open = max(open, length(offset) + own.beyond.w);
        if stand_in.kind == LIGHT_SPOT {
            let tilt = angle_between(stand_in.direction, light.direction);
            share.cone_angle = max(share.cone_angle, tilt + own.cone_angle);
        }
    }
    var open_per_spread = OPEN_PER_SPREAD;
    if stand_in.kind == LIGHT_SPOT {
        share.pattern = number;
        share.cone_angle = min(share.cone_angle, PI);
        // Its cone only culls. The pattern gives the light its shape.
        stand_in.outer_cosine = select(cos(share.cone_angle), -2.0, share.cone_angle == PI);
        stand_in.cone_scale = 1e6;
        let beam_angle = share.beam_angle + sqrt(saturate(1.0 - dot(share.aim, share.aim)));
        open_per_spread = max(BEAM_PER_PARALLAX / max(beam_angle, 0.1), OPEN_PER_SPREAD);
    }
    open = max(open, max(open_per_spread * sqrt(trace_of(share.covariance)), OPEN_PER_EXTENT * share.extent));
    share.beyond = vec4(stand_in.position, min(HANDOVER * open, HUGE));
    share.first_member = member(group, 0u);

    for (var place = 0u; place < group.member_count; place++) {
        let index = member(group, place);
        light_shares_out[index].within = share.beyond;
        light_shares_out[index].next = select(NONE, member(group, place + 1u), place + 1u < group.member_count);
        light_spheres_out[index] = share.beyond;
    }
    let index = group_run.first_stand_in + number;
    lights_out[index] = stand_in;
    light_shares_out[index] = share;
    light_spheres_out[index] = share.within;
}

// One thread for each texel of each group's pattern.
@compute @workgroup_size(ITEM_GROUP)
fn draw_patterns(@builtin(global_invocation_id) thread: vec3u) {
    let number = item_index(thread) / (PATTERN * PATTERN);
    if number >= group_run.count {
        return;
    }
    let texel = vec2(item_index(thread), item_index(thread) / PATTERN) % PATTERN;
    let index = group_run.first_stand_in + number;
    let place = 2.0 * vec2f(texel) / f32(PATTERN - 1u) - 1.0;
    let angle = length(place) * light_shares[index].cone_angle;
    let direction = basis_around(lights[index].direction) * vec3(normalize(place) * sin(angle), cos(angle));
    let group = light_groups[number];
    var sum = vec3(0.0);
    for (var leaf = group.first_leaf; leaf < group.first_leaf + group.leaf_count; leaf++) {
        let light = lights[group_members[leaf]];
        sum += light.intensity * cone_window(light, direction);
    }
    let corner = pattern_corner(number, textureDimensions(light_pattern_map_out));
    textureStore(light_pattern_map_out, corner + texel, vec4(sum / max(lights[index].intensity, vec3(TINY)), 0.0));
}
