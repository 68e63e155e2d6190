// Lights the layers where there are no rays.

#import transparency/shade

const TRACES = false;

fn trace_layer(layer: LitLayer, unblocked: Arriving) -> Arriving {
    return unblocked;
}

@compute @workgroup_size(BLOCK.x, BLOCK.y * 2u)
fn shade(@builtin(global_invocation_id) thread: vec3u) {
    shade_layers(thread.xy);
}
