//! Times frames.

use std::collections::BTreeMap;
use std::time::Instant;

use kawara::gpu::Budget;
use kawara::{Camera, Statistics};

use crate::failure::Failure;
use crate::setup::Setup;
use crate::stages;

/// What `--stats` and `bench --json` write. Times are medians over the frames, in milliseconds.
#[derive(serde::Serialize)]
pub struct Report {
    pub size: [u32; 2],
    pub frames: u32,
    /// Wall time from the start of a frame until the GPU is drained.
    pub frame_ms: f64,
    pub frame_ms_p99: f64,
    /// The part of that in which the render thread records and submits.
    pub cpu_ms: f64,
    /// Where that went, as means.
    pub cpu_stages: BTreeMap<&'static str, f64>,
    /// From the program's start to the end of the last frame.
    pub elapsed_ms: f64,
    /// The GPU's memory at that moment.
    pub budgets: Vec<Budget>,
    #[serde(flatten)]
    pub statistics: Statistics,
    #[serde(skip)]
    pub each: Vec<TimedFrame>,
}

/// Times are in milliseconds.
pub struct TimedFrame {
    /// From the start of the first frame.
    pub start_ms: f64,
    pub cpu_ms: f64,
    pub frame_ms: f64,
    pub statistics: Statistics,
}

/// Renders frames one after another, each from the camera that `prepare` gives for its number.
pub fn measure(
    setup: &mut Setup,
    frames: u32,
    mut prepare: impl FnMut(&mut Setup, u32) -> Result<Camera, kawara::Error>,
) -> Result<Report, Failure> {
    let (mut each, origin) = (Vec::new(), Instant::now());
    let before = stages::so_far();
    let now_ms = || 1e3 * origin.elapsed().as_secs_f64();
    for frame in 0..frames {
        let start_ms = now_ms();
        let camera = tracing::debug_span!("animate").in_scope(|| prepare(setup, frame))?;
        setup.renderer.render(&camera, setup.size)?;
        let cpu_ms = now_ms() - start_ms;
        setup.gpu.wait()?;
        each.push(TimedFrame {
            start_ms,
            cpu_ms,
            frame_ms: now_ms() - start_ms,
            statistics: setup.renderer.statistics(),
        });
    }

    let mut passes: Vec<(&str, Vec<f64>)> = Vec::new();
    for &(name, milliseconds) in each.iter().flat_map(|frame| &frame.statistics.passes) {
        match passes.iter_mut().find(|(known, _)| *known == name) {
            Some((_, times)) => times.push(milliseconds),
            None => passes.push((name, vec![milliseconds])),
        }
    }
    let mut statistics = setup.renderer.statistics();
    // A pass takes no time in the frames that skip it.
    passes.iter_mut().for_each(|(_, times)| times.resize(frames as usize, 0.0));
    statistics.passes = passes.into_iter().map(|(name, mut times)| (name, quantile(&mut times, 0.5))).collect();
    let (mut walls, mut cpus): (Vec<_>, Vec<_>) = each.iter().map(|frame| (frame.frame_ms, frame.cpu_ms)).unzip();
    let (frame_ms, frame_ms_p99) = (quantile(&mut walls, 0.5), quantile(&mut walls, 0.99));
    let (cpu_ms, elapsed_ms, budgets) = (quantile(&mut cpus, 0.5), stages::elapsed_ms(), setup.gpu.budgets());
    let cpu_stages = stages::since(&before).map(|(name, ms)| (name, ms / f64::from(frames))).collect();
    Ok(Report {
        size: setup.size,
        frames,
        frame_ms,
        frame_ms_p99,
        cpu_ms,
        cpu_stages,
        elapsed_ms,
        budgets,
        statistics,
        each,
    })
}

/// By nearest rank.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(share * values.len() as f64).ceil() as usize - 1]
}
