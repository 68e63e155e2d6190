// Lottes 2009, "FXAA": finds the edge through a pixel, walks to its ends, and blends with the pixel across it.

#import anti_alias/resample
#import view

// An edge's least contrast: as a share of its bright side, and in the dark.
const RELATIVE_THRESHOLD = 0.125;
const THRESHOLD = 0.04;
// How far a lone pixel is blended away. More hides more sparkle, and blurs more texture.
const SUBPIXEL_BLEND = 0.4;
// Steps grow by a pixel after each four, so twelve reach 24 pixels.
const SEARCH_STEPS = 12;

var color: texture_2d<f32>;
var perceived: texture_2d<f32>;
var smoothed_out: texture_storage_2d<rgba32float, write>;

// A background that is left out counts as darker than black, so that black things have edges too.
fn luma(pixel: vec2i) -> f32 {
    let texel = load_clamped(perceived, pixel, view.size);
    return luminance(texel.rgb) + 0.5 * (texel.a - 1.0);
}

// The pixels to where the luma on the edge has left `level` by `tolerance`, and by how much it has.
fn find_end(pixel: vec2i, along: vec2i, across: vec2i, level: f32, tolerance: f32) -> vec2f {
    var distance = 0;
    var change = 0.0;
    for (var step = 0; step < SEARCH_STEPS && abs(change) < tolerance; step++) {
        distance += 1 + step / 4;
        change = 0.5 * (luma(pixel + along * distance) + luma(pixel + along * distance + across)) - level;
    }
    return vec2(f32(distance) - 0.5, change);
}

fn smooth_pixel(pixel: vec2i) -> vec4f {
    let own = textureLoad(color, pixel, 0);
    let center = luma(pixel);
    // West, east, north, south.
    let sides = vec4(luma(pixel - RIGHT), luma(pixel + RIGHT), luma(pixel - DOWN), luma(pixel + DOWN));
    let brightest = max(largest(sides.xyz), max(sides.w, center));
    let contrast = brightest + max(largest(-sides.xyz), max(-sides.w, -center));
    if contrast < max(THRESHOLD, RELATIVE_THRESHOLD * brightest) {
        return own;
    }

    // North-west, north-east, south-west, south-east.
    let corners = vec4(luma(pixel - 1), luma(pixel + vec2(1, -1)), luma(pixel + vec2(-1, 1)), luma(pixel + 1));
    let bend_down = vec3(corners.xy + corners.zw, sides.z + sides.w) - 2.0 * vec3(sides.xy, center);
    let bend_right = vec3(corners.xz + corners.yw, sides.x + sides.y) - 2.0 * vec3(sides.zw, center);
    let is_level = dot(abs(bend_down) - abs(bend_right), vec3(1.0, 1.0, 2.0)) >= 0.0;
    let along = select(DOWN, RIGHT, is_level);
    let steps = select(sides.xy, sides.zw, is_level) - center;
    let is_before = abs(steps.x) >= abs(steps.y);
    let across = along.yx * select(1, -1, is_before);
    let step = select(steps.y, steps.x, is_before);

    let back = find_end(pixel, -along, across, center + 0.5 * step, 0.25 * abs(step));
    let ahead = find_end(pixel, along, across, center + 0.5 * step, 0.25 * abs(step));
    let nearer = select(ahead, back, back.x < ahead.x);
    // The true edge cuts this pixel only if the other side takes over its row at the nearer end.
    let covered = select(0.0, 0.5 - nearer.x / (back.x + ahead.x), nearer.y * step > 0.0);

    let surroundings = dot(2.0 * sides + corners, vec4(1.0 / 12.0));
    let alone = square(smoothstep(0.0, 1.0, abs(surroundings - center) / contrast));
    return mix(own, load_clamped(color, pixel + across, view.size), max(covered, SUBPIXEL_BLEND * alone));
}

@compute @workgroup_size(8, 8)
fn blend(@builtin(global_invocation_id) thread: vec3u) {
    if !outside_view(thread.xy) {
        textureStore(smoothed_out, thread.xy, smooth_pixel(vec2i(thread.xy)));
    }
}
