// What the shaders know about textures and the frame. `tables.rs` writes it.

// Feedback counts a tile's pixels up to here, which spares thousands of atomic writes to one address.
const stream_full_coverage = 255u;

// How far a bilinear probe reaches, in texels. A texel that lies a hair further off has next to no weight.
const stream_bilinear_reach = 0.496;

struct StreamFrame {
    // A pixel gives feedback if its coordinates, masked, equal the phase.
    phase: vec2u,
    pixel_mask: u32,
    mip_bias: u32,
    // Of nearness, mip and coverage.
    weights: vec3f,
    image_count: u32,
}

struct StreamRecord {
    size: vec2u,
    // The small fields of `StreamTexture`.
    bits: u32,
    // Tiles are numbered through all textures, mip by mip and row by row.
    first_tile: array<u32, 18>,
    // Its number among the textures that stream.
    feedback_map: u32,
}

struct StreamState {
    frame: StreamFrame,
    // One over the size of each texture of the atlas.
    image_scale: array<vec2f, 64>,
    records: array<StreamRecord>,
}

struct StreamTexture {
    id: u32,
    size: vec2u,
    // A tile is 1 << tile_shift texels.
    tile_shift: vec2u,
    // 0 repeats, 1 mirrors, 2 clamps.
    wrap: vec2u,
    nearest: bool,
    last_mip: u32,
    // This mip and all coarser ones are always there.
    first_pinned_mip: u32,
}

// A bilinear probe, and the mip that it came from.
struct StreamFetch {
    value: vec4f,
    mip: u32,
}

fn stream_texture(id: u32) -> StreamTexture {
    let bits = stream_state.records[id].bits;
    let fields = (vec4u(bits) >> vec4u(0u, 4u, 8u, 12u)) & vec4u(15u);
    let size = stream_state.records[id].size;
    return StreamTexture(id, size, fields.xy, fields.zw, (bits & 0x10000u) != 0u, (bits >> 17u) & 31u, bits >> 22u);
}

// Folds a coordinate into the unit square.
fn stream_wrap(texture: StreamTexture, uv: vec2f) -> vec2f {
    let mirrored = 1.0 - abs(1.0 - 2.0 * fract(0.5 * uv));
    return select(saturate(select(uv, mirrored, texture.wrap == vec2u(1u))), fract(uv), texture.wrap == vec2u(0u));
}

fn stream_mip_size(texture: StreamTexture, mip: u32) -> vec2u {
    return max(texture.size >> vec2u(mip), vec2u(1u));
}

// A folded position in texels. Borders and the sampler always repeat; an edge that mirrors or clamps has its own
// texel for a neighbour, which is the same as stopping half a texel short of it.
fn stream_texel(texture: StreamTexture, position: vec2f, mip: u32) -> vec2f {
    let size = vec2f(stream_mip_size(texture, mip));
    let margin = select(vec2f(0.5), vec2f(), texture.wrap == vec2u(0u));
    return clamp(position * size, margin, size - margin);
}

struct StreamTile {
    index: u32,
    // Its first texel.
    origin: vec2u,
}

fn stream_tile(texture: StreamTexture, texel: vec2f, mip: u32) -> StreamTile {
    let last = (stream_mip_size(texture, mip) - 1u) >> texture.tile_shift;
    let tile = min(vec2u(texel) >> texture.tile_shift, last);
    let index = stream_state.records[texture.id].first_tile[mip] + tile.y * (last.x + 1u) + tile.x;
    return StreamTile(index, tile << texture.tile_shift);
}

// The first texel of the tile that comes at `place` in its mip.
fn stream_tile_origin(texture: StreamTexture, mip: u32, place: u32) -> vec2u {
    let columns = ((stream_mip_size(texture, mip).x - 1u) >> texture.tile_shift.x) + 1u;
    return vec2u(place % columns, place / columns) << texture.tile_shift;
}

fn stream_mip_of_tile(texture: StreamTexture, tile: u32) -> u32 {
    var mip = 0u;
    while mip < texture.last_mip && stream_state.records[texture.id].first_tile[mip + 1u] <= tile {
        mip++;
    }
    return mip;
}

// The second word of a mark at region grain. A finer mip makes it greater.
fn stream_region_mark(mip: u32, nearness: u32) -> u32 {
    return ((31u - mip) << 8u) | nearness;
}
