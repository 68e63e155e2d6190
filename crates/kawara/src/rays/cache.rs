//! The radiance cache's memory, and its upkeep between frames.

use crate::denoise::Denoiser;
use crate::graph::Graph;
use crate::plan::Plan;
use crate::view::View;

/// `BUCKET_SLOTS` and the size of `Cell` in `cells.wgsl`.
const BUCKET_SLOTS: u32 = 16;
const CELL_BYTES: u64 = 48;
/// Cells span a fixed angle, so their number stops growing with the picture once its rays have found them all.
const BUCKETS: std::ops::RangeInclusive<u64> = 1 << 14..=1 << 17;
const PIXELS_PER_BUCKET: u64 = 4;
/// A cell remembers for this many frames for each sample that a pixel may. It ages by frames and not by samples, so
/// that one which few paths come by isn't the last to learn of a change.
const FRAMES_PER_SAMPLE: f32 = 2.0;

/// Declares the cache, and takes in what the last frame's paths taught it.
pub fn update(graph: &mut Graph, view: &View, plan: &Plan, denoiser: &Denoiser) {
    let buckets = (view.pixel_capacity() / PIXELS_PER_BUCKET).clamp(*BUCKETS.start(), *BUCKETS.end()) as u32;
    let slots = u64::from(if plan.radiance_cache { buckets * BUCKET_SLOTS } else { 1 });
    graph.resources.buffer("cache_keys", 4 * slots);
    graph.resources.buffer("cache_cells", CELL_BYTES * slots);
    graph.uniform("cache_age", &denoiser.world_age);
    if plan.radiance_cache {
        let kept =
            if denoiser.world_age == 0 { 0.0 } else { 1.0 - 1.0 / (FRAMES_PER_SAMPLE * denoiser.longest_history()) };
        graph.compute("rays/cells", "refresh").uniform("weight_kept", &kept).items(buckets);
    }
}
