//! Keyframes and their interpolation, as in appendix C of the glTF 2.0 specification.

use std::{
    ops::{Add, Mul},
    sync::Arc,
};

use glam::{DQuat, DVec3, DVec4, Vec3};

use super::NodePose;

/// A clip that moves nodes and morphs meshes.
#[derive(Clone, Debug)]
pub struct Animation {
    /// What `--animation` selects it by.
    pub name: String,
    /// The time of its last keyframe, in seconds.
    pub duration: f64,
    /// Those of one node are together.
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

/// A time in a clip. Most channels have the key times of the one before, and so need no search.
pub(crate) struct Clock<'a> {
    seconds: f64,
    last: Option<(&'a Arc<[f32]>, Interval)>,
}

impl<'a> Clock<'a> {
    pub fn new(seconds: f64) -> Self {
        Self { seconds, last: None }
    }

    fn interval(&mut self, times: &'a Arc<[f32]>) -> Interval {
        match self.last {
            Some((known, interval)) if Arc::ptr_eq(known, times) => interval,
            _ => self.last.insert((times, Interval::around(self.seconds, times))).1,
        }
    }
}

impl Interval {
    fn around(seconds: f64, times: &[f32]) -> Self {
        // Compared as the file stores times, so that frame 3 at 30 a second reaches a step at 0.1.
        let next = times.partition_point(|&time| time <= seconds as f32);
        let (from, to) = (next.saturating_sub(1), next.min(times.len() - 1));
        let (start, end) = (f64::from(times[from]), f64::from(times[to]));
        let fraction = if from == to { 0.0 } else { ((seconds - start) / (end - start)).clamp(0.0, 1.0) };
        Self { from, to, seconds: end - start, fraction }
    }
}

impl Channel {
    /// The value of a translation or a scale.
    pub fn vector<'a>(&'a self, clock: &mut Clock<'a>) -> DVec3 {
        let row = |row: usize| Vec3::from_slice(&self.values[3 * row..]).as_dvec3();
        self.interpolate(clock.interval(&self.times), row)
    }

    pub fn apply<'a>(&'a self, clock: &mut Clock<'a>, pose: &mut NodePose) {
        let interval = clock.interval(&self.times);
        let sample = |column| self.interpolate(interval, |row| self.number(row, column));
        match self.property {
            Property::Translation => pose.translation = self.vector(clock),
            Property::Scale => pose.scale = self.vector(clock),
            Property::Weights => pose.weights = (0..self.width).map(|column| sample(column) as f32).collect(),
            Property::Rotation if self.interpolation == Interpolation::Linear => {
                let key = |key| unit_quaternion(std::array::from_fn(|column| self.number(key, column)));
                pose.rotation = key(interval.from).slerp(key(interval.to), interval.fraction).normalize();
            }
            Property::Rotation => pose.rotation = unit_quaternion(std::array::from_fn(sample)),
        }
    }

    fn number(&self, row: usize, column: usize) -> f64 {
        f64::from(self.values[row * self.width + column])
    }

    fn interpolate<T>(&self, Interval { from, to, seconds, fraction: t }: Interval, row: impl Fn(usize) -> T) -> T
    where
        T: Add<Output = T> + Mul<f64, Output = T>,
    {
        match self.interpolation {
            Interpolation::Step => row(from),
            Interpolation::Linear => row(from) * (1.0 - t) + row(to) * t,
            Interpolation::CubicSpline => {
                let (start, leaving) = (row(3 * from + 1), row(3 * from + 2));
                let (arriving, end) = (row(3 * to), row(3 * to + 1));
                let blend = t * t * (3.0 - 2.0 * t);
                start * (1.0 - blend) + end * blend + (leaving * (1.0 - t) + arriving * -t) * (seconds * t * (1.0 - t))
            }
        }
    }
}

/// Quantised rotations are not quite of unit length, and exporters write zeros for none.
pub(crate) fn unit_quaternion(xyzw: [f64; 4]) -> DQuat {
    DQuat::from_vec4(DVec4::from_array(xyzw).normalize_or(DVec4::W))
}
