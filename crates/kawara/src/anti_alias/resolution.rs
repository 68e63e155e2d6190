//! Dynamic resolution: the render scale that holds a frame time. It knows no GPU.

use std::collections::VecDeque;

/// Below this, history takes too long to fill.
pub const LOWEST_SCALE: f32 = 0.5;
/// A frame this near its target asks for no change, so that the scale rests under a steady load.
const TOLERANCE: f32 = 0.03;
/// The share of the way to the scale that a frame asks for which is taken. A late frame is worse than a soft one.
const GAIN_DOWN: f32 = 0.35;
const GAIN_UP: f32 = 0.15;

/// Follows the load. A frame's time comes back some frames late, so it is judged by the scale that it was drawn at:
/// else each of those frames would ask again for a change that has been made, and the scale would swing.
pub struct Resolution {
    scale: f32,
    /// The scales of the frames whose times haven't come back, oldest first.
    pending: VecDeque<f32>,
    /// How much faster than its target the last timed frame was.
    last_headroom: f32,
}

impl Default for Resolution {
    fn default() -> Self {
        Self { scale: 1.0, pending: VecDeque::new(), last_headroom: 1.0 }
    }
}

/// The newest frame that has been timed.
#[derive(Clone, Copy)]
pub struct Timing {
    pub milliseconds: f32,
    /// How many were submitted after it.
    pub frames_since: usize,
}

impl Resolution {
    /// The scale for the next frame, at most `highest`. With no target it is that.
    pub fn next_scale(&mut self, timing: Timing, target_ms: Option<f32>, highest: f32) -> f32 {
        let timed = self.pending.drain(..self.pending.len().saturating_sub(timing.frames_since)).next_back();
        match (target_ms, timed) {
            (None, _) => self.scale = highest,
            (Some(target), Some(timed)) => self.follow(timed, target / timing.milliseconds),
            (Some(_), None) => (),
        }
        self.scale = self.scale.clamp(LOWEST_SCALE, highest);
        self.pending.push_back(self.scale);
        self.scale
    }

    fn follow(&mut self, timed_scale: f32, headroom: f32) {
        // One slow frame alone is a hitch, which no scale would have helped.
        let headroom = headroom.max(std::mem::replace(&mut self.last_headroom, headroom).min(1.0));
        if (headroom - 1.0).abs() > TOLERANCE {
            // As if all time went with the pixels. What doesn't only makes the steps too short.
            let wanted = timed_scale * headroom.min(4.0).sqrt();
            self.scale += (wanted - self.scale) * if wanted < self.scale { GAIN_DOWN } else { GAIN_UP };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGET: f32 = 10.0;

    /// Each frame's scale and time, where `cost` gives the time of a frame at a scale and that is known `latency`
    /// frames late.
    fn simulate(latency: usize, cost: impl Fn(usize, f32) -> f32) -> Vec<(f32, f32)> {
        let mut resolution = Resolution::default();
        let mut frames: Vec<(f32, f32)> = Vec::new();
        for frame in 0..300_usize {
            let milliseconds = frame.checked_sub(latency + 1).map_or(0.0, |timed| frames[timed].1);
            let scale =
                resolution.next_scale(Timing { milliseconds, frames_since: latency.min(frame) }, Some(TARGET), 1.0);
            frames.push((scale, cost(frame, scale)));
        }
        frames
    }

    #[test]
    fn the_target_is_held_again_30_frames_after_the_load_doubles_or_halves() {
        for (latency, fixed) in (0..=5).flat_map(|latency| [0.0, 1.0, 2.0].map(|fixed| (latency, fixed))) {
            let frames = simulate(latency, |frame, scale| {
                let noise = 1.0 + 0.03 * (2.4 * frame as f32).sin();
                (fixed + 11.0 * scale * scale) * noise * if (100..200).contains(&frame) { 2.0 } else { 1.0 }
            });
            for frame in (30..100).chain(130..200).chain(230..300) {
                let time = frames[frame].1;
                assert!((time / TARGET - 1.0).abs() < 0.1, "{time} ms in frame {frame}; {latency} late, {fixed} fixed");
            }
        }
    }

    #[test]
    fn the_scale_rests_under_a_steady_load_and_through_a_hitch() {
        let frames = simulate(2, |frame, scale| if frame == 200 { 500.0 } else { 20.0 * scale * scale });
        assert!(frames[60..].iter().all(|&(scale, _)| scale == frames[60].0));
    }

    #[test]
    fn a_target_out_of_reach_ends_at_a_limit() {
        assert_eq!(simulate(2, |_, _| 100.0)[299].0, LOWEST_SCALE);
        assert!(simulate(2, |_, _| 0.0).iter().all(|&(scale, _)| scale == 1.0));
    }
}
