// The radiance cache's table: a spatial hash of cells that grow with their distance from the camera.
// Binder et al. 2019, "Massively Parallel Path Space Filtering".
//
// Nothing that can be read from it depends on the order in which threads run: sums are whole numbers, and they
// become visible only in the next frame.

#import common/random
#import view

// A key lives in one bucket, whose keys stay packed at its start. It is large enough never to fill by chance.
const BUCKET_SLOTS = 16u;
// A cell's side is at most this share of its distance, and more than half of it.
const CELL_ANGLE = 0.025;
// How many kinds of ray are told apart at one place.
const OUTLOOKS = 24u;
// A cell is believed once it has this many samples. Few will do, since a pixel's rays meet many cells.
const TRUSTED_SAMPLES = 2.5;
// Sums count in steps of this many cd/m², in 64 bits.
const SUM_STEP = 1.0 / 67108864.0;
const LARGEST_SAMPLE = 4e9;

struct Cell {
    // Mean reflected radiance over albedo, along the rays that come by, and the number of samples in it.
    mean: vec4f,
    // Of this frame's samples: the low and the high word of each colour.
    sums: array<atomic<u32>, 6>,
    count: atomic<u32>,
    // Frames since a path came by.
    idle: atomic<u32>,
}

// Zero is an empty slot.
var<storage, read_write> cache_keys: array<atomic<u32>>;
var<storage, read_write> cache_cells: array<Cell>;

fn cell_level(position: vec3f) -> i32 {
    return i32(floor(log2(max(CELL_ANGLE * length(position), 1e-7))));
}

// The slot of the cell that holds a point of a surface, for rays of one `outlook`.
// It is NONE if there is none and `adds` is false.
fn find_cell(position: vec3f, normal: vec3f, outlook: u32, adds: bool) -> u32 {
    let level = cell_level(position);
    // Walls and floors tend to lie at round numbers, which the offset keeps off the cells' borders.
    let place = bitcast<vec3u>(vec3i(floor(ldexp(position + view.eye, vec3(-level)) + 0.37)));
    let facing = dot(vec3u(round(1.3 * normal) + 1.0), vec3(1u, 3u, 9u));
    let kind = facing + 27u * (outlook + OUTLOOKS * u32(level + 64));
    let bucket = hash(place.x + hash(place.y + hash(place.z + hash(kind)))) % (arrayLength(&cache_keys) / BUCKET_SLOTS);
    let key = max(hash(dot(vec4(place, kind), vec4(0x9e3779b1u, 0x85ebca77u, 0xc2b2ae3du, 0x27d4eb2fu))), 1u);
    for (var slot = bucket * BUCKET_SLOTS; slot < (bucket + 1u) * BUCKET_SLOTS; slot++) {
        var found = atomicLoad(&cache_keys[slot]);
        while found == 0u && adds {
            let swap = atomicCompareExchangeWeak(&cache_keys[slot], 0u, key);
            found = select(swap.old_value, key, swap.exchanged);
        }
        if found == key || found == 0u {
            return select(NONE, slot, found == key);
        }
    }
    return NONE;
}

fn add_to_cell(slot: u32, radiance: vec3f) {
    let steps = clamp(radiance, vec3(0.0), vec3(LARGEST_SAMPLE)) / SUM_STEP;
    let high = floor(steps / 4294967296.0);
    let low = vec3u(steps - high * 4294967296.0);
    for (var color = 0u; color < 3u; color++) {
        let before = atomicAdd(&cache_cells[slot].sums[2u * color], low[color]);
        let carried = u32(high[color]) + u32(before + low[color] < before);
        if carried > 0u {
            atomicAdd(&cache_cells[slot].sums[2u * color + 1u], carried);
        }
    }
    atomicAdd(&cache_cells[slot].count, 1u);
}

// A cell that no path has come by for this many frames is dropped.
const IDLE_FRAMES = 32u;

// What a frame leaves of the weight of a cell's samples. Zero empties the cache.
var<uniform> weight_kept: f32;

// One thread for each bucket adds the last frame's samples to the means, and closes the gaps of dropped cells.
@compute @workgroup_size(64)
fn refresh(@builtin(global_invocation_id) thread: vec3u) {
    var kept = thread.x * BUCKET_SLOTS;
    if kept >= arrayLength(&cache_keys) {
        return;
    }
    for (var slot = kept; slot < (thread.x + 1u) * BUCKET_SLOTS && atomicLoad(&cache_keys[slot]) != 0u; slot++) {
        var sum: vec3f;
        for (var color = 0u; color < 3u; color++) {
            let low = atomicExchange(&cache_cells[slot].sums[2u * color], 0u);
            let high = atomicExchange(&cache_cells[slot].sums[2u * color + 1u], 0u);
            sum[color] = (f32(high) * 4294967296.0 + f32(low)) * SUM_STEP;
        }
        let old = cache_cells[slot].mean;
        let count = old.w + f32(atomicExchange(&cache_cells[slot].count, 0u));
        let idle = atomicExchange(&cache_cells[slot].idle, 0u) + 1u;
        let key = atomicExchange(&cache_keys[slot], 0u);
        cache_cells[slot].mean = vec4(0.0);
        if idle < IDLE_FRAMES && weight_kept > 0.0 {
            cache_cells[kept].mean = vec4((old.rgb * old.w + sum) / max(count, TINY), count * weight_kept);
            atomicStore(&cache_cells[kept].idle, idle);
            atomicStore(&cache_keys[kept], key);
            kept++;
        }
    }
}
