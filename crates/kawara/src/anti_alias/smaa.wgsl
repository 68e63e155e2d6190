// SMAA 1x: Jimenez et al. 2012, "SMAA: Enhanced Subpixel Morphological Antialiasing".
//
// Edges between pixels form paths along the grid. Each straight run or staircase is replaced by the line that it
// most likely came from, and a pixel takes from its neighbour the area that the line cuts off. The paper looks those
// areas up in tables; here they are integrated in closed form. A "corner" is a point of the grid, named after the
// pixel to its lower right.

#import anti_alias/resample
#import view

const THRESHOLD = 0.06;
// An edge is dropped beside one with this many times its contrast.
const CONTRAST_ADAPTATION = 2.0;
// How far a path is followed each way, in edges.
const LONGEST_RUN = 32;
const LONGEST_STAIRS = 24;
// Shorter staircases are treated as runs.
const SHORTEST_STAIRS = 6;
// The share of blending that is left at a true corner of a shape.
const CORNER_ROUNDING = 0.25;

var color: texture_2d<f32>;
var perceived: texture_2d<f32>;
// Bit 0 is an edge on the pixel's left, and bit 1 one on its top.
var edges: texture_2d<u32>;
var edges_out: texture_storage_2d<r32uint, write>;
// What the pixel takes from the one above and gives to it; then the same for the one on its left.
var edge_areas: texture_2d<f32>;
var edge_areas_out: texture_storage_2d<rgba8unorm, write>;
var smoothed_out: texture_storage_2d<rgba32float, write>;

// Across the pixel's left and top sides.
fn contrasts(left_of: vec2i, top_of: vec2i) -> vec2f {
    let left = abs(load_clamped(perceived, left_of, view.size) - load_clamped(perceived, left_of - RIGHT, view.size));
    let top = abs(load_clamped(perceived, top_of, view.size) - load_clamped(perceived, top_of - DOWN, view.size));
    return vec2(max(largest(left.rgb), left.a), max(largest(top.rgb), top.a));
}

@compute @workgroup_size(8, 8)
fn find_edges(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    let own = contrasts(pixel, pixel);
    var found = vec2u(own >= vec2(THRESHOLD));
    if any(found != vec2(0u)) {
        let near = max(own, max(contrasts(pixel + RIGHT, pixel + DOWN), contrasts(pixel - RIGHT, pixel - DOWN)));
        found &= vec2u(CONTRAST_ADAPTATION * own >= vec2(max(near.x, near.y)));
    }
    textureStore(edges_out, pixel, vec4(found.x | found.y << 1u));
}

// Whether an edge leaves a corner in a direction.
fn has_edge(corner: vec2i, direction: vec2i) -> bool {
    let pixel = min(corner, corner + direction);
    return !outside_view(vec2u(pixel)) && (textureLoad(edges, pixel, 0).x & select(1u, 2u, direction.y == 0)) != 0u;
}

// How many more edges follow in a straight line before another crosses it.
fn follow_run(start: vec2i, along: vec2i) -> i32 {
    var length = 0;
    for (; length < LONGEST_RUN; length++) {
        let corner = start + along * length;
        if !has_edge(corner, along) || has_edge(corner, along.yx) || has_edge(corner, -along.yx) {
            break;
        }
    }
    return length;
}

// The area between a run and a line that falls from half a pixel at its end to nothing at its middle, over the edge
// that is `distance` from that end.
fn wedge_area(distance: i32, length: f32) -> f32 {
    let span = min(vec2(0.0, 1.0) + f32(distance), vec2(0.5 * length));
    return (span.y - span.x) * (0.5 - 0.5 * (span.x + span.y) / length);
}

// The areas cut from the pixel and from its neighbour, where the edge from its corner is part of a straight run.
fn run_areas(pixel: vec2i, along: vec2i) -> vec2f {
    let inward = along.yx;
    let distances = vec2(follow_run(pixel, -along), follow_run(pixel + along, along));
    let first = pixel - along * distances.x;
    let last = pixel + along * (distances.y + 1);
    let length = f32(distances.x + distances.y + 1);

    // Which way the path turns at each end: 1 into the pixel's row, -1 into its neighbour's. Where it forks, it is
    // taken to be the next step of a slope.
    let turns_in = vec2(has_edge(first, inward), has_edge(last, inward));
    let turns_out = vec2(has_edge(first, -inward), has_edge(last, -inward));
    let plain_turns = vec2f(turns_in) - vec2f(turns_out);
    let turns = select(plain_turns, -plain_turns.yx, turns_in & turns_out);

    var wedges = vec2(wedge_area(distances.x, length), wedge_area(distances.y, length));
    if turns.x == turns.y {
        // A short U is more likely round than pointed.
        wedges = mix(sqrt(0.5 * wedges), wedges, saturate(length / f32(LONGEST_RUN)));
    }
    // A turn that goes on for a second edge is a corner of the shape, and no step of a slope.
    let goes_in = vec2(has_edge(first + inward, inward), has_edge(last + inward, inward));
    let goes_out = vec2(has_edge(first - inward, -inward), has_edge(last - inward, -inward));
    return vec2(
        dot(wedges * saturate(turns), select(vec2(1.0), vec2(CORNER_ROUNDING), goes_in)),
        dot(wedges * saturate(-turns), select(vec2(1.0), vec2(CORNER_ROUNDING), goes_out)),
    );
}

// How many more edges alternate between `rise` and `along`, and how far the line there lies towards `rise` from the
// diagonal through their middles. Where a step is doubled, the line passes through the middle of that.
fn follow_stairs(start: vec2i, along: vec2i, rise: vec2i) -> vec2f {
    var corner = start;
    var last = along;
    for (var length = 0; length < LONGEST_STAIRS; length++) {
        let next = along + rise - last;
        if !has_edge(corner, next) {
            let is_doubled = has_edge(corner, last) && !has_edge(corner + last, -next);
            return vec2(f32(length), select(0.0, f32(length & 1) - 0.5, is_doubled));
        }
        corner += next;
        last = next;
    }
    return vec2(f32(LONGEST_STAIRS), 0.0);
}

fn areas_of_edge(pixel: vec2i, along: vec2i) -> vec2f {
    if !has_edge(pixel, along) {
        return vec2(0.0);
    }
    for (var side = -1; side <= 1; side += 2) {
        let rise = along.yx * side;
        let back = follow_stairs(pixel, -along, -rise);
        let ahead = follow_stairs(pixel + along, along, rise);
        let length = back.x + ahead.x + 1.0;
        if length >= f32(SHORTEST_STAIRS) {
            // A diagonal cuts a triangle from both pixels. Its level edges account for all of them.
            let inward = f32(side) * mix(-back.y, ahead.y, (back.x + 0.5) / length);
            return 0.5 * vec2(square(0.5 + inward), square(0.5 - inward)) * f32(along.x);
        }
    }
    return run_areas(pixel, along);
}

@compute @workgroup_size(8, 8)
fn measure_areas(@builtin(global_invocation_id) thread: vec3u) {
    if !outside_view(thread.xy) {
        let pixel = vec2i(thread.xy);
        textureStore(edge_areas_out, pixel, vec4(areas_of_edge(pixel, RIGHT), areas_of_edge(pixel, DOWN)));
    }
}

@compute @workgroup_size(8, 8)
fn blend(@builtin(global_invocation_id) thread: vec3u) {
    if outside_view(thread.xy) {
        return;
    }
    let pixel = vec2i(thread.xy);
    let own = textureLoad(edge_areas, pixel, 0);
    let vertical = vec2(own.x, load_clamped(edge_areas, pixel + DOWN, view.size).y);
    let horizontal = vec2(own.z, load_clamped(edge_areas, pixel + RIGHT, view.size).w);
    // Both axes describe the same cut, so only the stronger counts.
    let is_vertical = max(vertical.x, vertical.y) >= max(horizontal.x, horizontal.y);
    let shares = min(select(horizontal, vertical, is_vertical), vec2(0.5));
    var smoothed = textureLoad(color, pixel, 0);
    if any(shares > vec2(0.0)) {
        let axis = select(RIGHT, DOWN, is_vertical);
        smoothed = smoothed * (1.0 - shares.x - shares.y)
            + load_clamped(color, pixel - axis, view.size) * shares.x
            + load_clamped(color, pixel + axis, view.size) * shares.y;
    }
    textureStore(smoothed_out, pixel, smoothed);
}
