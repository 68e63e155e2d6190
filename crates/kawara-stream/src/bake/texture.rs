//! From one source image to one tile pack.
//!
//! Each tile is a job of its own: it reads its texels with a border, encodes them, and averages them into the next
//! mip. Besides the source, only that next mip is ever held whole.

use super::mips::{self, AlphaHistogram, Bordered};
use crate::image::{self, Level};
use crate::layout::{Encoding, Format, Layout, Texel, Window, area, copy_rectangle};
use crate::pack::{Pack, PackWriter};
use crate::{Error, Source, TextureDescription, Usage, codec, lock};
use rayon::prelude::*;
use std::path::Path;
use std::sync::Mutex;

/// Up to here an image takes one tile whether it is compressed or not. Palettes and ramps are this small.
const TINY_TEXELS: u64 = 128 * 128;

/// A texture, and how to store it.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub texture: TextureDescription,
    /// No block compression.
    pub plain: bool,
    pub lz4: bool,
}

impl Recipe {
    pub fn failure(&self, cause: impl ToString) -> Error {
        Error::Image { name: self.texture.name.clone(), cause: cause.to_string() }
    }

    pub fn measure(&self) -> Result<[u32; 2], Error> {
        if let Usage::Channel(channel @ 4..) = self.texture.usage {
            return Err(self.failure(format!("there is no channel {channel}; they are 0 to 3")));
        }
        image::measure(&self.texture.source).map_err(|cause| self.failure(cause))
    }

    /// No more than a pack of so many texels will take. A file may turn out to hold half-size blocks.
    pub fn least_bytes(&self, texels: u64) -> u64 {
        match (&self.texture.source, self.texture.usage) {
            _ if self.lz4 => 0,
            _ if self.plain => 4 * texels,
            (Source::Generated { .. }, Usage::Color { .. } | Usage::Data | Usage::Normal) => texels,
            _ => texels / 2,
        }
    }

    /// Writes the pack to `path`, and tells `advance` of the texels that are done, on all mips.
    pub fn bake(&self, path: &Path, advance: &(dyn Fn(u64) + Sync)) -> Result<Pack, Error> {
        let usage = self.texture.usage;
        let size = self.measure()?;
        let plain = self.plain || area(size) <= TINY_TEXELS;
        let image = image::open(&self.texture.source, usage, plain).map_err(|cause| self.failure(cause))?;
        let encoding = if plain { Encoding::Plain } else { choose_encoding(usage, &image.levels) };
        let srgb = matches!(usage, Usage::Color { .. }) && !image.linear;
        let layout = Layout::new(image.levels[0].size, Format { encoding, srgb });
        let writer = PackWriter::create(path, layout.clone(), self.lz4)?;

        let cutoff = if let Usage::Color { alpha_cutoff } = usage { alpha_cutoff } else { None };
        let mut given = image.levels.into_iter();
        let mut derived: Option<Vec<Texel>> = None;
        let mut given_alphas = Mutex::default();
        for mip in 0..layout.mip_count() {
            let mut alpha_scale = 1.0;
            let (level, is_given) = match (given.next(), derived.take()) {
                (Some(level), _) => (level, true),
                (None, texels) => {
                    let texels = texels.unwrap_or_default();
                    if let Some(cutoff) = cutoff {
                        let mut alphas = AlphaHistogram::default();
                        alphas.count(&texels);
                        alpha_scale = alphas.scale_to_match(&lock(&given_alphas), cutoff);
                    }
                    (Level::stored(layout.mip_size(mip), Encoding::Plain, texels.into_flattened()), false)
                }
            };
            let derives = given.len() == 0 && mip + 1 < layout.mip_count();
            let next = derives.then(|| Mutex::new(vec![[0; 4]; area(layout.mip_size(mip + 1)) as usize]));
            let alphas = (derives && is_given && cutoff.is_some()).then(Mutex::default);
            let job = Mip { layout: &layout, usage, level, is_given, alpha_scale, next, alphas };
            layout.tiles_of(mip).into_par_iter().try_for_each(|index| {
                writer.write(index, &job.tile(index))?;
                advance(area(layout.tile(index).size));
                Ok::<_, Error>(())
            })?;
            derived = job.next.map(|next| std::mem::take(&mut *lock(&next)));
            given_alphas = job.alphas.unwrap_or(given_alphas);
        }
        writer.finish()
    }
}

/// The source's own blocks if they serve the usage, else the format that suits it.
fn choose_encoding(usage: Usage, levels: &[Level]) -> Encoding {
    let source = levels[0].encoding();
    let has_blocks = source != Encoding::Plain && levels.iter().all(|level| level.encoding() == source);
    let has_srgb = !matches!(source, Encoding::Bc4 | Encoding::Bc5);
    match usage {
        Usage::Color { .. } if has_blocks && has_srgb => source,
        Usage::Data | Usage::Normal | Usage::Channel(0) if has_blocks => source,
        Usage::Color { .. } | Usage::Data => Encoding::Bc7,
        Usage::Normal => Encoding::Bc5,
        Usage::Channel(_) => Encoding::Bc4,
    }
}

/// What the tiles of one mip share.
struct Mip<'a> {
    layout: &'a Layout,
    usage: Usage,
    level: Level,
    /// The level is the source's, not an average.
    is_given: bool,
    alpha_scale: f32,
    /// The next mip, if it is to be made from this one.
    next: Option<Mutex<Vec<Texel>>>,
    /// Where to count alphas, if further mips are to match them.
    alphas: Option<Mutex<AlphaHistogram>>,
}

impl Mip<'_> {
    fn read(&self, origin: [i32; 2], size: [u32; 2]) -> Vec<Texel> {
        let mut texels = self.level.read(origin, size);
        if self.is_given {
            mips::prepare(self.usage, &mut texels);
        }
        texels
    }

    /// The stored bytes of a tile.
    fn tile(&self, index: u32) -> Vec<u8> {
        let Format { encoding, srgb } = self.layout.format;
        let (tile, border) = (self.layout.tile(index), encoding.block_side());
        let (origin, size) = (tile.origin.map(|texel| texel as i32 - border as i32), encoding.bordered(tile.size));
        let keeps_blocks = encoding != Encoding::Plain
            && encoding == self.level.encoding()
            && !matches!(self.usage, Usage::Channel(1..));
        let mut texels = if keeps_blocks && self.next.is_none() { Vec::new() } else { self.read(origin, size) };

        if let Some(next) = &self.next {
            let source = Bordered { tile, border, width: size[0], texels: &texels };
            let (part, halved) = mips::halve(self.usage, srgb, self.level.size, &source);
            let place = Window { origin: part.origin, width: self.layout.mip_size(part.mip)[0] };
            copy_rectangle((&halved, Window::whole(part.size[0])), (&mut lock(next), place), part.size, 1);
        }
        if let Some(alphas) = &self.alphas {
            let mut alphas = lock(alphas);
            Window { origin: [border; 2], width: size[0] }
                .rows(tile.size, 1)
                .for_each(|row| alphas.count(&texels[row]));
        }
        if keeps_blocks {
            return self.copy_blocks(origin, size);
        }
        if self.alpha_scale != 1.0 {
            texels.iter_mut().for_each(|texel| texel[3] = (f32::from(texel[3]) * self.alpha_scale + 0.5) as u8);
        }
        codec::encode(encoding, &texels, size)
    }

    /// Only where the image's edge cuts through a block is one encoded again.
    fn copy_blocks(&self, origin: [i32; 2], size: [u32; 2]) -> Vec<u8> {
        let encoding = self.level.encoding();
        let mut bytes = Vec::with_capacity(encoding.bytes(size) as usize);
        let [across, down] = [0, 1].map(|axis| (origin[axis]..origin[axis] + size[axis] as i32).step_by(4));
        for corner in down.flat_map(|y| across.clone().map(move |x| [x, y])) {
            match self.level.block(corner) {
                Some(block) => bytes.extend_from_slice(block),
                None => bytes.extend(codec::encode(encoding, &self.level.read(corner, [4, 4]), [4, 4])),
            }
        }
        bytes
    }
}
