//! What a texture's usage does to its texels: the channels that are kept, and how mips are averaged.

use crate::layout::{Texel, Tile, area, mip_size};
use crate::{Usage, srgb};
use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};

/// Brings source texels into the form that is stored.
pub fn prepare(usage: Usage, texels: &mut [Texel]) {
    match usage {
        Usage::Color { .. } | Usage::Data => {}
        Usage::Channel(channel) => {
            texels.iter_mut().for_each(|texel| *texel = [texel[usize::from(channel)], 0, 0, u8::MAX])
        }
        // Only x and y are stored, so z must follow from them. A source with no blue is in that form already.
        Usage::Normal => texels.iter_mut().filter(|texel| texel[2] >= 128).for_each(|texel| {
            *texel = from_normal(srgb::from_texel(*texel, false) * 2.0 - 1.0);
        }),
    }
}

fn to_normal(texel: Texel) -> Vec4 {
    let tilt: Vec2 = srgb::from_texel(texel, false).xy() * 2.0 - 1.0;
    tilt.extend((1.0 - tilt.length_squared()).max(0.0).sqrt()).extend(0.0)
}

fn from_normal(normal: Vec4) -> Texel {
    let stored = normal.xyz().normalize_or(Vec3::Z) * 0.5 + 0.5;
    srgb::to_texel(Vec4::new(stored.x, stored.y, 0.0, 1.0), false)
}

/// A tile's texels with their border.
pub struct Bordered<'a> {
    pub tile: Tile,
    pub border: u32,
    pub width: u32,
    pub texels: &'a [Texel],
}

/// The part of the next mip that a tile of a mip of `size` makes, and its texels.
pub fn halve(usage: Usage, srgb: bool, size: [u32; 2], source: &Bordered) -> (Tile, Vec<Texel>) {
    match usage {
        Usage::Normal => average(size, source, to_normal, from_normal),
        // Texels that fail the alpha test often hold junk. They weigh a little, so that clear areas keep a colour.
        Usage::Color { alpha_cutoff: Some(_) } => {
            const LEAST: f32 = 1.0 / 1024.0;
            let weigh = |texel| {
                let value = srgb::from_texel(texel, srgb);
                (value * (value.w + LEAST)).with_w(value.w)
            };
            average(size, source, weigh, |sum| srgb::to_texel((sum / (sum.w + LEAST)).with_w(sum.w), srgb))
        }
        _ => average(size, source, |texel| srgb::from_texel(texel, srgb), |sum| srgb::to_texel(sum, srgb)),
    }
}

/// A box filter. Along an odd side each texel covers three of its source's, by unequal shares, so that the picture
/// doesn't shift (NVIDIA 2005, "Non-Power-of-Two Mipmapping").
fn shares(side: u32, texel: u32) -> ([f32; 3], usize) {
    let half = side / 2;
    match side {
        1 => ([1.0, 0.0, 0.0], 1),
        _ if side.is_multiple_of(2) => ([0.5, 0.5, 0.0], 2),
        _ => ([half - texel, half, texel + 1].map(|share| share as f32 / side as f32), 3),
    }
}

fn average(
    size: [u32; 2],
    source: &Bordered,
    decode: impl Fn(Texel) -> Vec4,
    encode: impl Fn(Vec4) -> Texel,
) -> (Tile, Vec<Texel>) {
    let (tile, next_size) = (source.tile, mip_size(size, 1));
    let origin = tile.origin.map(|texel| texel / 2);
    let extent = [0, 1].map(|axis| tile.size[axis].div_ceil(2).min(next_size[axis] - origin[axis]));
    let mut texels = Vec::with_capacity(area(extent) as usize);
    let across: Vec<_> = (0..extent[0]).map(|x| shares(size[0], origin[0] + x)).collect();
    let mut column_sums = vec![Vec4::ZERO; tile.size[0] as usize + 1];
    for y in 0..extent[1] {
        column_sums.fill(Vec4::ZERO);
        let (down, rows) = shares(size[1], origin[1] + y);
        for (row, &share) in (source.border + 2 * y..).zip(&down[..rows]) {
            let row = &source.texels[(row * source.width + source.border) as usize..];
            column_sums.iter_mut().zip(row).for_each(|(sum, &texel)| *sum += share * decode(texel));
        }
        texels.extend(across.iter().enumerate().map(|(x, (shares, columns))| {
            encode(column_sums[2 * x..].iter().zip(&shares[..*columns]).map(|(&sum, &share)| sum * share).sum())
        }));
    }
    (Tile { mip: tile.mip + 1, origin, size: extent }, texels)
}

/// How many texels have each alpha.
#[derive(Clone)]
pub struct AlphaHistogram([u64; 256]);

impl Default for AlphaHistogram {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl AlphaHistogram {
    pub fn count(&mut self, texels: &[Texel]) {
        texels.iter().for_each(|texel| self.0[usize::from(texel[3])] += 1);
    }

    /// The share of texels whose alpha is at least `least`.
    fn coverage(&self, least: usize) -> f64 {
        self.0[least..].iter().sum::<u64>() as f64 / self.0.iter().sum::<u64>() as f64
    }

    /// The factor on alpha that makes as many texels pass `cutoff` as do in `base`
    /// (Castaño 2010, "Computing Alpha Mipmaps").
    pub fn scale_to_match(&self, base: &Self, cutoff: f32) -> f32 {
        let least = (cutoff * 255.0).ceil() as usize;
        if !(1..=255).contains(&least) {
            return 1.0;
        }
        let wanted = base.coverage(least);
        let miss = |threshold: usize| ((self.coverage(threshold) - wanted).abs().to_bits(), threshold.abs_diff(least));
        let threshold = (1..=255).min_by_key(|&threshold| miss(threshold)).unwrap_or(least);
        (least as f32 - 0.5) / (threshold as f32 - 0.5)
    }
}
