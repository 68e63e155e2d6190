// Automatic exposure, metered as a photographer would with an incident-light meter: by the light that falls on
// surfaces more than by what they reflect. So a white room stays white and a black car black.

#import material/gbuffer

const BINS = 128u;
// The histogram's range, as powers of two of cd/m².
const DIMMEST = -24.0;
const BRIGHTEST = 36.0;
// The metered part of the picture, from its darkest pixel to its brightest. Lamps and glints lie above it.
const METERED = vec2(0.7, 0.98);
// What a white surface in the metered light is exposed to.
const METERED_WHITE = 0.7;
// A surface's vote. It is shared between two bins, so that exposure moves smoothly; the background has a smaller one.
const VOTE = 256.0;
const BACKGROUND_VOTE = 32.0;

struct Metering {
    // Pixels between those that vote.
    stride: u32,
    // How far the exposure moves towards the reading in this frame, from 0 to 1.
    adaptation: f32,
}

var<uniform> metering: Metering;
var color: texture_2d<f32>;
var<storage, read_write> histogram: array<atomic<u32>, BINS>;
var<storage, read_write> exposure_out: f32;

// Most votes fall in a few bins, for which all the picture's threads would queue.
var<workgroup> group_histogram: array<atomic<u32>, BINS>;

fn cast_vote(pixel: vec2u) {
    let texel = textureLoad(color, pixel, 0);
    var light = luminance(texel.rgb) / max(texel.a, 1e-4);
    var weight = BACKGROUND_VOTE;
    if load_depth(pixel) > 0.0 {
        // Not quite the albedo, since dark surfaces also shine and glow. Unlit ones ask to be shown as they are.
        var surface = load_plain_surface(pixel);
        if THIN {
            surface = load_surface(pixel);
        }
        light = select(light / mix(0.25, 0.85, luminance(surface.base_color)), METERED_WHITE, surface.unlit);
        weight = VOTE;
    }
    if light > exp2(DIMMEST) {
        let place = min((log2(light) - DIMMEST) / (BRIGHTEST - DIMMEST), 0.9999) * f32(BINS - 1u);
        let upper_share = round(weight * fract(place));
        atomicAdd(&group_histogram[u32(place)], u32(weight - upper_share));
        atomicAdd(&group_histogram[u32(place) + 1u], u32(upper_share));
    }
}

@compute @workgroup_size(16, BINS / 16u)
fn vote(@builtin(global_invocation_id) thread: vec3u, @builtin(local_invocation_index) bin: u32) {
    atomicStore(&group_histogram[bin], 0u);
    workgroupBarrier();
    let pixel = thread.xy * metering.stride + metering.stride / 2u;
    if !outside_view(pixel) {
        cast_vote(pixel);
    }
    workgroupBarrier();
    let votes = atomicLoad(&group_histogram[bin]);
    if votes > 0u {
        atomicAdd(&histogram[bin], votes);
    }
}

var<workgroup> votes: array<f32, BINS>;

// All threads fetch, since one alone would wait for memory once for each bin.
@compute @workgroup_size(BINS)
fn adapt(@builtin(local_invocation_index) thread: u32) {
    votes[thread] = f32(atomicLoad(&histogram[thread]));
    workgroupBarrier();
    if thread > 0u {
        return;
    }
    var total = 0.0;
    for (var bin = 0u; bin < BINS; bin++) {
        total += votes[bin];
    }
    var below = 0.0;
    var mean_bin = 0.0;
    for (var bin = 0u; bin < BINS; bin++) {
        let share = votes[bin] / max(total, 1.0);
        let metered = max(min(below + share, METERED.y) - max(below, METERED.x), 0.0);
        mean_bin += f32(bin) * metered / (METERED.y - METERED.x);
        below += share;
    }
    let reading = select(0.0, log2(METERED_WHITE) - mix(DIMMEST, BRIGHTEST, mean_bin / f32(BINS - 1u)), total > 0.0);
    let adapted = mix(log2(exposure_out), reading, metering.adaptation);
    exposure_out = exp2(select(adapted, reading, metering.adaptation >= 1.0));
}
