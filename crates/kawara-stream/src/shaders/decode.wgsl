// Turns one texture's decoded hardware feedback into marks, with an invocation for each tile.

struct Paired {
    // In texels: a tile, or less in a texture under two tiles across.
    region_size: vec2u,
    id: u32,
}

@group(0) @binding(0) var<storage> stream_state: StreamState;
@group(0) @binding(1) var<storage, read_write> marks: array<vec2u>;
@group(0) @binding(2) var<storage> paired: Paired;
@group(0) @binding(3) var decoded: texture_2d<u32>;

// The hardware tells neither how near a tile is nor how much it is used.
const middling = 128u;

// The least and the greatest value among the regions of a tile. Past the mip's last tile, 255 and 0.
fn value_range(mip: u32, place: u32) -> vec2u {
    let texture = stream_texture(paired.id);
    let origin = stream_tile_origin(texture, mip, place);
    let end = min(origin + (vec2u(1u) << texture.tile_shift), stream_mip_size(texture, mip));
    var range = vec2u(255u, 0u);
    for (var y = origin.y; y < end.y; y += paired.region_size.y) {
        for (var x = origin.x; x < end.x; x += paired.region_size.x) {
            let value = textureLoad(decoded, vec2u(x, y) / paired.region_size, mip).r;
            range = vec2u(min(range.x, value), max(range.y, value));
        }
    }
    return range;
}

// From a `MIP_REGION_USED` map.
@compute @workgroup_size(256)
fn mark_used_tiles(@builtin(global_invocation_id) id: vec3u) {
    let tile = stream_state.records[paired.id].first_tile[0] + id.x;
    let texture = stream_texture(paired.id);
    let mip = stream_mip_of_tile(texture, tile);
    let place = tile - stream_state.records[paired.id].first_tile[mip];
    if mip < texture.first_pinned_mip && value_range(mip, place).y != 0u {
        marks[tile] = vec2u(middling);
    }
}

// From a `MIN_MIP` map.
@compute @workgroup_size(256)
fn mark_regions(@builtin(global_invocation_id) id: vec3u) {
    let mip = value_range(0u, id.x).x;
    if mip < stream_texture(paired.id).first_pinned_mip {
        let region = stream_state.records[paired.id].first_tile[0] + id.x;
        marks[region] = vec2u(middling, stream_region_mark(mip, middling));
    }
}
