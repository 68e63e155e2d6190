// Reads radiance between pixels. Not every adapter can filter single precision, so this loads each texel.

const RIGHT = vec2(1, 0);
const DOWN = vec2(0, 1);

fn load_clamped(image: texture_2d<f32>, pixel: vec2i, size: vec2u) -> vec4f {
    return textureLoad(image, clamp(pixel, vec2(0), vec2i(size) - 1), 0);
}

// Keys 1981, "Cubic Convolution Interpolation for Digital Image Processing". A `sharpness` of 0.5 is Catmull-Rom.
fn cubic_weights(t: f32, sharpness: f32) -> vec4f {
    let outer = -sharpness * t * (1.0 - t) * vec2(1.0 - t, t);
    let step = t * t * (3.0 - 2.0 * t);
    return vec4(outer.x, 1.0 - step - outer.y, step - outer.x, outer.y);
}

// The result stays within a factor `overshoot` of the four nearest texels, or a lamp would have a black ring.
fn sample_cubic(image: texture_2d<f32>, point: vec2f, size: vec2u, sharpness: f32, overshoot: f32) -> vec4f {
    let corner = vec2i(floor(point - 0.5));
    let across = cubic_weights(fract(point.x - 0.5), sharpness);
    let down = cubic_weights(fract(point.y - 0.5), sharpness);
    var sum = vec4(0.0);
    var lowest = vec4(3e38);
    var highest = vec4(0.0);
    for (var row = 0; row < 4; row++) {
        let texels = mat4x4(
            load_clamped(image, corner + vec2(-1, row - 1), size),
            load_clamped(image, corner + vec2(0, row - 1), size),
            load_clamped(image, corner + vec2(1, row - 1), size),
            load_clamped(image, corner + vec2(2, row - 1), size),
        );
        sum += texels * across * down[row];
        if row == 1 || row == 2 {
            lowest = min(lowest, min(texels[1], texels[2]));
            highest = max(highest, max(texels[1], texels[2]));
        }
    }
    return min(max(sum, lowest / overshoot), highest * overshoot);
}
