// Rasterises into a shadow map, with `view` at the light. Constant: MASKED, whether the surfaces have holes.

#import material/surface
#import shadow_maps/depths
#import shadow_maps/texel
#import visibility/rasterize

fn write_fragment(pixel: vec2u, id: u32, distance: f32) {
    let index = texel_index(pixel);
    let texel = shadow_texel(distance);
    // Most fragments are hidden already, and reading is quicker than an alpha test or an atomic write.
    if texel > atomicLoad(&shadow_depths_out[index]) && (!MASKED || is_solid_at(pixel, id)) {
        atomicMax(&shadow_depths_out[index], texel);
    }
}
