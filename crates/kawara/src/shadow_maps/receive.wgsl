// Looks the opaque surfaces up in the shadow maps.

#import lighting/lobes
#import material/gbuffer
#import shadow_maps/lookup

// What rounding in the stored sum may leave of a light that is taken away from it.
const ROUNDING = select(0.0, 0.02, THIN);

var direct_light: texture_2d<f32>;
// The fraction of `direct_light` that arrives, and in alpha that of the sun.
var mapped_shadows_out: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn receive(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy;
    if outside_view(pixel) || load_depth(pixel) == 0.0 {
        return;
    }
    var departure = departure_from(visible_point(pixel));
    // The very position that the lights were summed at, so that taking one away leaves nothing of it.
    let summed_at = position_at(pixel, load_depth(pixel));
    departure.retreat += departure.position - summed_at;
    departure.position = summed_at;
    let brdf = brdf_of(load_surface(pixel), toward_camera(pixel));
    // With no lights but the sun, it has one texel.
    let stored = textureLoad(direct_light, min(pixel, textureDimensions(direct_light) - 1u), 0).rgb;
    let fractions = mapped_fractions(departure, brdf, direct_radiance(stored, brdf));
    textureStore(mapped_shadows_out, pixel, saturate((fractions - ROUNDING) / (1.0 - ROUNDING)));
}
