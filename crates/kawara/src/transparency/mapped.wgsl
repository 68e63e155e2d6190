// Lights the layers where there are shadow maps in place of rays.

#import shadow_maps/lookup
#import transparency/shade

const TRACES = false;

fn trace_layer(layer: LitLayer, unblocked: Arriving) -> Arriving {
    let fractions = mapped_fractions(layer_departure(layer), layer.brdf, layer.direct);
    return Arriving(fractions.aaa, fractions.rgb, unblocked.matte, unblocked.glossy, unblocked.refracted);
}

@compute @workgroup_size(BLOCK.x, BLOCK.y * 2u)
fn shade(@builtin(global_invocation_id) thread: vec3u) {
    shade_layers(thread.xy);
}
