// Gives each block a list of its own, for adapters that run shaders on a CPU. Those pay for every entry that a pixel
// skips, and for every load whose address they don't know to be the same across a subgroup.

#import lighting/cull

// As `light_lists`, for each bin.
var<storage, read_write> bin_lists: array<vec2u>;

// One thread for each bin. It saves each of the bin's tiles a walk over the mask, most of whose words are zero.
@compute @workgroup_size(BLOCKS_IN_TILE)
fn list_bins(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x >= tiling.bins.x * tiling.bins.y {
        return;
    }
    let masks = thread.x * tiling.words;
    var count = 0u;
    for (var word = 0u; word < tiling.words; word++) {
        count += countOneBits(bin_masks[masks + word]);
    }
    let list = allocate_list(count);
    bin_lists[thread.x] = list;
    var place = list.x;
    for (var word = 0u; place - list.x < list.y; word++) {
        for (var mask = bin_masks[masks + word]; mask != 0u; mask &= mask - 1u) {
            list_entries[place] = 32u * word + firstTrailingBit(mask);
            place++;
        }
    }
}

// One workgroup for each tile, and one thread for each of its blocks.
@compute @workgroup_size(BLOCKS_IN_TILE)
fn list_lights(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = vec2(group.x, interleaved(group.y, tiling.tiles.y));
    let block = load_block(tile, thread);
    let candidates = bin_lists[bin_index(tile)];
    var list = candidates;
    if candidates.x != NONE {
        // Room for all of the bin's lights saves testing them twice.
        list = vec2(allocate_list(candidates.y).x, 0u);
    }
    for (var place = 0u; place < candidates.y && list.x != NONE; place++) {
        let light = list_entries[subgroupBroadcastFirst(candidates.x + place)];
        if lights_block(block, lights[light], light_spheres[light]) {
            list_entries[list.x + list.y] = light;
            list.y++;
        }
    }
    light_lists[tile_index(tile) * BLOCKS_IN_TILE + thread] = list;
}
