// Radiance on a scale where equal steps look about equal, so that edges are found where the picture will show them.

#import view

var<storage> exposure: f32;
var color: texture_2d<f32>;
var perceived_out: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn perceive(@builtin(global_invocation_id) thread: vec3u) {
    if !outside_view(thread.xy) {
        let texel = textureLoad(color, thread.xy, 0);
        let light = clamp(texel.rgb * exposure, vec3(0.0), vec3(HUGE));
        textureStore(perceived_out, thread.xy, vec4(sqrt(light / (0.5 + light)), texel.a));
    }
}
