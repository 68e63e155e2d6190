// Rasterises into the visibility buffer. Constant: MASKED, whether the surfaces have holes.
//
// The largest 64-bit value is the nearest triangle, and of two at one depth the later in the scene, so the result
// doesn't depend on the order in which threads run.

#import material/surface
#import visibility/buffer
#import visibility/rasterize

var<storage, read_write> visibility_out: array<atomic<u64>>;

fn write_fragment(pixel: vec2u, id: u32, distance: f32) {
    let depth = depth_from_distance(distance);
    if !MASKED || is_solid_at(pixel, id) {
        atomicMax(&visibility_out[visibility_index(pixel)], u64(bitcast<u32>(depth)) << 32u | u64(id));
    }
}
