// Gives each tile a list of its lights, in which each entry says which of the tile's blocks the light reaches.

#import lighting/cull

const LIST_THREADS = 64u;

var<workgroup> thread_counts: array<u32, LIST_THREADS>;
var<workgroup> list: vec2u;
var<workgroup> blocks: array<Block, BLOCKS_IN_TILE>;

// Tests this thread's share of the bin's lights against the tile, and writes those that pass from `place` on,
// unless that is NONE. Gives their number.
fn gather_lights(tile: vec2u, beam: Beam, thread: u32, place: u32) -> u32 {
    let share = (tiling.words + LIST_THREADS - 1u) / LIST_THREADS;
    let masks = bin_index(tile) * tiling.words;
    var count = 0u;
    for (var word = thread * share; word < min((thread + 1u) * share, tiling.words); word++) {
        for (var mask = bin_masks[masks + word]; mask != 0u; mask &= mask - 1u) {
            let light = 32u * word + firstTrailingBit(mask);
            if reaches(beam, light) {
                if place != NONE {
                    list_entries[place + count] = light;
                }
                count++;
            }
        }
    }
    return count;
}

fn blocks_reached(index: u32) -> u32 {
    let sphere = light_spheres[index];
    let light = lights[index];
    var reached = 0u;
    for (var block = 0u; block < BLOCKS_IN_TILE; block++) {
        reached |= u32(lights_block(blocks[block], light, sphere)) << block;
    }
    return reached;
}

// One workgroup for each tile. It counts its lights before it writes them, which keeps them in order.
@compute @workgroup_size(LIST_THREADS)
fn list_lights(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = group.xy;
    var range = vec2(HUGE, 0.0);
    for (var block = 0u; block < BLOCKS_IN_TILE; block++) {
        let bounds = block_bounds[tile_index(tile) * BLOCKS_IN_TILE + block];
        range = vec2(min(range.x, bounds.near), max(range.y, bounds.far));
    }
    let beam = beam_through(tile * TILE, vec2(TILE), range.x, range.y);
    let count = gather_lights(tile, beam, thread, NONE);
    thread_counts[thread] = count;
    if thread < BLOCKS_IN_TILE {
        blocks[thread] = load_block(tile, thread);
    }
    workgroupBarrier();

    var before = 0u;
    for (var other = 0u; other < thread; other++) {
        before += thread_counts[other];
    }
    if thread == LIST_THREADS - 1u {
        list = allocate_list(before + count);
        light_lists[tile_index(tile)] = list;
    }
    let run = workgroupUniformLoad(&list);
    if run.y > 0u && count > 0u {
        gather_lights(tile, beam, thread, run.x + before);
    }
    storageBarrier();

    for (var place = run.x + thread; place - run.x < run.y; place += LIST_THREADS) {
        let light = list_entries[place];
        list_entries[place] = light << ENTRY_BLOCK_BITS | blocks_reached(light);
    }
}
