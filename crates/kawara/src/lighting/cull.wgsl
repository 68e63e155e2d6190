// The first two steps of light culling: the bounds of each block's pixels, and the lights of each bin. The third is
// `list_tiles.wgsl` or `list_blocks.wgsl`.

#import common/items
#import lighting/beam
#import lighting/tiles
#import material/gbuffer

// Where a block's surfaces are.
struct BlockBounds {
    // With no surface, near > far.
    near: f32,
    far: f32,
    // A bit for each slice between them that holds one.
    occupied: u32,
    // How far the box round their normals lies inside the cube from -1 to 1, on its low and its high side.
    // Zero stands for any normal.
    normal_insets: vec2u,
}

struct Bin {
    // The bits of the largest depth and of the largest distance, which order as the positive floats do.
    nearest_depth: atomic<u32>,
    far: atomic<u32>,
}

struct Bins {
    // Entries that lists have taken from `list_entries`.
    entries_taken: atomic<u32>,
    bounds: array<Bin>,
}

var<storage> light_spheres: array<vec4f>;
var<storage, read_write> block_bounds: array<BlockBounds>;
// Zeroed before the first step.
var<storage, read_write> bins: Bins;
var<storage, read_write> bin_masks: array<u32>;
// Each tile's or block's run of `list_entries` as start and length. A start of NONE means that it has no list.
var<storage, read_write> light_lists: array<vec2u>;
var<storage, read_write> list_entries: array<u32>;

// Keeps rounding in the bounds from cutting off a surface that lies on them.
const MARGIN = 1.00001;

// One thread for each block.
@compute @workgroup_size(8, 8)
fn bound_blocks(@builtin(global_invocation_id) thread: vec3u) {
    let corner = thread.xy * BLOCK;
    if any(corner / TILE >= tiling.tiles) {
        return;
    }
    var distances: array<f32, BLOCK.x * BLOCK.y>;
    var bounds = BlockBounds(HUGE, 0.0, 0u, vec2(0u));
    var normals = mat2x3(vec3(1.0), vec3(-1.0));
    for (var index = 0u; index < BLOCK.x * BLOCK.y; index++) {
        let pixel = corner + vec2(index % BLOCK.x, index / BLOCK.x);
        let depth = load_depth(min(pixel, view.size - 1u));
        let is_surface = depth > 0.0 && !outside_view(pixel);
        distances[index] = select(0.0, distance_from_depth(depth), is_surface);
        bounds.near = min(bounds.near, select(HUGE, distances[index] / MARGIN, is_surface));
        bounds.far = max(bounds.far, distances[index] * MARGIN);
        let normal = load_normal(min(pixel, view.size - 1u));
        normals[0] = select(normals[0], min(normals[0], normal), is_surface);
        normals[1] = select(normals[1], max(normals[1], normal), is_surface);
    }
    // Rounded outwards, with room for a layered material's normal, which isn't the G-buffer's to the last bit.
    let insets = mat2x3(0.5 + 0.5 * normals[0] - 0.003, 0.5 - 0.5 * normals[1] - 0.003);
    bounds.normal_insets = vec2(pack4x8unorm(vec4(insets[0], 0.0)), pack4x8unorm(vec4(insets[1], 0.0)));
    for (var index = 0u; index < BLOCK.x * BLOCK.y; index++) {
        bounds.occupied |= u32(distances[index] > 0.0) << slice_of(bounds.near, bounds.far, distances[index]);
    }
    store_bounds(corner, bounds);
}

fn store_bounds(corner: vec2u, bounds: BlockBounds) {
    block_bounds[block_index(corner)] = bounds;
    if bounds.far > 0.0 {
        let bin = bin_index(corner / TILE);
        atomicMax(&bins.bounds[bin].nearest_depth, bitcast<u32>(depth_from_distance(bounds.near)));
        atomicMax(&bins.bounds[bin].far, bitcast<u32>(bounds.far));
    }
}

fn reaches(beam: Beam, light: u32) -> bool {
    let span = span_in_sphere(beam, light_spheres[light]);
    if HAS_SPOT_LIGHTS && span.x <= span.y && lights[light].kind == LIGHT_SPOT {
        return in_cone(sphere_round(beam, span), lights[light]);
    }
    return span.x <= span.y;
}

// One thread for each bin and 32 lights. Neighbouring threads take the same lights, and so read them once.
@compute @workgroup_size(ITEM_GROUP)
fn bin_lights(@builtin(global_invocation_id) thread: vec3u) {
    let bin = item_index(thread) % (tiling.bins.x * tiling.bins.y);
    let word = item_index(thread) / (tiling.bins.x * tiling.bins.y);
    if word >= tiling.words {
        return;
    }
    let side = tiling.bin_tiles * TILE;
    let near = distance_from_depth(bitcast<f32>(atomicLoad(&bins.bounds[bin].nearest_depth)));
    let far = bitcast<f32>(atomicLoad(&bins.bounds[bin].far));
    let beam = beam_through(vec2(bin % tiling.bins.x, bin / tiling.bins.x) * side, vec2(side), near, far);
    var mask = 0u;
    for (var bit = 0u; bit < min(32u, light_set.count - 32u * word); bit++) {
        mask |= u32(reaches(beam, 32u * word + bit)) << bit;
    }
    bin_masks[bin * tiling.words + word] = mask;
}

struct Block {
    beam: Beam,
    occupied: u32,
    normals: mat2x3f,
}

fn load_block(tile: vec2u, block: u32) -> Block {
    let bounds = block_bounds[tile_index(tile) * BLOCKS_IN_TILE + block];
    let corner = tile * TILE + vec2(block % TILE_BLOCKS.x, block / TILE_BLOCKS.x) * BLOCK;
    let low = 2.0 * unpack4x8unorm(bounds.normal_insets.x).xyz - 1.0;
    let high = 1.0 - 2.0 * unpack4x8unorm(bounds.normal_insets.y).xyz;
    return Block(beam_through(corner, BLOCK, bounds.near, bounds.far), bounds.occupied, mat2x3(low, high));
}

fn lights_block(block: Block, light: Light, sphere: vec4f) -> bool {
    let beam = block.beam;
    let span = span_in_sphere(beam, sphere);
    let slices =
        (NONE << slice_of(beam.near, beam.far, span.x)) & (NONE >> (31u - slice_of(beam.near, beam.far, span.y)));
    if span.x > span.y || (slices & block.occupied) == 0u {
        return false;
    }
    let lit = sphere_round(beam, span);
    let toward_light = light.position - lit.xyz;
    let most_facing = dot(max(block.normals[0] * toward_light, block.normals[1] * toward_light), vec3(1.0));
    let is_in_front = most_facing + lit.w > 0.0 || light.kind == LIGHT_DIRECTIONAL;
    return is_in_front && (light.kind != LIGHT_SPOT || in_cone(lit, light));
}

// Pixels that most lights reach gain nothing from a list, and those that find no room must do without.
// Both are shaded from their bin's mask, so no light is ever dropped.
fn allocate_list(count: u32) -> vec2u {
    const ALWAYS_LISTED = 64u;
    let capacity = arrayLength(&list_entries);
    if count > max(light_set.count / 2u, ALWAYS_LISTED) || atomicLoad(&bins.entries_taken) > capacity {
        return vec2(NONE, 0u);
    }
    let start = atomicAdd(&bins.entries_taken, count);
    return select(vec2(start, count), vec2(NONE, 0u), start + count > capacity);
}
