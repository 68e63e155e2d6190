//! Runs a shader that imports `workers.wgsl`.

use crate::graph::{Graph, Run};
use crate::plan::Plan;
use crate::view::View;
use crate::world::binding_limit;

/// As in `slots.wgsl`.
const SLOT_BYTES: u64 = 256;
/// The size of `WaveCounts`, and `JOBS_PER_WORKER`, in `wave.wgsl`.
const COUNTS_BYTES: u64 = 16;
const JOBS_PER_WORKER: u32 = 64;
/// Enough threads to fill a large GPU.
const FULL_GPU: u32 = 1 << 18;
/// More paths at once would gain nothing.
const MOST_SLOTS: u32 = 1 << 21;
/// Slots take at most one part in this many of the GPU's memory.
const BUDGET_PARTS: u64 = 16;
/// Bounds the steps and uniforms of a very large picture.
const MOST_BATCHES: u32 = 64;

/// The paths of one frame.
pub struct Paths {
    pub shader: &'static str,
    /// How many there can be.
    pub most: u32,
    /// The most rays in a row that one casts, if it meets no glass.
    pub longest: u32,
}

/// `configure` adds the shader's own constants and bindings to a step.
pub fn follow(graph: &mut Graph, view: &View, plan: &Plan, paths: &Paths, configure: impl Fn(Run) -> Run) {
    let waves = plan.waves.min(paths.longest);
    let slots = if waves == 0 { 1 } else { slot_count(graph, view, paths.most) };
    graph.resources.buffer("wave_slots", SLOT_BYTES * u64::from(slots));
    graph.resources.buffer("wave_paths", 8 * u64::from(slots));
    graph.resources.buffer("wave_rays", 8 * u64::from(slots));
    let tally = graph.resources.buffer("wave_tally", COUNTS_BYTES * u64::from(waves + 3));

    // A live frame starts its paths as slots come free, and leaves those that found none to the last shader. That one
    // may round otherwise, so a repeatable frame takes them in batches that fit, and no path depends on its turn.
    let batch = if view.is_repeatable && waves > 0 { slots } else { paths.most };
    for first in (0..paths.most).step_by(batch as usize) {
        let items = batch.min(paths.most - first);
        let wave = |index: u32| [index, first, first + items, slots];
        graph.clear(&tally);
        let shadings = waves + u32::from(waves > 0);
        for index in 0..shadings {
            let uniform = graph.push_uniform(&wave(index));
            let shade = graph.compute(paths.shader, "shade").constant("COUNTS", false);
            configure(shade).bind("wave", uniform.clone()).items(slots);
            if index < waves {
                let casts = graph.rays("rays/casts").constant("COUNTS", plan.counts);
                casts.bind("wave", uniform).items(workers_for(2 * slots));
            }
        }
        if waves < paths.longest || plan.transparent || items > slots {
            let finish = graph.rays(paths.shader).constant("COUNTS", plan.counts);
            configure(finish).uniform("wave", &wave(shadings)).items(workers_for(items));
        }
    }
}

/// Most pixels of a live frame skip it, and each batch of a repeatable one waits for its own longest path.
fn slot_count(graph: &Graph, view: &View, most_paths: u32) -> u32 {
    let wanted = view.pixel_capacity() / if view.is_repeatable { 1 } else { 2 };
    let budget = graph.gpu.description().budgets.first().map_or(u64::MAX, |pool| pool.budget_bytes / BUDGET_PARTS);
    let affordable = wanted.min(budget / SLOT_BYTES).clamp(FULL_GPU.into(), MOST_SLOTS.into());
    let slots = (affordable as u32).clamp(most_paths.div_ceil(MOST_BATCHES), most_paths);
    slots.min((binding_limit(&graph.gpu) / SLOT_BYTES) as u32)
}

/// A worker that starts after the jobs have run out ends at once.
fn workers_for(most_jobs: u32) -> u32 {
    most_jobs.div_ceil(JOBS_PER_WORKER).max(most_jobs.min(FULL_GPU))
}
