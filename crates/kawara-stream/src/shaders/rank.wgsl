// Turns the marks that sampling left into a queue of requests, most urgent first, by a counting sort on an 8-bit score.
// Marks that don't fit in the queue stay, and rise in score, until a later frame has room for them.

struct Queue {
    // May be more than `requests` holds.
    total: u32,
    // For each score, first how many tiles have it, and then where the next of them goes.
    next: array<atomic<u32>, 256>,
    // A score above 24 bits of tile.
    requests: array<u32>,
}

@group(0) @binding(0) var<storage> stream_state: StreamState;
@group(0) @binding(1) var<storage, read_write> marks: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> queue: Queue;

// A mark's first word counts the frames that it has waited above this bit. Each is worth a quarter of all scores.
const wait_shift = 28u;

fn texture_of_tile(tile: u32) -> StreamTexture {
    var id = 0u;
    let count = arrayLength(&stream_state.records);
    for (var step = 1u << firstLeadingBit(count); step != 0u; step >>= 1u) {
        if id + step < count && stream_state.records[id + step].first_tile[0] <= tile {
            id += step;
        }
    }
    return stream_texture(id);
}

fn urgency(tile: u32) -> u32 {
    if 2u * tile >= arrayLength(&marks) {
        return 0u;
    }
    return atomicLoad(&marks[2u * tile + 1u]);
}

fn score(tile: u32) -> u32 {
    let texture = texture_of_tile(tile);
    let word = atomicLoad(&marks[2u * tile]);
    let nearness = f32(urgency(tile)) / 255.0;
    let fineness = 1.0 - f32(stream_mip_of_tile(texture, tile)) / f32(texture.first_pinned_mip);
    let coverage = saturate(f32(word & ((1u << wait_shift) - 1u)) / f32(stream_full_coverage));
    let weighted = dot(stream_state.frame.weights, vec3f(nearness, fineness, sqrt(coverage)));
    return min(u32(255.0 * weighted) + 64u * (word >> wait_shift), 255u);
}

// At region grain: moves each region's mark to the tile that holds it at the finest mip wanted.
@compute @workgroup_size(256)
fn resolve_regions(@builtin(global_invocation_id) id: vec3u) {
    let region = id.x;
    let mark = urgency(region);
    if mark <= 255u {
        return;
    }
    let texture = texture_of_tile(region);
    let mip = 31u - (mark >> 8u);
    let origin = stream_tile_origin(texture, 0u, region - stream_state.records[texture.id].first_tile[0]);
    let tile = stream_tile(texture, vec2f(origin >> vec2u(mip)), mip).index;
    atomicStore(&marks[2u * region + 1u], 0u);
    atomicAdd(&marks[2u * tile], atomicExchange(&marks[2u * region], 0u));
    atomicMax(&marks[2u * tile + 1u], mark & 255u);
}

@compute @workgroup_size(256)
fn count(@builtin(global_invocation_id) id: vec3u) {
    if urgency(id.x) != 0u {
        atomicAdd(&queue.next[score(id.x)], 1u);
    }
}

var<workgroup> counts: array<u32, 256>;

// One workgroup, with an invocation for each score.
@compute @workgroup_size(256)
fn sum_counts(@builtin(local_invocation_index) own: u32) {
    counts[own] = atomicLoad(&queue.next[own]);
    workgroupBarrier();
    var before = 0u;
    for (var higher = own + 1u; higher < 256u; higher++) {
        before += counts[higher];
    }
    atomicStore(&queue.next[own], before);
    if own == 0u {
        queue.total = before + counts[0];
    }
}

@compute @workgroup_size(256)
fn enqueue(@builtin(global_invocation_id) id: vec3u) {
    let tile = id.x;
    if urgency(tile) == 0u {
        return;
    }
    let own = score(tile);
    let position = atomicAdd(&queue.next[own], 1u);
    if position < arrayLength(&queue.requests) {
        queue.requests[position] = (own << 24u) | tile;
        atomicStore(&marks[2u * tile], 0u);
        atomicStore(&marks[2u * tile + 1u], 0u);
    } else if (atomicLoad(&marks[2u * tile]) >> wait_shift) < 4u {
        atomicAdd(&marks[2u * tile], 1u << wait_shift);
    }
}
