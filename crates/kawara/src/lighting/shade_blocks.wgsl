// Lights the G-buffer from the lists of `list_blocks.wgsl`.

#import lighting/shade

fn sum_listed_lights(pixel: vec2u, position: vec3f, brdf: Brdf, random: f32) -> DirectLight {
    let list = light_lists[subgroupBroadcastFirst(block_index(pixel))];
    if list.x == NONE {
        return sum_lights(bin_cursor(pixel), position, brdf, PICKS, random);
    }
    var sum = no_light(random);
    for (var place = list.x; place < list.x + list.y; place++) {
        add_light(&sum, list_entries[subgroupBroadcastFirst(place)], position, brdf, PICKS);
    }
    return sum;
}

// One workgroup for each block.
@compute @workgroup_size(BLOCK.x * BLOCK.y)
fn shade(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let block = vec2(group.x, interleaved(group.y, tiling.tiles.y * TILE_BLOCKS.y));
    // Eight threads in a row take 4x2 pixels, which a light misses altogether more often than 8x1.
    shade_pixel(block * BLOCK + vec2(thread % 4u + thread / 16u * 4u, thread / 4u % 4u));
}
