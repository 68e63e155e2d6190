//! Decides how many frames are drawn, and how large.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::shot::Shot;
use super::studio::{Drawn, Job};
use crate::setup::DEFAULT_SOFTWARE_SIZE;

/// After this many frames of one shot, history and exposure change no more, and the GPU may rest.
const CONVERGED_FRAMES: u32 = 256;
/// Rays that keep finding new tiles may never let textures settle.
const MOST_STREAMING_FRAMES: u32 = 4096;
/// Where whole frames take longer than this, smaller ones are drawn while the shot changes.
const SLOWEST_MS: f64 = 100.0;
const MOST_SHRINKAGE: f64 = 6.0;
/// What a software adapter is taken to need for a whole frame, until that has been timed.
const SOFTWARE_GUESS_MS: f64 = 900.0;
/// How long after a change the next is still expected.
const MOVING: Duration = Duration::from_millis(400);
/// How many frames the graphs cover.
pub const HISTORY: usize = 120;

/// One frame in the graphs.
pub struct Sample {
    pub finished: Instant,
    pub size: [u32; 2],
    pub milliseconds: f64,
    pub statistics: kawara::Statistics,
    pub tiles_per_second: f64,
}

pub struct Pacing {
    pub samples: VecDeque<Sample>,
    /// Frames in a row of the same shot and size.
    pub still_frames: u32,
    pub textures_are_settled: bool,
    is_software: bool,
    /// What the last few whole frames took, in milliseconds.
    whole_times: VecDeque<f64>,
    last_change: Option<Instant>,
}

impl Pacing {
    pub fn new(is_software: bool) -> Self {
        let (samples, whole_times) = Default::default();
        Self { samples, still_frames: 0, textures_are_settled: true, is_software, whole_times, last_change: None }
    }

    /// The size of a finished picture that fills `pixels` of the window.
    pub fn whole_size(&self, pixels: [u32; 2]) -> [u32; 2] {
        let area = |[width, height]: [u32; 2]| f64::from(width) * f64::from(height);
        shrunk(pixels, if self.is_software { (area(pixels) / area(DEFAULT_SOFTWARE_SIZE)).sqrt() } else { 1.0 })
    }

    /// Notes that the camera or the scene moves.
    pub fn stir(&mut self) {
        self.last_change = Some(Instant::now());
    }

    /// The size of the next frame.
    pub fn next_size(&self, pixels: [u32; 2]) -> [u32; 2] {
        // The quickest, since a frame that compiles shaders says nothing of the next.
        let usual = self.whole_times.iter().copied().reduce(f64::min).filter(|_| self.whole_times.len() > 1);
        let usual = usual.or(self.is_software.then_some(SOFTWARE_GUESS_MS));
        let is_moving = self.last_change.is_some_and(|change| change.elapsed() < MOVING);
        let slowness = usual.filter(|_| is_moving).map_or(1.0, |milliseconds| milliseconds / SLOWEST_MS);
        shrunk(self.whole_size(pixels), slowness.sqrt().ceil().min(MOST_SHRINKAGE))
    }

    /// Whether another frame of the same shot would look the same.
    pub fn has_converged(&self, shot: &Shot) -> bool {
        let frames = if shot.traces_reference() { shot.settings.reference.samples } else { CONVERGED_FRAMES };
        self.still_frames >= frames && (self.textures_are_settled || self.has_given_up_on_textures())
    }

    /// Whether the shot has been drawn for so long that its textures won't settle if they haven't.
    pub fn has_given_up_on_textures(&self) -> bool {
        self.still_frames >= MOST_STREAMING_FRAMES
    }

    pub fn record(&mut self, job: &Job, drawn: &Drawn, is_repeat: bool, pixels: [u32; 2]) {
        self.still_frames = if is_repeat { self.still_frames.saturating_add(1) } else { 1 };
        self.textures_are_settled = drawn.textures_are_settled;
        if job.is_sketch {
            self.whole_times.clear();
        } else if job.size == self.whole_size(pixels) {
            push(&mut self.whole_times, drawn.milliseconds, 4);
        }
        let (finished, statistics) = (Instant::now(), drawn.statistics.clone());
        let tiles_per_second = self.samples.back().map_or(0.0, |last| {
            let tiles = statistics.textures.tiles_loaded.saturating_sub(last.statistics.textures.tiles_loaded);
            tiles as f64 / (finished - last.finished).as_secs_f64().max(1e-6)
        });
        let sample =
            Sample { finished, size: job.size, milliseconds: drawn.milliseconds, statistics, tiles_per_second };
        push(&mut self.samples, sample, HISTORY);
    }
}

fn shrunk(size: [u32; 2], divisor: f64) -> [u32; 2] {
    size.map(|side| (f64::from(side) / divisor.max(1.0)).round().max(1.0) as u32)
}

fn push<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    queue.push_back(item);
    queue.drain(..queue.len().saturating_sub(most));
}
