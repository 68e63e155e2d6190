//! The resident store: every mip of every texture is pinned, in ordinary textures.

use super::{Opened, Placement, TileStore, one_image_each, view};
use crate::Error;
use crate::bindings::texture_descriptor;
use crate::catalog::Catalog;
use crate::layout::Layout;
use crate::library::Library;
use crate::schedule::{Load, Pool, Slot};
use kawara_gpu::{Gpu, GpuError, TileTexture};

#[derive(Debug)]
struct Resident {
    textures: Vec<TileTexture>,
    is_bound: bool,
}

pub fn open(gpu: &Gpu, library: &Library) -> Result<Opened, Error> {
    let (images, catalog) = (one_image_each(gpu, library)?, &library.catalog);
    let (mut textures, mut pinned, mut pinned_bytes) = (Vec::new(), Vec::new(), 0);
    for (number, layout) in catalog.layouts.iter().enumerate() {
        let format = if layout.is_whole_blocks() { layout.format } else { layout.format.plain() };
        let descriptor = texture_descriptor(library.name(number), layout.size, layout.mip_count(), format.to_wgpu());
        let texture = gpu.tile_texture(&descriptor)?;
        pinned
            .extend(catalog.tiles_from(number, 0).map(|id| (id, Placement::in_place(&texture, catalog.tile(id).1), 1)));
        pinned_bytes += Layout::new(layout.size, format).bytes();
        textures.push(texture);
    }
    Ok(Opened {
        textures: vec![(0, 0); textures.len()],
        store: Box::new(Resident { textures, is_bound: false }),
        images,
        pool: Pool::new(Vec::new(), 0, 0),
        pinned,
        pinned_bytes,
        reserved: Vec::new(),
    })
}

impl TileStore for Resident {
    fn place(&mut self, catalog: &Catalog, load: Load) -> Result<Placement, GpuError> {
        let (texture, tile) = catalog.tile(load.tile);
        Ok(Placement::in_place(&self.textures[texture], tile))
    }

    fn page(&self, _: Slot) -> u32 {
        1
    }

    fn release(&mut self, _: u32) {}

    fn take_views(&mut self) -> Option<Vec<Option<wgpu::TextureView>>> {
        (!std::mem::replace(&mut self.is_bound, true)).then(|| self.textures.iter().map(view).collect())
    }
}
