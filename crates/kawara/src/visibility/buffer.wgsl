// The visibility buffer: for each pixel, the nearest triangle's id and, in the high word, its depth.

#import view

var<storage> visibility: array<vec2u>;

fn visibility_index(pixel: vec2u) -> u32 {
    return pixel.y * view.size.x + pixel.x;
}

// Zero for the background.
fn visible_depth(pixel: vec2u) -> f32 {
    return bitcast<f32>(visibility[visibility_index(pixel)].y);
}

fn visible_id(pixel: vec2u) -> u32 {
    return visibility[visibility_index(pixel)].x;
}
