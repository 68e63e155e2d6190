// The map that is being drawn.

struct MapArea {
    first_texel: u32,
    side: u32,
}

var<uniform> map_area: MapArea;
var<storage, read_write> shadow_depths_out: array<atomic<u32>>;

fn texel_index(texel: vec2u) -> u32 {
    return map_area.first_texel + texel.y * map_area.side + texel.x;
}

@compute @workgroup_size(8, 8)
fn clear(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < vec2(map_area.side)) {
        atomicStore(&shadow_depths_out[texel_index(thread.xy)], 0u);
    }
}
