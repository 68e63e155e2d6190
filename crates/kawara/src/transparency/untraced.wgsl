// Lights the layers where there are no rays.

#import transparency/shade

const TRACES = false;

fn trace_layer(layer: LitLayer, arriving: ptr<function, Arriving>) {}

@compute @workgroup_size(BLOCK.x, BLOCK.y * 2u)
fn shade(@builtin(global_invocation_id) thread: vec3u) {
    shade_layers(thread.xy);
}
