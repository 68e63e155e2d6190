//! A fast BC7 encoder.
//!
//! Nearly every block of a real texture lies along one line in colour space, which mode 6 holds well: two RGBA
//! endpoints and a 4-bit index for each texel. That fit is done here, four texels at a time. The few blocks that it
//! serves badly go to `block_compression`, which searches the other modes and is far slower.

use crate::layout::Texel;
use block_compression::{BC7Settings, CompressionVariant, decode::decompress_blocks_as_rgba8, encode::compress_rgba8};
use glam::{Mat4, Vec4};
use std::array::from_fn;

/// A block's summed squared error past which other modes are searched: 36 dB over its colours.
const SEARCH_ERROR: f32 = 800.0;

/// One value for each texel of a block, a row in each vector.
type Plane = [Vec4; 4];

pub fn encode(texels: &[Texel; 16]) -> [u8; 16] {
    if texels.iter().all(|texel| texel == &texels[0]) {
        return solid(texels[0]);
    }
    let opaque = texels.iter().all(|texel| texel[3] == u8::MAX);
    let (block, error) = fit_line(texels);
    if error <= SEARCH_ERROR {
        return block;
    }
    let settings = if opaque { BC7Settings::opaque_very_fast() } else { BC7Settings::alpha_very_fast() };
    let (variant, mut searched, mut decoded) = (CompressionVariant::BC7(settings), [0; 16], [[0; 4]; 16]);
    compress_rgba8(variant, texels.as_flattened(), &mut searched, 4, 4, 16);
    decompress_blocks_as_rgba8(variant, 4, 4, &searched, decoded.as_flattened_mut());
    let differences = decoded.as_flattened().iter().zip(texels.as_flattened()).map(|(&a, &b)| f32::from(a.abs_diff(b)));
    let stays_opaque = !opaque || decoded.iter().all(|texel| texel[3] == u8::MAX);
    let is_better = differences.map(|difference| difference * difference).sum::<f32>() < error;
    if is_better && stays_opaque { searched } else { block }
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

fn dot(a: &Plane, b: &Plane) -> f32 {
    (a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]).element_sum()
}

fn sum(plane: &Plane) -> f32 {
    (plane[0] + plane[1] + plane[2] + plane[3]).element_sum()
}

/// Adding 1.5 × 2²³ pushes the fraction out of the mantissa. Baseline x86-64 has no rounding instruction.
fn round(value: Vec4) -> Vec4 {
    (value + 12_582_912.0) - 12_582_912.0
}

/// For each texel, the nearest of 16 steps from `start` to `start + span`.
fn indices(channels: &[Plane; 4], start: Vec4, span: Vec4) -> Plane {
    let axis = span * (15.0 / span.length_squared().max(1e-6));
    project(channels, axis).map(|row| round((row - start.dot(axis)).clamp(Vec4::ZERO, Vec4::splat(15.0))))
}

fn project(channels: &[Plane; 4], axis: Vec4) -> Plane {
    let [red, green, blue, alpha] = channels;
    from_fn(|row| red[row] * axis.x + green[row] * axis.y + blue[row] * axis.z + alpha[row] * axis.w)
}

/// The format interpolates in 64ths.
fn weights(indices: &Plane) -> Plane {
    indices.map(|row| round(row * (64.0 / 15.0)) * (1.0 / 64.0))
}

/// The nearest endpoint whose four channels share their lowest bit. Clear and opaque stay exactly so.
fn quantise(endpoint: Vec4) -> Vec4 {
    let [even, odd] =
        [0.0, 1.0].map(|bit| round((endpoint - bit) * 0.5).clamp(Vec4::ZERO, Vec4::splat(127.0)) * 2.0 + bit);
    let odd_is_nearer = odd.distance_squared(endpoint) < even.distance_squared(endpoint);
    if endpoint.w > 254.5 || (endpoint.w > 0.5 && odd_is_nearer) { odd } else { even }
}

/// A block in mode 6, and its summed squared error.
fn fit_line(texels: &[Texel; 16]) -> ([u8; 16], f32) {
    let rows: [Mat4; 4] =
        from_fn(|row| Mat4::from_cols_array_2d(&from_fn(|column| texels[4 * row + column].map(f32::from))).transpose());
    let channels: [Plane; 4] = from_fn(|channel| rows.map(|row| row.col(channel)));
    let mean = Vec4::from_array(channels.each_ref().map(sum)) * (1.0 / 16.0);
    let centred: [Plane; 4] = from_fn(|channel| channels[channel].map(|row| row - mean[channel]));

    // The principal axis, by power iteration from the channel that varies most.
    let covariance = Mat4::from_cols_array_2d(&from_fn(|a| from_fn(|b| dot(&centred[a.min(b)], &centred[a.max(b)]))));
    let widest = Vec4::from_array(from_fn(|channel| covariance.col(channel)[channel])).max_position();
    let axis = (covariance * (covariance * covariance.col(widest).normalize())).normalize();
    let [a, b, c, d] = project(&centred, axis);
    let (low, high) = (a.min(b).min(c.min(d)).min_element(), a.max(b).max(c.max(d)).max_element());

    // The line that best fits those indices, by least squares. Both ends are taken, so the weights vary.
    let first = weights(&indices(&centred, axis * low, axis * (high - low)));
    let mean_weight = sum(&first) * (1.0 / 16.0);
    let first = first.map(|row| row - mean_weight);
    let slope = Vec4::from_array(centred.each_ref().map(|channel| dot(channel, &first))) / dot(&first, &first);
    let mut ends = [quantise(mean - slope * mean_weight), quantise(mean + slope * (1.0 - mean_weight))];

    let span = ends[1] - ends[0];
    let chosen = indices(&channels, ends[0], span);
    let chosen_weights = weights(&chosen);
    let mut error = 0.0;
    for (channel, plane) in channels.iter().enumerate() {
        let miss = from_fn(|row| chosen_weights[row] * span[channel] + ends[0][channel] - plane[row]);
        error += dot(&miss, &miss);
    }

    let place_values = Vec4::new(1.0, 16.0, 256.0, 4096.0);
    let mut nibbles = chosen.iter().rev().fold(0, |all, row| all << 16 | row.dot(place_values) as u64);
    // The first index is stored without its top bit, which swapping the ends makes 0.
    if nibbles & 8 != 0 {
        ends.reverse();
        nibbles = !nibbles;
    }
    let ends = ends.map(|end| end.as_uvec4().to_array().map(u64::from));
    let mut bits = Bits::default();
    bits.push(1 << 6, 7);
    (0..4).for_each(|channel| bits.push(ends[0][channel] >> 1 | ends[1][channel] >> 1 << 7, 14));
    bits.push(ends[0][0] & 1 | (ends[1][0] & 1) << 1, 2);
    bits.push(nibbles & 7 | nibbles >> 4 << 3, 63);
    (bits.value.to_le_bytes(), error)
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
