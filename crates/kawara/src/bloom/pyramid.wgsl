// Halves the scattered light again and again, then blends each level into the one before. Every step's weights sum
// to one, so no light is made or lost.

#import bloom/scatter

// The share of a level's light that goes on to wider ones.
const SPREAD = 0.7;

var<storage> exposure: f32;
var color: texture_2d<f32>;
var source_map: texture_2d<f32>;
var level_out: texture_storage_2d<rgba16float, read_write>;

fn is_in_level(texel: vec2u) -> bool {
    return all(texel < textureDimensions(level_out));
}

fn level_uv(texel: vec2u) -> vec2f {
    return (vec2f(texel) + 0.5) / vec2f(textureDimensions(level_out));
}

@compute @workgroup_size(8, 8)
fn extract(@builtin(global_invocation_id) thread: vec3u) {
    if !is_in_level(thread.xy) {
        return;
    }
    var sum = vec3(0.0);
    for (var index = 0u; index < 4u; index++) {
        let pixel = min(2u * thread.xy + vec2(index & 1u, index >> 1u), textureDimensions(color) - 1u);
        sum += scattered(clamp(textureLoad(color, pixel, 0).rgb * exposure, vec3(0.0), vec3(HUGE)));
    }
    textureStore(level_out, thread.xy, vec4(0.25 * sum, 0.0));
}

// The taps make a 1 3 3 1 filter, under which a moving lamp's glow glides and doesn't hop from texel to texel.
@compute @workgroup_size(8, 8)
fn reduce(@builtin(global_invocation_id) thread: vec3u) {
    if is_in_level(thread.xy) {
        textureStore(level_out, thread.xy, vec4(sample_blurred(source_map, level_uv(thread.xy), 0.75), 0.0));
    }
}

@compute @workgroup_size(8, 8)
fn expand(@builtin(global_invocation_id) thread: vec3u) {
    if is_in_level(thread.xy) {
        let wider = sample_blurred(source_map, level_uv(thread.xy), 0.5);
        textureStore(level_out, thread.xy, vec4(mix(textureLoad(level_out, thread.xy).rgb, wider, SPREAD), 0.0));
    }
}
