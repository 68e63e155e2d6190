// Tiled lighting of the G-buffer. Constant: PICKS, whether shadow rays follow.

#import common/counters
#import lighting/direct
#import material/gbuffer

// Radiance from all lights but the sun, before shadows. Alpha is the index of the light to send a shadow ray to, or
// -1; with no shadow rays to follow, it is how many lights were evaluated. Read it with `direct_radiance`.
var direct_light_out: texture_storage_2d<rgba32float, write>;

// A workgroup is as wide as a block, so that the threads of a subgroup agree on which entries to skip.
@compute @workgroup_size(BLOCK.x, BLOCK.y * 2u)
fn shade(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) || load_depth(pixel) == 0.0 {
        return;
    }
    let surface = complete_surface(pixel, false);
    var sum = DirectLight(vec3(0.0), NONE, 0.0, 0u, 0u, mat3x3f());
    if !surface.unlit {
        var random = random_for(pixel, view.frame, PURPOSE_LIGHT_PICK);
        let brdf = brdf_of(surface, toward_camera(pixel));
        sum = sum_lights(pixel, position_at(pixel, load_depth(pixel)), brdf, PICKS, random_pair(&random).x);
    }
    let stored = stored_direct_light(sum.radiance, sum.lobes, surface.layered);
    textureStore(direct_light_out, pixel, vec4(stored, select(f32(sum.evaluated), f32(i32(sum.picked)), PICKS)));
    if COUNTS {
        count(COUNTER_LIGHTS_EVALUATED, pixel, sum.evaluated);
        count(COUNTER_LIGHTS_CONTRIBUTING, pixel, sum.contributing);
    }
}
