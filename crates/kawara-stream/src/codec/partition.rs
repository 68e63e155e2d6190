//! Chooses how BC7's mode 1 splits a block in two.

use super::line::{Cloud, Plane, principal_axis, project};
use glam::{Mat4, Vec4};
use std::array::from_fn;

/// The format's partitions: a bit for each texel of the second subset.
#[rustfmt::skip]
const MASKS: [u16; 64] = [
    0xcccc, 0x8888, 0xeeee, 0xecc8, 0xc880, 0xfeec, 0xfec8, 0xec80, 0xc800, 0xffec, 0xfe80, 0xe800, 0xffe8, 0xff00,
    0xfff0, 0xf000, 0xf710, 0x008e, 0x7100, 0x08ce, 0x008c, 0x7310, 0x3100, 0x8cce, 0x088c, 0x3110, 0x6666, 0x366c,
    0x17e8, 0x0ff0, 0x718e, 0x399c, 0xaaaa, 0xf0f0, 0x5a5a, 0x33cc, 0x3c3c, 0x55aa, 0x9696, 0xa55a, 0x73ce, 0x13c8,
    0x324c, 0x3bdc, 0x6996, 0xc33c, 0x9966, 0x0660, 0x0272, 0x04e4, 0x4e40, 0x2720, 0xc936, 0x936c, 0x39c6, 0x639c,
    0x9336, 0x9cc6, 0x817e, 0xe718, 0xccf0, 0x0fcc, 0x7744, 0xee22,
];

/// The texel of each second subset whose index is stored without its top bit. In the first subset it is texel 0.
#[rustfmt::skip]
const ANCHORS: [u8; 64] = [
    15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 2, 8, 2, 2, 8, 8, 15, 2, 8, 2, 2, 8, 8, 2, 2,
    15, 15, 6, 8, 2, 8, 15, 15, 2, 8, 2, 2, 2, 15, 15, 6, 6, 2, 6, 8, 15, 15, 2, 2, 15, 15, 15, 15, 15, 2, 2, 15,
];

const COUNTS: [f32; 64] = {
    let (mut counts, mut index) = ([0.0; 64], 0);
    while index < 64 {
        counts[index] = MASKS[index].count_ones() as f32;
        index += 1;
    }
    counts
};

/// The share of the variance along a line that 3-bit indices leave as error.
const INDEX_ERROR: f32 = 0.012;

#[derive(Clone, Copy)]
pub struct Partition(pub usize);

impl Partition {
    /// Which subset a texel is in.
    pub fn subset(self, texel: usize) -> usize {
        usize::from(MASKS[self.0] >> texel & 1)
    }

    pub fn mask(self, subset: usize) -> Plane {
        from_fn(|row| Vec4::from_array(from_fn(|column| f32::from(self.subset(4 * row + column) == subset))))
    }

    pub fn anchors(self) -> [usize; 2] {
        [0, ANCHORS[self.0].into()]
    }

    /// The partition whose two lines leave the least error, judged in the plane where the block varies most.
    /// There the error of a subset is an eigenvalue of a 2x2 covariance, which has a closed form.
    pub fn choose(block: &Cloud) -> Self {
        let (covariance, first) = (block.covariance, block.axis);
        let variance = first.dot(covariance * first);
        let rest = Mat4::from_cols_array_2d(&from_fn(|at| (covariance.col(at) - first * first[at] * variance).into()));
        let [u, v] = [first, principal_axis(rest)].map(|axis| project(&block.centred, axis));

        // The sums of u, v, uv and u² - v² over each of the 16 subsets of each row.
        let mut sums = [[Vec4::ZERO; 16]; 4];
        for ((sums, u), v) in sums.iter_mut().zip(u).zip(v) {
            let texels = Mat4::from_cols(u, v, u * v, u * u - v * v).transpose();
            for bits in 1..16usize {
                sums[bits] = sums[bits & (bits - 1)] + texels.col(bits.trailing_zeros() as usize);
            }
        }
        let sum = |mask: u16| (0..4).map(|row| sums[row][usize::from(mask >> (4 * row) & 15)]).sum::<Vec4>();
        let whole = sum(u16::MAX);

        // What a subset's mean and line take off the block's variance, for four partitions at once.
        let explained = |[u, v, uv, difference]: [Vec4; 4], count: Vec4| {
            let (mean_u, mean_v) = (u / count, v / count);
            let (half, cross) = (0.5 * (difference - u * mean_u + v * mean_v), uv - u * mean_v);
            (u * mean_u + v * mean_v) * (0.5 + 0.5 * INDEX_ERROR)
                + (half * half + cross * cross).sqrt() * (1.0 - INDEX_ERROR)
        };
        let mut best = (0, f32::MIN);
        for (group, (&masks, &counts)) in MASKS.as_chunks::<4>().0.iter().zip(COUNTS.as_chunks().0).enumerate() {
            let [a, b, c, d] = masks.map(sum);
            let (second, counts) = (Mat4::from_cols(a, b, c, d).transpose(), Vec4::from_array(counts));
            let gains = explained(from_fn(|at| second.col(at)), counts)
                + explained(from_fn(|at| whole[at] - second.col(at)), 16.0 - counts);
            if gains.max_element() > best.1 {
                best = (4 * group + gains.max_position(), gains.max_element());
            }
        }
        Self(best.0)
    }
}
