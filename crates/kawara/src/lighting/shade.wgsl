// Tiled lighting of the G-buffer. Constants: CULLED, COUNTS, and PICKS, whether shadow rays follow. The file that
// imports it defines `fn sum_listed_lights(pixel: vec2u, position: vec3f, brdf: Brdf, random: f32) -> DirectLight`.

#import common/counters
#import lighting/direct
#import material/gbuffer

// Radiance from all lights but the sun, before shadows. Alpha is the index of the light to send a shadow ray to, or
// -1; with no shadow rays to follow, it is how many lights were evaluated. Read it with `direct_radiance`.
var direct_light_out: texture_storage_2d<rgba32float, write>;

fn shade_pixel(pixel: vec2u) {
    if outside_view(pixel) || load_depth(pixel) == 0.0 {
        return;
    }
    let surface = complete_surface(pixel, false);
    var sum = no_light(0.0);
    if !surface.unlit {
        var random = random_for(pixel, view.frame, PURPOSE_LIGHT_PICK);
        let brdf = brdf_of(surface, toward_camera(pixel));
        let position = position_at(pixel, load_depth(pixel));
        sum = sum_listed_lights(pixel, position, brdf, random_pair(&random).x);
        sum.picked = picked_light(sum, position, brdf.normal);
    }
    let stored = stored_direct_light(sum.radiance, sum.lobes, surface.layered);
    textureStore(direct_light_out, pixel, vec4(stored, select(f32(sum.evaluated), f32(i32(sum.picked)), PICKS)));
    if COUNTS {
        count(COUNTER_LIGHTS_EVALUATED, pixel, sum.evaluated);
        count(COUNTER_LIGHTS_CONTRIBUTING, pixel, sum.contributing);
    }
}
