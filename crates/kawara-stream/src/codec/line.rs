//! Fits a line in colour space to the texels of a block, a row of four at a time.

use crate::layout::Texel;
use glam::{Mat4, Vec4};
use std::array::from_fn;

/// One value for each texel of a block, a row in each vector.
pub type Plane = [Vec4; 4];

/// Red, green, blue and alpha.
pub type Channels = [Plane; 4];

pub fn channels(texels: &[Texel; 16]) -> Channels {
    let row = |row: usize| from_fn(|column| texels[4 * row + column].map(f32::from));
    let rows: [Mat4; 4] = from_fn(|index| Mat4::from_cols_array_2d(&row(index)).transpose());
    from_fn(|channel| rows.map(|row| row.col(channel)))
}

fn dot(a: &Plane, b: &Plane) -> f32 {
    (a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]).element_sum()
}

/// Adding 1.5 × 2²³ pushes the fraction out of the mantissa. Baseline x86-64 has no rounding instruction.
pub fn round(value: Vec4) -> Vec4 {
    (value + 12_582_912.0) - 12_582_912.0
}

pub fn project([red, green, blue, alpha]: &Channels, axis: Vec4) -> Plane {
    from_fn(|row| red[row] * axis.x + green[row] * axis.y + blue[row] * axis.z + alpha[row] * axis.w)
}

/// The direction of greatest variance, by power iteration from the channel that varies most.
#[inline(always)]
pub fn principal_axis(covariance: Mat4) -> Vec4 {
    let widest = Vec4::from_array(from_fn(|channel| covariance.col(channel)[channel])).max_position();
    (covariance * (covariance * covariance.col(widest).normalize_or_zero())).normalize_or_zero()
}

/// Some of a block's texels, about their mean. Inlining drops the mask where it is all ones.
pub struct Cloud {
    /// 1 for the texels that belong, else 0.
    mask: Plane,
    count: f32,
    mean: Vec4,
    pub centred: Channels,
    pub covariance: Mat4,
    pub axis: Vec4,
}

/// Endpoints as they decode, an index between them for each texel, and the summed squared error.
pub struct Line {
    pub ends: [Vec4; 2],
    /// 0 for the texels that don't belong.
    pub indices: Plane,
    pub error: f32,
}

impl Cloud {
    #[inline(always)]
    pub fn new(channels: &Channels, mask: Plane) -> Self {
        let count = dot(&mask, &mask);
        let mean = Vec4::from_array(from_fn(|channel| dot(&channels[channel], &mask))) / count;
        let centred: Channels = from_fn(|channel| from_fn(|row| (channels[channel][row] - mean[channel]) * mask[row]));
        let product = |a: usize, b: usize| dot(&centred[a.min(b)], &centred[a.max(b)]);
        let covariance = Mat4::from_cols_array_2d(&from_fn(|a| from_fn(|b| product(a, b))));
        Self { mask, count, mean, centred, covariance, axis: principal_axis(covariance) }
    }

    /// For each texel the nearest index, from 0 at `start` to `steps` at `start + span`, and its weight in 64ths.
    #[inline(always)]
    fn choose(&self, start: Vec4, span: Vec4, steps: f32) -> (Plane, Plane) {
        let axis = span * (steps / span.length_squared().max(1e-6));
        let along = project(&self.centred, axis);
        let nearest = |row: usize| round((along[row] - start.dot(axis)).clamp(Vec4::ZERO, Vec4::splat(steps)));
        let indices: Plane = from_fn(|row| nearest(row) * self.mask[row]);
        (indices, indices.map(|row| round(row * (64.0 / steps)) * (1.0 / 64.0)))
    }

    /// `quantise` gives the endpoints that the format can hold.
    #[inline(always)]
    pub fn fit(&self, steps: f32, quantise: impl Fn([Vec4; 2]) -> [Vec4; 2]) -> Line {
        let [a, b, c, d] = project(&self.centred, self.axis);
        let (low, high) = (a.min(b).min(c.min(d)).min_element(), a.max(b).max(c.max(d)).max_element());

        // Indices along the principal axis, and then the line that fits those best, by least squares.
        let (_, weights) = self.choose(self.axis * low, self.axis * (high - low), steps);
        let mean_weight = dot(&weights, &self.mask) / self.count;
        let weights: Plane = from_fn(|row| (weights[row] - mean_weight) * self.mask[row]);
        let slope = Vec4::from_array(from_fn(|channel| dot(&self.centred[channel], &weights)));
        let slope = slope / dot(&weights, &weights).max(1e-6);
        let ends = quantise([self.mean - slope * mean_weight, self.mean + slope * (1.0 - mean_weight)]);

        let (start, span) = (ends[0] - self.mean, ends[1] - ends[0]);
        let (indices, weights) = self.choose(start, span, steps);
        let mut error = 0.0;
        for (channel, plane) in self.centred.iter().enumerate() {
            let miss = from_fn(|row| weights[row] * span[channel] + start[channel] * self.mask[row] - plane[row]);
            error += dot(&miss, &miss);
        }
        Line { ends, indices, error }
    }
}
