// Where layers make up most of a pixel, puts the one that tips the balance into the G-buffer. Lighting is done by
// now, so this is for all that follows: anti-aliasing, metering, inspection and the host.
// Constant: SEES_THROUGH, whether clear thin glass counts as what it shows, and not as a surface.

#import material/resolve
#import transparency/layers

var<storage, read_write> visibility_out: array<vec2u>;

@compute @workgroup_size(8, 8)
fn promote(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) {
        return;
    }
    let stack = stack_at(pixel);
    var chosen = Layer();
    let is_alone = visibility_out[visibility_index(pixel)].y == 0u;
    if stack.length > 0u && is_alone && (!SEES_THROUGH || view.transparent_background != 0u) {
        chosen = layers[stack.first];
    }
    var passing = 1.0;
    for (var place = stack.first; place < stack.first + stack.length && passing > 0.5; place++) {
        let point = layer_point(pixel, layers[place]);
        let tint = surface_tint(point, pixel_footprint(pixel, point));
        let is_thin = materials[instances[point.instance].material].thickness == 0.0;
        passing *= 1.0 - tint.a * (1.0 - luminance(tint.rgb) * f32(SEES_THROUGH && is_thin));
        if passing <= 0.5 {
            chosen = layers[place];
        }
    }
    if chosen.triangle != 0u {
        let point = layer_point(pixel, chosen);
        store_surface(pixel, point, evaluate_material(point, pixel_footprint(pixel, point)));
        textureStore(depth_out, pixel, vec4(chosen.depth));
        visibility_out[visibility_index(pixel)] = vec2(chosen.triangle - 1u, bitcast<u32>(chosen.depth));
    }
}
