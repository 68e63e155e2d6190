//! The texture of one patch of the island.
//!
//! There are billions of texels to make, so [`Ground`] is evaluated only on a lattice every [`SPAN`] texels. Between
//! its nodes, 16-bit arithmetic that compilers vectorise interpolates it and works in the detail tables.

use std::{array, fmt, sync::Arc};

use glam::Vec2;

use super::{
    detail::SPAN,
    ground::Ground,
    land::{Land, SIDE},
};
use crate::{GeneratedImage, Region, demo::image_key};

pub struct PatchImage {
    land: Arc<Land>,
    /// X and Z of the top left corner.
    origin: Vec2,
    /// Metres across and down one texel.
    texel: Vec2,
    size: u32,
    /// Where the patch starts in the detail tables, in spans across and down, so that they run on from its neighbours.
    first_span: [usize; 2],
}

/// [`Ground`] from 0 to 255: the mineral's colour, the plants' colour, cover and rock.
type Node = [u16; 8];

impl PatchImage {
    /// The image of the land between two corners, given as X and Z.
    pub fn new(land: Arc<Land>, [origin, end]: [Vec2; 2], size: u32) -> Self {
        let texel = (end - origin) / size as f32;
        let patches_before = ((origin + SIDE / 2.0) / (end - origin)).round();
        let first_span = patches_before.to_array().map(|patches| patches as usize * (size as usize / SPAN));
        Self { land, origin, texel, size, first_span }
    }

    fn node(&self, column: usize, row: usize) -> Node {
        let place = self.origin + (Vec2::new(column as f32, row as f32) * SPAN as f32 + 0.5) * self.texel;
        let Ground { mineral, plants, cover, rock } = Ground::at(&self.land, place);
        [mineral.x, mineral.y, mineral.z, plants.x, plants.y, plants.z, cover * 255.0, rock * 255.0]
            .map(|value| u16::from(value as u8))
    }
}

impl GeneratedImage for PatchImage {
    fn key(&self) -> String {
        image_key(&format!("terrain {} {}", self.origin, self.texel), self)
    }

    fn size(&self) -> [u32; 2] {
        [self.size; 2]
    }

    fn fill(&self, region: Region, texels: &mut [[u8; 4]]) {
        let ([left, top], width) = (region.origin.map(|at| at as usize), region.size[0] as usize);
        // Whole spans are computed and then cropped, so a texel cannot depend on the region.
        let spans = left / SPAN..(left + width).div_ceil(SPAN);
        let nodes = |row| (spans.start..=spans.end).map(|column| self.node(column, row)).collect::<Vec<_>>();
        let (mut above, mut below) = (Vec::new(), nodes(top / SPAN));
        let mut line = vec![[[0; 4]; SPAN]; spans.len()];

        for (y, texels) in (top..).zip(texels.chunks_exact_mut(width.max(1))) {
            if y == top || y % SPAN == 0 {
                above = std::mem::replace(&mut below, nodes(y / SPAN + 1));
            }
            let node = |at: usize| array::from_fn(|field| between(above[at][field], below[at][field], y % SPAN));
            let [grass, gravel, rock] = (self.land.details.each_ref())
                .map(|table| table.row(self.first_span[0] + spans.start, self.first_span[1] * SPAN + y));
            for (at, (span, ((grass, gravel), rock))) in line.iter_mut().zip(grass.zip(gravel).zip(rock)).enumerate() {
                paint_span(&node(at), &node(at + 1), [grass, gravel, rock], span);
            }
            texels.copy_from_slice(&line.as_flattened()[left % SPAN..][..width]);
        }
    }
}

impl fmt::Debug for PatchImage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("PatchImage").field("origin", &self.origin).finish_non_exhaustive()
    }
}

/// Paints the texels between two nodes. As a function of its own, its references are known not to overlap.
#[inline(never)]
fn paint_span(left: &Node, right: &Node, [grass, gravel, rock]: [&[u8; SPAN]; 3], texels: &mut [[u8; 4]; SPAN]) {
    for (x, texel) in texels.iter_mut().enumerate() {
        let field = |index: usize| between(left[index], right[index], x);
        let grass = u16::from(grass[x]);
        let stone = mix(gravel[x].into(), rock[x].into(), field(7) / 2);
        // Whichever stands higher shows, so that plants end in tufts and stones poke through them.
        let cover = (field(6) + 2 * grass).saturating_sub(2 * stone + 96).min(64) * 2;
        let brightness = mix(stone, grass, cover);
        let channel = |index: usize| (mix(field(index), field(3 + index), cover) * brightness / 128).min(255);
        let (low, high) = (channel(0) | channel(1) << 8, channel(2) | 0xff00);
        *texel = (u32::from(low) | u32::from(high) << 16).to_le_bytes();
    }
}

/// The value `step` texels along a span from one node to the next.
#[inline]
fn between(from: u16, to: u16, step: usize) -> u16 {
    (from * (SPAN - step) as u16 + to * step as u16) / SPAN as u16
}

/// `from` at a `share` of 0, and `to` at 128.
#[inline]
fn mix(from: u16, to: u16, share: u16) -> u16 {
    (from * (128 - share) + to * share) / 128
}
