// Lights the G-buffer from the lists of `list_tiles.wgsl`, or with every light.

#import lighting/shade

fn sum_listed_lights(pixel: vec2u, position: vec3f, brdf: Brdf, random: f32) -> DirectLight {
    return sum_lights(tile_cursor(pixel), position, brdf, PICKS, random);
}

// A workgroup is as wide as a block, so that the threads of a subgroup agree on which entries to skip.
@compute @workgroup_size(BLOCK.x, BLOCK.y * 2u)
fn shade(@builtin(global_invocation_id) thread: vec3u) {
    shade_pixel(thread.xy);
}
