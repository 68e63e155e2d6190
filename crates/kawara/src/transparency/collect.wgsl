// Fills the stacks by rasterising three times: to count each pixel's fragments, to sort their depths, and to put
// their ids beside those. A chain of atomic maxima keeps the largest values in order, whichever thread comes first
// (Liu et al. 2010, "FreePipe"). All three rounds are one pipeline, so that they round alike.

#import transparency/layers
#import visibility/rasterize

// Every fragment has an alpha test.
const MASKED = true;

const ROUND_COUNT = 0u;
const ROUND_DEPTHS = 1u;

// A stack holds at most 1, 2, 4, ... or 64 layers: the most with which all stacks fit.
const LIMITS = 7u;
// A thread allocates for a square of this many pixels a side, so that few queue for the totals.
const SPAN = 4u;

struct GrowingLayer {
    // Positive floats order as their bits do.
    depth: atomic<u32>,
    triangle: atomic<u32>,
}

struct LayerTotals {
    taken: atomic<u32>,
    // The room that each limit needs.
    needed: array<atomic<u32>, LIMITS>,
}

var<uniform> collecting_round: u32;
// Both are zeroed before the first round. Until it is allocated, a stack is a count and a density.
var<storage, read_write> stacks_out: array<array<atomic<u32>, 2>>;
var<storage, read_write> layer_totals: LayerTotals;
var<storage, read_write> layers_out: array<GrowingLayer>;

fn write_fragment(pixel: vec2u, id: u32, distance: f32) {
    let depth = depth_from_distance(distance);
    let opaque_depth = visible_depth(pixel);
    if depth * DECAL_MARGIN < opaque_depth || (opaque_depth > 0.0 && id == visible_id(pixel)) {
        return;
    }
    let tint = pixel_tint(pixel, id);
    if tint.a == 0.0 || is_solid(tint) {
        return;
    }
    let stack = visibility_index(pixel);
    if collecting_round == ROUND_COUNT {
        atomicAdd(&stacks_out[stack][0], 1u);
        atomicAdd(&stacks_out[stack][1], density_of(tint.a, tint.rgb));
        return;
    }
    // Of two at one depth the later in the scene is in front, as in the visibility buffer.
    var carried = select(id + 1u, bitcast<u32>(depth), collecting_round == ROUND_DEPTHS);
    let first = atomicLoad(&stacks_out[stack][0]);
    let end = first + atomicLoad(&stacks_out[stack][1]) % (1u << LENGTH_BITS);
    for (var place = first; place < end && carried != 0u; place++) {
        let held = atomicLoad(&layers_out[place].depth);
        if collecting_round == ROUND_DEPTHS {
            if held < carried {
                carried = min(carried, atomicMax(&layers_out[place].depth, carried));
            }
        } else if held == bitcast<u32>(depth) {
            carried = min(carried, atomicMax(&layers_out[place].triangle, carried));
        }
    }
}

fn pixel_in_span(thread: vec3u, index: u32) -> vec2u {
    return thread.xy * SPAN + vec2(index % SPAN, index / SPAN);
}

fn room_for_span(thread: vec3u, limit: u32) -> u32 {
    var room = 0u;
    for (var index = 0u; index < SPAN * SPAN; index++) {
        let pixel = pixel_in_span(thread, index);
        if !outside_view(pixel) {
            room += min(atomicLoad(&stacks_out[visibility_index(pixel)][0]), limit);
        }
    }
    return room;
}

@compute @workgroup_size(8, 8)
fn measure(@builtin(global_invocation_id) thread: vec3u) {
    var room = 0u;
    var last_room = NONE;
    for (var power = 0u; power < LIMITS; power++) {
        // Once a higher limit adds nothing, none does.
        if room != last_room {
            last_room = room;
            room = room_for_span(thread, 1u << power);
        }
        if room == 0u {
            return;
        }
        atomicAdd(&layer_totals.needed[power], room);
    }
}

// Where a stack lies depends on the order of threads, but what it holds doesn't.
@compute @workgroup_size(8, 8)
fn allocate(@builtin(global_invocation_id) thread: vec3u) {
    // There is always room for one layer at each pixel.
    var limit = 1u;
    for (var power = 1u; power < LIMITS; power++) {
        if atomicLoad(&layer_totals.needed[power]) > arrayLength(&layers_out) {
            break;
        }
        limit = 1u << power;
    }
    let room = room_for_span(thread, limit);
    if room == 0u {
        return;
    }
    var first = atomicAdd(&layer_totals.taken, room);
    for (var place = first; place < first + room; place++) {
        atomicStore(&layers_out[place].depth, 0u);
        atomicStore(&layers_out[place].triangle, 0u);
    }
    for (var index = 0u; index < SPAN * SPAN; index++) {
        let pixel = pixel_in_span(thread, index);
        if !outside_view(pixel) {
            let stack = visibility_index(pixel);
            let count = atomicExchange(&stacks_out[stack][0], first);
            let density = select(0u, min(atomicLoad(&stacks_out[stack][1]), NONE >> LENGTH_BITS), count > limit);
            atomicStore(&stacks_out[stack][1], min(count, limit) | density << LENGTH_BITS);
            first += min(count, limit);
        }
    }
}
