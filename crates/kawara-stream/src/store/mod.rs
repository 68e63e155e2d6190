//! Where tiles live on the GPU.

mod atlas;
mod mappings;
mod placement;
mod reserved;
mod resident;

pub use atlas::MAX_IMAGES;
pub use placement::Placement;

use crate::bindings::{ARRAY_FEATURES, Images};
use crate::catalog::{Catalog, TileId};
use crate::library::Library;
use crate::schedule::{Load, Pool, Slot};
use crate::{Error, Options, Store};
use kawara_gpu::{Gpu, GpuError, ReservedTexture, TileAddress, TileUploader};

/// A place for the tiles that come and go.
pub trait TileStore: std::fmt::Debug + Send + Sync {
    /// Where a tile is to be written. It makes the slot's slab if that is new.
    fn place(&mut self, catalog: &Catalog, load: Load) -> Result<Placement, GpuError>;

    /// The word of the page table that shows a tile in `slot`.
    fn page(&self, slot: Slot) -> u32;

    fn release(&mut self, slab: u32);

    /// The sparse tiles that must lose their memory before any that were placed since the last call get theirs. With
    /// `has_time`, also some that could wait.
    fn take_unmaps(&mut self, _catalog: &Catalog, _has_time: bool) -> Vec<(ReservedTexture, TileAddress)> {
        Vec::new()
    }

    /// The textures that shaders sample, if they have changed since the last call.
    fn take_views(&mut self) -> Option<Vec<Option<wgpu::TextureView>>>;
}

/// A new store, and what must be loaded into it before it is sampled.
pub struct Opened {
    pub store: Box<dyn TileStore>,
    pub images: Images,
    pub pool: Pool,
    /// The class and the first pinned mip of each texture.
    pub textures: Vec<(usize, u32)>,
    /// Each pinned tile, its place, and its word of the page table.
    pub pinned: Vec<(TileId, Placement, u32)>,
    pub pinned_bytes: u64,
    /// The sparse textures that stream, with their ids.
    pub reserved: Vec<(usize, ReservedTexture)>,
}

pub fn open(
    options: &Options,
    gpu: &Gpu,
    uploader: &TileUploader,
    library: &Library,
    budget_bytes: u64,
) -> Result<Opened, Error> {
    match options.store {
        Store::Auto | Store::Atlas => atlas::open(gpu, &library.catalog, budget_bytes),
        Store::Reserved => reserved::open(gpu, uploader, library, options.feedback, budget_bytes),
        Store::Resident => resident::open(gpu, library),
    }
}

pub fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::Option { key: "store", cause: format!("{cause}; the atlas store has no such limit") }
}

fn too_small(budget_bytes: u64, pinned_bytes: u64) -> Error {
    let [budget, pinned] = [budget_bytes >> 20, pinned_bytes.div_ceil(1 << 20)];
    Error::Option {
        key: "budget_mib",
        cause: format!("{budget} MiB can't hold the coarsest mips, which take {pinned} MiB"),
    }
}

/// The binding of a store that has a GPU texture for each virtual one.
fn one_image_each(gpu: &Gpu, library: &Library) -> Result<Images, Error> {
    let (limits, count) = (gpu.device.limits(), library.catalog.layouts.len() as u32);
    let too_large =
        |layout: &crate::layout::Layout| layout.size.iter().any(|&side| side > limits.max_texture_dimension_2d);
    if let Some(texture) = library.catalog.layouts.iter().position(too_large) {
        let (name, limit) = (library.name(texture), limits.max_texture_dimension_2d);
        return Err(unsupported(format!("texture {name} is larger than the device's {limit} texels a side")));
    }
    match count {
        0 | 1 => Ok(Images::Separate(1)),
        _ if array_length_limit(gpu) >= count => Ok(Images::Array(count)),
        _ => Err(unsupported(format!("the device can't bind an array of {count} textures"))),
    }
}

fn array_length_limit(gpu: &Gpu) -> u32 {
    let has_arrays = gpu.device.features().contains(ARRAY_FEATURES);
    if has_arrays { gpu.device.limits().max_binding_array_elements_per_shader_stage } else { 0 }
}

fn view(texture: &kawara_gpu::TileTexture) -> Option<wgpu::TextureView> {
    Some(texture.texture().create_view(&Default::default()))
}
