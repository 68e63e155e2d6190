//! The atlas store: bordered tiles in a grid, in slabs that are each an ordinary texture of one format.
//!
//! The coarsest mips of all textures are packed tightly into two more images, one linear and one sRGB. They are
//! decoded for that, which makes their borders one exact texel and lets all formats share the images.

use super::{Opened, Placement, TileStore, array_length_limit, too_small, view};
use crate::Error;
use crate::bindings::{Images, texture_descriptor};
use crate::catalog::{Catalog, TileId};
use crate::layout::{Encoding, Format, Layout, area};
use crate::schedule::{Class, Load, Pool, Slot};
use kawara_gpu::{Gpu, GpuError, TileTexture};

/// A word of the page table has 6 bits for the image and 13 for each coordinate.
pub const MAX_IMAGES: u32 = 64;
const MAX_SIDE: u32 = 1 << 13;

/// Without binding arrays. It leaves the caller 4 of the 16 textures that every device can bind.
const SEPARATE_IMAGES: u32 = 12;

const TAIL_IMAGES: u32 = 2;

/// Mips up to the first of these sizes that takes no more than a quarter of the budget are pinned.
const TAIL_SIDES: [u32; 7] = [64, 32, 16, 8, 4, 2, 1];

/// The slabs of one format.
#[derive(Clone, Copy, Debug)]
struct Grid {
    format: Format,
    columns: u32,
    rows: u32,
}

impl Grid {
    /// The most slots that fit `bytes`, but at least one and no more than `tiles` need.
    fn new(format: Format, bytes: u64, tiles: u32, max_side: u32) -> Self {
        let cell = cell_size(format);
        let slots = (bytes / format.encoding.bytes(cell)).clamp(1, tiles.max(1).into()) as u32;
        let grid = |columns: u32| Self { format, columns, rows: (slots / columns).min(max_side / cell[1]) };
        let grids = (1..=max_side / cell[0]).map(grid);
        let best = grids.max_by_key(|grid| (grid.columns * grid.rows, grid.columns.min(grid.rows)));
        best.unwrap_or(grid(1))
    }

    fn origin(self, slot: Slot) -> [u32; 2] {
        let cell = cell_size(self.format);
        [slot.index % self.columns * cell[0], slot.index / self.columns * cell[1]]
    }
}

fn cell_size(format: Format) -> [u32; 2] {
    format.encoding.bordered(format.encoding.tile_size())
}

/// A border lies before `origin`, so this is never 0.
fn page(image: u32, origin: [u32; 2], border: u32) -> u32 {
    image << 26 | (origin[1] + border) << 13 | (origin[0] + border)
}

#[derive(Debug)]
struct Atlas {
    gpu: Gpu,
    grids: Vec<Grid>,
    slabs: Vec<Option<(TileTexture, Grid)>>,
    views: Vec<Option<wgpu::TextureView>>,
    is_bound: bool,
}

/// The pinned mips of the textures of one colour space, on shelves.
struct Tail {
    size: [u32; 2],
    places: Vec<(TileId, [u32; 2])>,
}

fn first_pinned_mip(layout: &Layout, side: u32) -> u32 {
    (0..layout.mip_count()).take_while(|&mip| layout.mip_size(mip).iter().any(|&length| length > side)).count() as u32
}

impl Tail {
    fn pack(catalog: &Catalog, srgb: bool, side: u32) -> Self {
        let layouts = catalog.layouts.iter().enumerate().filter(|(_, layout)| layout.format.srgb == srgb);
        let tiles = layouts.flat_map(|(texture, layout)| catalog.tiles_from(texture, first_pinned_mip(layout, side)));
        let mut tiles: Vec<_> = tiles.map(|id| (id, Encoding::Plain.bordered(catalog.tile(id).1.size))).collect();
        tiles.sort_by_key(|&(_, [width, height])| std::cmp::Reverse((height, width)));
        let width = tiles.iter().map(|&(_, size)| area(size)).sum::<u64>().isqrt() as u32 + side + 2;
        let (mut size, mut next) = ([0, 0], [0, 0]);
        let mut places = Vec::new();
        for (id, extent) in tiles {
            if next[0] + extent[0] > width {
                next = [0, size[1]];
            }
            places.push((id, next));
            size = [0, 1].map(|axis| size[axis].max(next[axis] + extent[axis]));
            next[0] += extent[0];
        }
        Self { size, places }
    }
}

pub fn open(gpu: &Gpu, catalog: &Catalog, budget_bytes: u64) -> Result<Opened, Error> {
    let max_side = gpu.device.limits().max_texture_dimension_2d.min(MAX_SIDE);
    let bytes = |tails: &[Tail; 2]| tails.iter().map(|tail| Encoding::Plain.bytes(tail.size)).sum::<u64>();
    let pack = |side| [false, true].map(|srgb| Tail::pack(catalog, srgb, side));
    let fits = |tails: [Tail; 2]| {
        bytes(&tails) <= budget_bytes / 4 && tails.iter().flat_map(|tail| tail.size).all(|side| side <= max_side)
    };
    let tail_side = TAIL_SIDES.into_iter().find(|&side| fits(pack(side))).unwrap_or(1);
    let tails = pack(tail_side);
    let pinned_bytes = bytes(&tails);
    let pool_bytes = budget_bytes.checked_sub(pinned_bytes).ok_or_else(|| too_small(budget_bytes, pinned_bytes))?;

    let images = if array_length_limit(gpu) >= MAX_IMAGES {
        Images::Array(MAX_IMAGES)
    } else {
        Images::Separate(SEPARATE_IMAGES)
    };
    let mut views = vec![None; images.count() as usize];
    let mut pinned = Vec::new();
    for (image, tail) in (0..).zip(tails).filter(|(_, tail)| !tail.places.is_empty()) {
        let format = Format { encoding: Encoding::Plain, srgb: image == 1 }.to_wgpu();
        let texture = gpu.tile_texture(&texture_descriptor("pinned mips", tail.size, 1, format))?;
        views[image as usize] = view(&texture);
        let place = |(id, origin)| (id, Placement::bordered(&texture, origin), page(image, origin, 1));
        pinned.extend(tail.places.into_iter().map(place));
    }

    // Each format is a class, with the count of its tiles that stream.
    let (mut formats, mut textures) = (Vec::<(Format, u32)>::new(), Vec::new());
    for layout in &catalog.layouts {
        let class = formats.iter().position(|&(format, _)| format == layout.format).unwrap_or(formats.len());
        formats.extend((class == formats.len()).then_some((layout.format, 0)));
        let first_pinned = first_pinned_mip(layout, tail_side);
        formats[class].1 += layout.first_tile(first_pinned);
        textures.push((class, first_pinned));
    }
    let max_slabs = images.count() - TAIL_IMAGES;
    // Slabs are whole slots, so they round down. A few spare ones make up for that.
    let slab_bytes = pool_bytes / u64::from(max_slabs * 3 / 4);
    let grids: Vec<_> =
        formats.into_iter().map(|(format, tiles)| Grid::new(format, slab_bytes, tiles, max_side)).collect();
    let class = |grid: &Grid| Class {
        slots_per_slab: grid.columns * grid.rows,
        slot_bytes: grid.format.encoding.bytes(cell_size(grid.format)),
    };
    let pool = Pool::new(grids.iter().map(class).collect(), max_slabs, pool_bytes);
    let store = Atlas { gpu: gpu.clone(), grids, slabs: vec![None; max_slabs as usize], views, is_bound: false };
    Ok(Opened { store: Box::new(store), images, pool, textures, pinned, pinned_bytes, reserved: Vec::new() })
}

impl TileStore for Atlas {
    fn place(&mut self, _: &Catalog, load: Load) -> Result<Placement, GpuError> {
        let (texture, grid) = match &mut self.slabs[load.slot.slab as usize] {
            Some(slab) => slab,
            missing => {
                let grid = self.grids[load.class];
                let [width, height] = cell_size(grid.format);
                let size = [grid.columns * width, grid.rows * height];
                let texture = self.gpu.tile_slab(&texture_descriptor("tile slab", size, 1, grid.format.to_wgpu()))?;
                self.views[(TAIL_IMAGES + load.slot.slab) as usize] = view(&texture);
                self.is_bound = false;
                missing.insert((texture, grid))
            }
        };
        Ok(Placement::bordered(texture, grid.origin(load.slot)))
    }

    fn page(&self, slot: Slot) -> u32 {
        let word = |grid: Grid| page(TAIL_IMAGES + slot.slab, grid.origin(slot), grid.format.encoding.block_side());
        self.slabs[slot.slab as usize].as_ref().map_or(0, |&(_, grid)| word(grid))
    }

    fn release(&mut self, slab: u32) {
        self.slabs[slab as usize] = None;
        self.views[(TAIL_IMAGES + slab) as usize] = None;
        self.is_bound = false;
    }

    fn take_views(&mut self) -> Option<Vec<Option<wgpu::TextureView>>> {
        (!std::mem::replace(&mut self.is_bound, true)).then(|| self.views.clone())
    }
}
