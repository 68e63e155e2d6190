// The first step of light culling, for the layers in place of the G-buffer.

#import lighting/cull
#import transparency/layers

fn stack_in_block(corner: vec2u, index: u32) -> Stack {
    let pixel = corner + vec2(index % BLOCK.x, index / BLOCK.x);
    if outside_view(pixel) {
        return Stack();
    }
    return stack_at(pixel);
}

// One thread for each block.
@compute @workgroup_size(8, 8)
fn bound_layers(@builtin(global_invocation_id) thread: vec3u) {
    let corner = thread.xy * BLOCK;
    if any(corner / TILE >= tiling.tiles) {
        return;
    }
    var bounds = BlockBounds(HUGE, 0.0, 0u, vec2(0u));
    for (var index = 0u; index < BLOCK.x * BLOCK.y; index++) {
        let stack = stack_in_block(corner, index);
        if stack.length > 0u {
            bounds.near = min(bounds.near, distance_from_depth(layers[stack.first].depth) / MARGIN);
            bounds.far = max(bounds.far, distance_from_depth(layers[stack.first + stack.length - 1u].depth) * MARGIN);
        }
    }
    for (var index = 0u; index < BLOCK.x * BLOCK.y && bounds.far > 0.0; index++) {
        let stack = stack_in_block(corner, index);
        for (var place = stack.first; place < stack.first + stack.length; place++) {
            bounds.occupied |= 1u << slice_of(bounds.near, bounds.far, distance_from_depth(layers[place].depth));
        }
    }
    store_bounds(corner, bounds);
}
