//! A camera's flight through a scene.

use glam::DVec3;

use crate::Camera;

/// A film that loops: smooth shots, with a cut at the start of each.
#[derive(Clone, Debug, PartialEq)]
pub struct CameraPath {
    /// At least one.
    shots: Vec<Shot>,
}

/// One unbroken camera move.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shot {
    /// How long it lasts; more than zero.
    pub seconds: f64,
    /// In radians.
    pub vertical_fov: f32,
    /// Points that the camera passes at equal intervals; at least two.
    pub eyes: Vec<DVec3>,
    /// Points that its gaze passes at equal intervals; at least two.
    pub targets: Vec<DVec3>,
}

impl CameraPath {
    pub(crate) fn new(shots: Vec<Shot>) -> Self {
        Self { shots }
    }

    /// Seconds after which the path repeats.
    pub fn duration(&self) -> f64 {
        self.shots.iter().map(|shot| shot.seconds).sum()
    }

    /// The camera at any time, however early or late.
    pub fn at(&self, seconds: f64) -> Camera {
        let (index, elapsed) = self.locate(seconds);
        let shot = &self.shots[index];
        let progress = elapsed / shot.seconds;
        Camera::look_at(spline(&shot.eyes, progress), spline(&shot.targets, progress), shot.vertical_fov)
    }

    /// The times in the first loop at which the camera jumps, in order and starting with 0.
    pub fn cuts(&self) -> impl Iterator<Item = f64> {
        self.shots.iter().scan(0.0, |start, shot| Some(std::mem::replace(start, *start + shot.seconds)))
    }

    /// Whether the camera jumps between two times, so that a frame at one is no history for a frame at the other.
    pub fn cuts_between(&self, earlier: f64, later: f64) -> bool {
        let lap_and_shot = |seconds: f64| (seconds.div_euclid(self.duration()), self.locate(seconds).0);
        lap_and_shot(earlier) != lap_and_shot(later)
    }

    /// The index of the shot at a time, and the seconds since it began.
    fn locate(&self, seconds: f64) -> (usize, f64) {
        let time = seconds.rem_euclid(self.duration());
        let begun = self.cuts().map(|start| time - start).take_while(|&elapsed| elapsed >= 0.0);
        begun.enumerate().last().unwrap_or_default()
    }
}

/// The point at `progress`, from 0 to 1, along a Catmull-Rom spline through `points`.
fn spline(points: &[DVec3], progress: f64) -> DVec3 {
    let last = points.len() - 1;
    let velocity = |index: usize| {
        let (before, after) = (index.saturating_sub(1), last.min(index + 1));
        (points[after] - points[before]) / (after - before) as f64
    };
    let along = progress * last as f64;
    let index = (along as usize).min(last - 1);
    let t = along - index as f64;
    let bend = velocity(index) * (1.0 - t) - velocity(index + 1) * t;
    points[index].lerp(points[index + 1], t * t * (3.0 - 2.0 * t)) + bend * t * (1.0 - t)
}
