//! The radiance cache's memory, and its upkeep between frames.

use crate::denoise::Denoiser;
use crate::graph::Graph;
use crate::plan::Plan;

/// `BUCKET_SLOTS` and the size of `Cell` in `cells.wgsl`.
const BUCKET_SLOTS: u32 = 16;
const CELL_BYTES: u64 = 48;
/// Cells span a fixed angle, so their number doesn't grow with the picture. A scene uses a tenth of these or less.
const BUCKETS: u32 = 1 << 15;
/// Many pixels feed one cell, so it can remember more samples than a pixel in the same time.
const CELL_HISTORY_PER_PIXEL_HISTORY: f32 = 4.0;

/// Declares the cache, and takes in what the last frame's paths taught it.
pub fn update(graph: &mut Graph, plan: &Plan, denoiser: &Denoiser) {
    let slots = u64::from(if plan.radiance_cache { BUCKETS * BUCKET_SLOTS } else { 1 });
    graph.resources.buffer("cache_keys", 4 * slots);
    graph.resources.buffer("cache_cells", CELL_BYTES * slots);
    if plan.radiance_cache {
        let longest = if plan.starts_afresh || denoiser.anchor_moved {
            0.0
        } else {
            CELL_HISTORY_PER_PIXEL_HISTORY * denoiser.longest_history()
        };
        graph.compute("rays/cells", "refresh").uniform("longest_cell_history", &longest).items(BUCKETS);
    }
}
