//! Keyframes and their interpolation, as in appendix C of the glTF 2.0 specification.

use std::sync::Arc;

use glam::{DQuat, DVec3, DVec4};

use super::NodePose;

/// A clip that moves nodes and morphs meshes.
#[derive(Clone, Debug)]
pub struct Animation {
    /// What `--animation` selects it by.
    pub name: String,
    /// The time of its last keyframe, in seconds.
    pub duration: f64,
    pub(crate) channels: Vec<Channel>,
}

/// The keyframes of one property of one node.
#[derive(Clone, Debug)]
pub(crate) struct Channel {
    pub node: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    /// In seconds: at least one, and in order.
    pub times: Arc<[f32]>,
    /// For each key, `interpolation.rows()` rows of `width` numbers.
    pub values: Arc<[f32]>,
    pub width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Property {
    Translation,
    Rotation,
    Scale,
    Weights,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Interpolation {
    Step,
    #[default]
    Linear,
    CubicSpline,
}

impl Interpolation {
    /// A spline's key is an in-tangent, a value and an out-tangent.
    pub fn rows(self) -> usize {
        if self == Self::CubicSpline { 3 } else { 1 }
    }
}

/// A time between two keys, which are the same key outside the channel's range.
#[derive(Clone, Copy)]
struct Interval {
    from: usize,
    to: usize,
    seconds: f64,
    fraction: f64,
}

impl Channel {
    pub fn apply(&self, seconds: f64, pose: &mut NodePose) {
        let interval = self.interval(seconds);
        let sample = |column| self.sample(interval, column);
        match self.property {
            Property::Translation => pose.translation = DVec3::from_array(std::array::from_fn(sample)),
            Property::Scale => pose.scale = DVec3::from_array(std::array::from_fn(sample)),
            Property::Weights => pose.weights = (0..self.width).map(|column| sample(column) as f32).collect(),
            Property::Rotation if self.interpolation == Interpolation::Linear => {
                let key = |key| unit_quaternion(std::array::from_fn(|column| self.number(key, column)));
                pose.rotation = key(interval.from).slerp(key(interval.to), interval.fraction).normalize();
            }
            Property::Rotation => pose.rotation = unit_quaternion(std::array::from_fn(sample)),
        }
    }

    fn interval(&self, seconds: f64) -> Interval {
        // Compared as the file stores times, so that frame 3 at 30 a second reaches a step at 0.1.
        let next = self.times.partition_point(|&time| time <= seconds as f32);
        let (from, to) = (next.saturating_sub(1), next.min(self.times.len() - 1));
        let (start, end) = (f64::from(self.times[from]), f64::from(self.times[to]));
        let fraction = if from == to { 0.0 } else { ((seconds - start) / (end - start)).clamp(0.0, 1.0) };
        Interval { from, to, seconds: end - start, fraction }
    }

    fn number(&self, row: usize, column: usize) -> f64 {
        f64::from(self.values[row * self.width + column])
    }

    fn sample(&self, Interval { from, to, seconds, fraction: t }: Interval, column: usize) -> f64 {
        let number = |row| self.number(row, column);
        match self.interpolation {
            Interpolation::Step => number(from),
            Interpolation::Linear => number(from) * (1.0 - t) + number(to) * t,
            Interpolation::CubicSpline => {
                let (start, leaving) = (number(3 * from + 1), number(3 * from + 2));
                let (arriving, end) = (number(3 * to), number(3 * to + 1));
                let blend = t * t * (3.0 - 2.0 * t);
                start * (1.0 - blend) + end * blend + seconds * t * (1.0 - t) * (leaving * (1.0 - t) - arriving * t)
            }
        }
    }
}

/// Quantised rotations are not quite of unit length, and exporters write zeros for none.
pub(crate) fn unit_quaternion(xyzw: [f64; 4]) -> DQuat {
    DQuat::from_vec4(DVec4::from_array(xyzw).normalize_or(DVec4::W))
}
