// Brings one frame to the output's size, for the methods that have no history to take detail from.

#import anti_alias/resample
#import view

var color: texture_2d<f32>;
var enlarged_out: texture_storage_2d<rgba32float, write>;

@compute @workgroup_size(8, 8)
fn enlarge(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < view.output_size) {
        let point = (vec2f(thread.xy) + 0.5) * vec2f(view.size) / vec2f(view.output_size);
        textureStore(enlarged_out, thread.xy, sample_cubic(color, point - view.jitter, view.size, 0.5, 1.0));
    }
}
