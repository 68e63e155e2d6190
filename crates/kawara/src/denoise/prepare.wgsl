// Packs the guides that all signals share.

#import material/brdf
#import material/gbuffer

var guide_out: texture_storage_2d<rg32uint, write>;
var face_normal_out: texture_storage_2d<r32uint, write>;

@compute @workgroup_size(8, 8)
fn prepare(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) {
        return;
    }
    var words = vec2(0u);
    if load_depth(pixel) > 0.0 && !load_plain_surface(pixel).unlit {
        let brdf = brdf_of(load_surface(pixel), toward_camera(pixel));
        let distance = distance_from_depth(load_depth(pixel));
        words = vec2(bitcast<u32>(distance), pack4x8snorm(vec4(brdf.normal, sharpest_roughness(brdf))));
        let glossy = luminance(glossy_albedo(brdf));
        let share = glossy / max(glossy + luminance(matte_albedo(brdf)), TINY);
        textureStore(face_normal_out, pixel, vec4(pack4x8snorm(vec4(visible_point(pixel).face_normal, share))));
    }
    textureStore(guide_out, pixel, vec4(words, 0u, 0u));
}
