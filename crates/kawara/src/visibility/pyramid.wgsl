// The farthest depth in squares of 4, 16, 64 and 256 pixels, one level after another in one buffer.

#import visibility/buffer

const PYRAMID_LEVELS = 4u;
// The most cells that a test reads along each axis, but at the top level.
const PYRAMID_SPAN = 8.0;

var<storage, read_write> depth_pyramid: array<f32>;
var<uniform> pyramid_level: u32;

fn cell_side(level: u32) -> u32 {
    return 4u << (2u * level);
}

fn level_size(level: u32) -> vec2u {
    return (view.size + cell_side(level) - 1u) >> vec2(2u + 2u * level);
}

fn level_start(level: u32) -> u32 {
    var start = 0u;
    for (var finer = 0u; finer < level; finer++) {
        start += level_size(finer).x * level_size(finer).y;
    }
    return start;
}

@compute @workgroup_size(8, 8)
fn reduce(@builtin(global_invocation_id) thread: vec3u) {
    let size = level_size(pyramid_level);
    if any(thread.xy >= size) {
        return;
    }
    let finer = max(pyramid_level, 1u) - 1u;
    let finer_size = select(level_size(finer), view.size, pyramid_level == 0u);
    let finer_start = level_start(finer);
    var farthest = 1.0;
    for (var index = 0u; index < 16u; index++) {
        let cell = min(4u * thread.xy + vec2(index % 4u, index / 4u), finer_size - 1u);
        if pyramid_level == 0u {
            farthest = min(farthest, visible_depth(cell));
        } else {
            farthest = min(farthest, depth_pyramid[finer_start + cell.y * finer_size.x + cell.x]);
        }
    }
    depth_pyramid[level_start(pyramid_level) + thread.y * size.x + thread.x] = farthest;
}

// Whether every pixel of a rectangle of the screen is nearer than `depth`.
fn pyramid_hides(low: vec2f, high: vec2f, depth: f32) -> bool {
    let first_pixel = clamp(low, vec2(0.0), vec2f(view.size - 1u));
    let last_pixel = clamp(high, vec2(0.0), vec2f(view.size - 1u));
    let extent = max(last_pixel.x - first_pixel.x, last_pixel.y - first_pixel.y);
    var level = 0u;
    while level < PYRAMID_LEVELS - 1u && extent > PYRAMID_SPAN * f32(cell_side(level)) {
        level++;
    }
    let first = vec2u(first_pixel) / cell_side(level);
    let last = vec2u(last_pixel) / cell_side(level);
    let start = level_start(level);
    for (var y = first.y; y <= last.y; y++) {
        for (var x = first.x; x <= last.x; x++) {
            if depth_pyramid[start + y * level_size(level).x + x] <= depth {
                return false;
            }
        }
    }
    return true;
}
