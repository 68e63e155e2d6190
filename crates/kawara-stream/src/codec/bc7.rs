//! A fast BC7 encoder.
//!
//! Most blocks of a real texture lie along one line in colour space, which mode 6 holds well. An opaque block that
//! doesn't gets two lines, in mode 1. The few whose alpha goes its own way are left to `block_compression`, which
//! searches the other modes and is far slower. Flat blocks, and opaque alpha, are exact.

use super::line::{self, Channels, Cloud, round};
use super::partition::Partition;
use crate::layout::Texel;
use block_compression::{BC7Settings, CompressionVariant, decode::decompress_blocks_as_rgba8, encode::compress_rgba8};
use glam::Vec4;

/// A block's summed squared error up to which one line is good enough: 40 dB over its colours.
const GOOD_ERROR: f32 = 312.0;

/// The same for the slow search: 34 dB.
const GOOD_ALPHA_ERROR: f32 = 1250.0;

/// A block, and its summed squared error.
type Candidate = ([u8; 16], f32);

pub fn encode(texels: &[Texel; 16]) -> [u8; 16] {
    if texels.iter().all(|texel| texel == &texels[0]) {
        return solid(texels[0]);
    }
    let channels = line::channels(texels);
    let cloud = Cloud::new(&channels, [Vec4::ONE; 4]);
    let first = one_line(&cloud);
    let second = match channels[3] == [Vec4::splat(255.0); 4] {
        true if first.1 > GOOD_ERROR => two_lines(&channels, Partition::choose(&cloud)),
        false if first.1 > GOOD_ALPHA_ERROR => search(texels),
        _ => return first.0,
    };
    if second.1 < first.1 { second.0 } else { first.0 }
}

/// Packs fields from the lowest bit up.
#[derive(Default)]
struct Bits {
    value: u128,
    length: u32,
}

impl Bits {
    fn push(&mut self, field: u64, length: u32) {
        self.value |= u128::from(field) << self.length;
        self.length += length;
    }
}

/// Mode 5 holds any one colour exactly: alpha has 8 bits, and index 1 reaches every value between 7-bit endpoints.
fn solid(texel: Texel) -> [u8; 16] {
    let widen = |endpoint: u32| endpoint << 1 | endpoint >> 6;
    let mut bits = Bits::default();
    bits.push(1 << 5, 8);
    for &value in &texel[..3] {
        let near = u32::from(value >> 1);
        let candidates = near.saturating_sub(1)..=(near + 1).min(127);
        let pairs = candidates.clone().flat_map(|low| candidates.clone().map(move |high| [low, high]));
        let miss = |&[low, high]: &[u32; 2]| ((43 * widen(low) + 21 * widen(high) + 32) >> 6).abs_diff(value.into());
        pairs.min_by_key(miss).into_iter().flatten().for_each(|endpoint| bits.push(endpoint.into(), 7));
    }
    bits.push(u64::from(texel[3]) * 0x101, 16);
    // Every colour index is 1. The first has one bit, the others two.
    bits.push(0x2aaa_aaab, 31);
    bits.value.to_le_bytes()
}

/// The nearest multiple of 2, plus `bit`, whose half is no more than `most`.
fn with_low_bit(value: Vec4, bit: f32, most: f32) -> Vec4 {
    round((value - bit) * 0.5).clamp(Vec4::ZERO, Vec4::splat(most)) * 2.0 + bit
}

/// Mode 6: RGBA endpoints of 8 bits, whose channels share the lowest, and 4-bit indices.
fn one_line(cloud: &Cloud) -> Candidate {
    let quantise = |end: Vec4| {
        let [even, odd] = [0.0, 1.0].map(|bit| with_low_bit(end, bit, 127.0));
        let odd_is_nearer = odd.distance_squared(end) < even.distance_squared(end);
        // Clear and opaque stay exactly so.
        if end.w > 254.5 || (end.w > 0.5 && odd_is_nearer) { odd } else { even }
    };
    let line = cloud.fit(15.0, |ends| ends.map(quantise));
    let mut ends = line.ends.map(|end| end.as_uvec4().to_array().map(u64::from));
    let place_values = Vec4::new(1.0, 16.0, 256.0, 4096.0);
    let mut nibbles = line.indices.iter().rev().fold(0, |all, row| all << 16 | u64::from(row.dot(place_values) as u32));
    // The first index is stored without its top bit, which swapping the ends makes 0.
    if nibbles & 8 != 0 {
        ends.reverse();
        nibbles = !nibbles;
    }
    let mut bits = Bits::default();
    bits.push(1 << 6, 7);
    (0..4).for_each(|channel| bits.push(ends[0][channel] >> 1 | ends[1][channel] >> 1 << 7, 14));
    bits.push(ends[0][0] & 1 | (ends[1][0] & 1) << 1, 2);
    bits.push(nibbles & 7 | nibbles >> 4 << 3, 63);
    (bits.value.to_le_bytes(), line.error)
}

/// Mode 1: for each subset, RGB endpoints of 7 bits that all share the lowest, and 3-bit indices.
#[inline(never)]
fn two_lines(channels: &Channels, partition: Partition) -> Candidate {
    let quantise = |ends: [Vec4; 2]| {
        let widen = |value: Vec4| {
            (2.0 * value + Vec4::select(value.cmpge(Vec4::splat(64.0)), Vec4::ONE, Vec4::ZERO)).with_w(255.0)
        };
        let [even, odd] = [0.0, 1.0].map(|bit| ends.map(|end| widen(with_low_bit(end * (127.0 / 255.0), bit, 63.0))));
        let miss = |pair: [Vec4; 2]| pair[0].distance_squared(ends[0]) + pair[1].distance_squared(ends[1]);
        if miss(odd) < miss(even) { odd } else { even }
    };
    let lines = [0, 1].map(|subset| Cloud::new(channels, partition.mask(subset)).fit(7.0, quantise));
    let indices: [[i32; 4]; 4] =
        std::array::from_fn(|row| (lines[0].indices[row] + lines[1].indices[row]).as_ivec4().into());
    let (indices, anchors) = (indices.as_flattened(), partition.anchors());
    let flips = anchors.map(|anchor| indices[anchor] >> 2);
    let ends = [0, 1].map(|subset| [0, 1].map(|end| lines[subset].ends[end ^ flips[subset] as usize].as_ivec4()));

    let mut bits = Bits::default();
    bits.push(1 << 1 | (partition.0 as u64) << 2, 8);
    for channel in 0..3 {
        bits.push(ends.as_flattened().iter().rev().fold(0, |all, end| all << 6 | end[channel] as u64 >> 2), 24);
    }
    ends.iter().for_each(|[end, _]| bits.push(end.x as u64 >> 1 & 1, 1));
    let packed = indices.iter().enumerate().rev().fold(0, |all, (texel, &index)| {
        all << (3 - u32::from(anchors.contains(&texel))) | (index ^ (7 * flips[partition.subset(texel)])) as u64
    });
    bits.push(packed, 46);
    (bits.value.to_le_bytes(), lines[0].error + lines[1].error)
}

fn search(texels: &[Texel; 16]) -> Candidate {
    let (variant, mut block, mut decoded) = (CompressionVariant::BC7(BC7Settings::alpha_very_fast()), [0; 16], [0; 64]);
    compress_rgba8(variant, texels.as_flattened(), &mut block, 4, 4, 16);
    decompress_blocks_as_rgba8(variant, 4, 4, &block, &mut decoded);
    let differences = decoded.iter().zip(texels.as_flattened()).map(|(&a, &b)| f32::from(a.abs_diff(b)));
    (block, differences.map(|difference| difference * difference).sum())
}

#[cfg(test)]
mod tests {
    use crate::{codec, layout::Encoding};

    #[test]
    fn every_flat_colour_is_exact() {
        for value in 0..=u8::MAX {
            let texels = [[value, !value, value / 3, value ^ 0x55]; 16];
            assert_eq!(codec::decode(Encoding::Bc7, &super::encode(&texels), [4, 4]), texels);
        }
    }

    #[test]
    fn two_gradients_are_close_in_every_partition() {
        for partition in (0..64).map(super::Partition) {
            let ramp = |texel: usize| (texel * 7 % 16 * 4) as u8;
            let texels = std::array::from_fn(|texel| {
                [[200, ramp(texel), 0, 255], [ramp(texel), 30, 200, 255]][partition.subset(texel)]
            });
            let decoded = codec::decode(Encoding::Bc7, &super::encode(&texels), [4, 4]);
            let worst = decoded.as_flattened().iter().zip(texels.as_flattened()).map(|(a, &b)| a.abs_diff(b)).max();
            assert!(worst <= Some(7), "partition {}: {worst:?}", partition.0);
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_gradient_is_close_and_stays_opaque(from: [u8; 3], to: [u8; 3]) {
            let mix = |step: u32, channel: usize| (u32::from(from[channel]) * (15 - step) + u32::from(to[channel]) * step) / 15;
            let texels = std::array::from_fn(|step| [0, 1, 2].map(|channel| mix(step as u32, channel) as u8));
            let texels = texels.map(|[red, green, blue]| [red, green, blue, u8::MAX]);
            for (decoded, texel) in codec::decode(Encoding::Bc7, &super::encode(&texels), [4, 4]).iter().zip(texels) {
                assert!((0..3).all(|channel| decoded[channel].abs_diff(texel[channel]) <= 4), "{decoded:?} {texel:?}");
                assert_eq!(decoded[3], u8::MAX);
            }
        }
    }
}
