// Turns uploaded lights into what shading and culling read.

#import common/items
#import world/far_field

// In each `Edit` of `lights.rs`. A list of point lights alone leaves out the last five.
var<uniform> edit_words: u32;
var<storage> light_edits: array<u32>;
var<storage> light_positions: array<array<f32, 3>>;
var<storage, read_write> lights_out: array<Light>;
// Round all that each light reaches, kept apart so that culling reads nothing else.
var<storage, read_write> light_spheres_out: array<vec4f>;
var<storage, read_write> light_shares_out: array<Share>;

fn edit_vector(word: u32) -> vec3f {
    return bitcast<vec3f>(vec3(light_edits[word], light_edits[word + 1u], light_edits[word + 2u]));
}

// A GPU's own cosine may be too coarse near 1 for a narrow cone.
fn cosine(angle: f32) -> f32 {
    return 1.0 - 2.0 * square(sin(0.5 * angle));
}

fn sphere_round_light(light: Light) -> vec4f {
    let range = light_range(light);
    let outer = light.outer_cosine;
    if light.kind != LIGHT_SPOT || range == HUGE || outer <= 0.0 {
        return vec4(light.position, range);
    }
    // A narrow cone's sphere passes through its apex and rim; a wide one's is centred in the rim.
    let size = range * select(vec2(outer, sqrt(1.0 - outer * outer)), vec2(0.5 / outer), outer * outer > 0.5);
    return vec4(light.position + light.direction * size.x, size.y);
}

@compute @workgroup_size(ITEM_GROUP)
fn place(@builtin(global_invocation_id) thread: vec3u) {
    let first = item_index(thread) * edit_words;
    if first >= arrayLength(&light_edits) {
        return;
    }
    let range = clamp(bitcast<f32>(light_edits[first + 3u]), 1.0 / HUGE, HUGE);
    var light: Light;
    light.position = edit_vector(first);
    light.inverse_range_squared = select(1.0 / square(range), 0.0, range == HUGE);
    light.intensity = edit_vector(first + 4u);
    light.kind = light_edits[first + 7u] & 3u;
    var share = whole_share();
    if light.kind != LIGHT_POINT {
        light.direction = normalize_or(edit_vector(first + 8u), vec3(0.0, -1.0, 0.0));
        let inner = bitcast<f32>(light_edits[first + 11u]);
        let outer = bitcast<f32>(light_edits[first + 12u]);
        light.angular_radius = select(0.0, inner, light.kind == LIGHT_DIRECTIONAL);
        light.outer_cosine = cosine(outer);
        // The floor on the divisor is the one in KHR_lights_punctual.
        light.cone_scale = 1.0 / max(cosine(inner) - light.outer_cosine, 0.001);
        share.cone_angle = abs(outer);
        share.aim = light.direction;
        share.beam_angle = 0.5 * (abs(outer) + min(abs(inner), abs(outer)));
    }
    let index = light_edits[first + 7u] >> 2u;
    lights_out[index] = light;
    light_spheres_out[index] = sphere_round_light(light);
    if HAS_FAR_FIELD {
        light_shares_out[index] = share;
    }
}

// Moves the point and spot lights, and changes nothing else about them.
@compute @workgroup_size(ITEM_GROUP)
fn shift(@builtin(global_invocation_id) thread: vec3u) {
    if item_index(thread) >= arrayLength(&light_positions) {
        return;
    }
    let index = light_set.directional_count + item_index(thread);
    let position = light_positions[item_index(thread)];
    var light = lights_out[index];
    light.position = vec3(position[0], position[1], position[2]);
    lights_out[index].position = light.position;
    light_spheres_out[index] = sphere_round_light(light);
}
