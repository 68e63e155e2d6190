// Filtering of virtual textures. A footprint is covered by a line of bilinear probes on two mips (McCormack et al.
// 1999, "Feline"). Each probe finds its own tile, so a tile's border puts no bound on anisotropy, and all stores
// filter alike. The store supplies `stream_fetch`, and the kind of feedback `stream_feed_back`.

// Whether an invocation gives feedback in this frame, and how urgent it is. `StreamRequest()` gives none.
struct StreamRequest {
    // 0 for no feedback; else from 1, far, to 255, near.
    nearness: u32,
}

// `distance` is from the eye in scene units, along the whole path for a ray hit.
fn stream_request(pixel: vec2u, distance: f32) -> StreamRequest {
    let chosen = all((pixel & vec2u(stream_state.frame.pixel_mask)) == stream_state.frame.phase);
    // 12 steps for each doubling of distance, from 1/8 of a unit on.
    let nearness = 255u - min(u32(12.0 * log2(max(distance * 8.0, 1.0))), 254u);
    return StreamRequest(select(0u, nearness, chosen));
}

// The filtered, linear value of a texture. `uv_dx` and `uv_dy` are the steps to the next pixel across and down.
fn stream_sample(id: u32, uv: vec2f, uv_dx: vec2f, uv_dy: vec2f, request: StreamRequest) -> vec4f {
    if stream_is_empty {
        return vec4f(1.0);
    }
    let texture = stream_texture(id);
    let footprint = stream_footprint(texture, uv_dx, uv_dy);
    let centre = stream_snap(texture, uv, footprint.mip);
    let fine = stream_finer_mip(footprint.mip);
    let blend = saturate((footprint.mip - f32(fine) - stream_mip_snap) / (1.0 - 2.0 * stream_mip_snap));
    let two_mips = u32(blend > 0.0);
    let reach = 0.5 * f32(footprint.probes - 1u) * footprint.step;
    stream_feed_back(texture, centre, reach, fine, blend > 0.0, request);

    // One loop with one fetch keeps the code small. When two mips blend, odd steps read the coarser.
    var sum = vec4f();
    for (var index = 0u; index < (footprint.probes << two_mips); index++) {
        let coarse = index & two_mips;
        let position = centre - reach + f32(index >> two_mips) * footprint.step;
        sum += select(1.0 - blend, blend, coarse == 1u) * stream_probe(texture, position, fine + coarse).value;
    }
    return sum / f32(footprint.probes);
}

// One bilinear probe of the mip whose texels are nearest to `footprint` wide, in UV units. For rays and alpha tests.
fn stream_sample_coarse(id: u32, uv: vec2f, footprint: f32, request: StreamRequest) -> vec4f {
    if stream_is_empty {
        return vec4f(1.0);
    }
    let texture = stream_texture(id);
    let mip = stream_mip(texture, footprint * sqrt(f32(texture.size.x) * f32(texture.size.y)));
    let centre = stream_snap(texture, uv, mip);
    let nearest_mip = u32(mip + 0.5);
    stream_feed_back(texture, centre, vec2f(), nearest_mip, false, request);
    return stream_probe(texture, centre, nearest_mip).value;
}

// A colour for the mip that is shown: red for mip 0, then orange, yellow, green and on round the hues.
// It is dark where a finer mip is wanted than is there.
fn stream_debug_mip(id: u32, uv: vec2f, uv_dx: vec2f, uv_dy: vec2f) -> vec3f {
    let texture = stream_texture(id);
    let wanted = stream_finer_mip(stream_footprint(texture, uv_dx, uv_dy).mip);
    let shown = stream_probe(texture, uv, wanted).mip;
    let hue = saturate(abs(fract(f32(shown) / 10.0 + vec3f(1.0, 2.0 / 3.0, 1.0 / 3.0)) * 6.0 - 3.0) - 1.0);
    return hue * hue * select(1.0, 0.25, shown > wanted);
}

// The store's textures, laid out as a grid over the unit square.
fn stream_debug_pool(uv: vec2f) -> vec3f {
    let count = stream_state.frame.image_count;
    let columns = ceil(sqrt(f32(max(count, 1u))));
    let cell = saturate(uv) * 0.9999 * vec2f(columns, ceil(f32(max(count, 1u)) / columns));
    let image = u32(cell.y) * u32(columns) + u32(cell.x);
    if image >= count {
        return vec3f();
    }
    // In the reserved store, an evicted tile may still be mapped to what another has been given.
    if !stream_has_borders {
        let texture = stream_texture(image);
        if stream_pages[stream_tile(texture, stream_texel(texture, fract(cell), 0u), 0u).index] == 0u {
            return vec3f();
        }
    }
    return stream_image(image, fract(cell), 0u).rgb;
}

struct StreamFootprint {
    // From one probe to the next, in UV units.
    step: vec2f,
    probes: u32,
    mip: f32,
}

fn stream_footprint(texture: StreamTexture, uv_dx: vec2f, uv_dy: vec2f) -> StreamFootprint {
    let across = uv_dx * vec2f(texture.size);
    let down = uv_dy * vec2f(texture.size);
    let across_is_longer = dot(across, across) > dot(down, down);
    let major = max(length(select(down, across, across_is_longer)), 1.0);
    // Area over length, not the shorter side: a sheared footprint is thinner than either of its sides.
    let minor = abs(across.x * down.y - across.y * down.x) / major;
    let width = max(max(minor, major / f32(stream_anisotropy)), 1.0);
    let probes = clamp(u32(major / width + 0.75), 1u, stream_anisotropy);
    // The outer probes end where the footprint ends.
    let step = select(uv_dy, uv_dx, across_is_longer) * (1.0 - width / major) / f32(max(probes, 2u) - 1u);
    return StreamFootprint(select(vec2f(), step, probes > 1u), probes, stream_mip(texture, width));
}

// The mip whose texels are `width` texels of mip 0 wide.
fn stream_mip(texture: StreamTexture, width: f32) -> f32 {
    return min(log2(max(width, 1.0)), f32(texture.last_mip));
}

// Within this much of a mip, that mip alone is read, as in the trilinear filters of GPUs. It saves a quarter of the
// probes, and the tiles of a finer mip where it would have little weight.
const stream_mip_snap = 0.25;

fn stream_finer_mip(mip: f32) -> u32 {
    return u32(mip + stream_mip_snap);
}

// Nearest filtering is a bilinear probe at the centre of a texel. It holds for as long as mip 0 is the nearest mip.
fn stream_snap(texture: StreamTexture, uv: vec2f, mip: f32) -> vec2f {
    let size = vec2f(texture.size);
    return select(uv, (floor(uv * size) + 0.5) / size, texture.nearest && mip < 0.5);
}

fn stream_probe(texture: StreamTexture, uv: vec2f, mip: u32) -> StreamFetch {
    // Pinned mips cost the pool nothing, so the bias stops at them.
    let biased = max(mip, min(mip + stream_state.frame.mip_bias, texture.first_pinned_mip));
    return stream_fetch(texture, stream_wrap(texture, uv), biased);
}
