//! What wgpu lacks, done through the graphics API beneath it.
//!
//! The safe types of the crate check every argument and keep every resource alive while the GPU uses it. The back
//! ends rely on that.
#![allow(unsafe_code)]
// Metal has no native layer, which leaves the interface below without an implementation.
#![cfg_attr(target_vendor = "apple", allow(dead_code, unused_variables))]

#[cfg(windows)]
mod d3d12;
mod hal;
mod refit;
#[cfg(not(target_vendor = "apple"))]
mod vulkan;

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

pub(crate) use self::refit::{CHANGE_BYTES, Refit, Update};
use crate::error::FirstError;
use crate::ray_scene::Structures;
use crate::{
    AdapterDescription, Budget, FeedbackKind, FeedbackMap, GpuError, ReservedTexture, TileAddress, TileRegion, Tiling,
};

/// Something that only the back end that made it can look into. Dropping it frees it.
pub(crate) type Object = dyn Any + Send + Sync;

/// A device's native layer.
pub(crate) trait Native: Debug + Send + Sync {
    /// A texture that wgpu will never clear, since it doesn't see [`Native::copy_tiles`] fill it.
    fn ordinary_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<wgpu::Texture, GpuError>;

    /// The same with an allocation of its own.
    fn separate_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<wgpu::Texture, GpuError>;

    /// A texture that the CPU can write, or `None` if there is none of that format or size.
    fn direct_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<Option<Direct>, GpuError>;

    /// The commands for `copies`, with no barriers between them.
    fn copy_tiles(&self, copies: Vec<TileCopy>) -> Vec<wgpu::CommandBuffer>;

    /// The bytes that all reserved textures together may span.
    fn address_space(&self) -> u64;

    /// Whether reserved textures of `format` exist, with tiles of `tile_size`.
    fn can_reserve(&self, format: wgpu::TextureFormat, tile_size: [u32; 2]) -> bool;

    /// A reserved texture, which holds `owned` until the GPU is done with it.
    fn reserved_texture(
        &self,
        descriptor: &wgpu::TextureDescriptor<'_>,
        tile_size: [u32; 2],
        owned: Arc<Object>,
    ) -> Result<Reserved, GpuError>;

    fn tile_heap(&self, bytes: u64) -> Result<Arc<Object>, GpuError>;

    /// Applies `bindings`, in which each image's are adjacent, before anything that is later submitted to `queue`.
    ///
    /// It blocks until they are done, unless it [uses wgpu's queue](Native::binds_on_wgpu_queue).
    fn bind(&self, bindings: &[Binding<'_>], queue: &wgpu::Queue) -> Result<(), GpuError>;

    fn binds_on_wgpu_queue(&self) -> bool;

    /// A device-local buffer of `bytes`, and the lane that fills it.
    fn copy_lane(&self, bytes: u64) -> Result<(wgpu::Buffer, Box<dyn CopyLane>), GpuError>;

    /// Copies so many bytes of each lane into its buffer, before anything that is later submitted to `queue`.
    ///
    /// It blocks until they are done, unless it [uses wgpu's queue](Native::copies_on_wgpu_queue).
    fn carry(&self, lanes: &[(&dyn CopyLane, u64)], queue: &wgpu::Queue) -> Result<(), GpuError>;

    fn copies_on_wgpu_queue(&self) -> bool;

    /// Runs `work` while no other thread submits to the native layer's queues, where the API needs that.
    fn pause_queues(&self, work: &mut dyn FnMut()) {
        work();
    }

    /// What it takes to refit `scene`, which wgpu has built without error.
    fn refit(&self, scene: &Structures) -> Result<Box<dyn Refit>, GpuError>;

    /// The opaque maps behind `maps`, and the pass that writes them.
    fn feedback_pass(
        &self,
        _textures: &[ReservedTexture],
        _maps: &[FeedbackMap],
        _kind: FeedbackKind,
        _anisotropy: u32,
    ) -> Result<Box<dyn FeedbackPass>, GpuError> {
        Err(GpuError::Unsupported("sampler feedback outside Direct3D 12".into()))
    }
}

pub(crate) trait FeedbackPass: Debug + Send + Sync {
    /// Puts the pass on wgpu's queue, and returns what must be kept until it is done.
    fn run(&mut self, samples: &wgpu::Buffer, decodes: &[usize]) -> Result<Arc<Object>, GpuError>;
}

/// Mapped system memory, and what it takes to copy it on the copy queue.
pub(crate) trait CopyLane: Any + Debug + Send {
    fn memory(&mut self) -> wgpu::WriteOnly<'_, [u8]>;
}

/// The CPU's way into a texture.
pub(crate) trait DirectTexture: Debug + Send + Sync {
    fn write(&self, region: &TileRegion, bytes: &[u8], row_bytes: usize) -> Result<(), GpuError>;
}

pub(crate) type Direct = (wgpu::Texture, Arc<dyn DirectTexture>);

pub(crate) struct Reserved {
    pub texture: wgpu::Texture,
    pub tiling: Tiling,
    pub image: Arc<Object>,
    /// See [`ReservedTexture::can_alias`].
    pub aliases: bool,
}

/// A tile of a [`Reserved::image`], and the heap and slot that it gets, if any.
pub(crate) struct Binding<'a> {
    pub image: &'a Object,
    pub tile: TileAddress,
    pub slot: Option<(&'a Object, u32)>,
}

impl Binding<'_> {
    fn same_image(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.image, other.image)
    }
}

/// The last step of a staged upload.
#[derive(Debug)]
pub(crate) struct TileCopy {
    pub buffer: wgpu::Buffer,
    pub layout: wgpu::TexelCopyBufferLayout,
    pub texture: wgpu::Texture,
    pub region: TileRegion,
}

pub(crate) struct Opened {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub native: Option<Box<dyn Native>>,
}

/// Opens a device, with a native layer if the adapter can have one. The error is the driver's reason.
pub(crate) fn open(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor<'_>,
    description: &AdapterDescription,
) -> Result<Opened, String> {
    #[cfg(not(target_vendor = "apple"))]
    if let Some(physical) = vulkan::Physical::of(adapter).filter(vulkan::Physical::has_native_layer) {
        return vulkan::open(physical, descriptor, description.native);
    }
    let (device, queue) = pollster::block_on(adapter.request_device(descriptor)).map_err(|error| error.to_string())?;
    #[cfg(windows)]
    if d3d12::Adapter::of(adapter).is_some() {
        let native = d3d12::Direct3D::new(&device).map_err(|error| error.to_string())?;
        return Ok(Opened { device, queue, native: Some(Box::new(native)) });
    }
    Ok(Opened { device, queue, native: None })
}

/// Adds what only the graphics API knows.
pub(crate) fn describe(adapter: &wgpu::Adapter, description: &mut AdapterDescription) {
    #[cfg(windows)]
    if let Some(adapter) = d3d12::Adapter::of(adapter) {
        adapter.describe(description);
    }
    #[cfg(not(target_vendor = "apple"))]
    if let Some(physical) = vulkan::Physical::of(adapter) {
        physical.describe(description);
    }
}

pub(crate) fn budgets(adapter: &wgpu::Adapter, uma: bool) -> Vec<Budget> {
    #[cfg(windows)]
    if let Some(adapter) = d3d12::Adapter::of(adapter) {
        return adapter.budgets(uma);
    }
    #[cfg(not(target_vendor = "apple"))]
    if let Some(physical) = vulkan::Physical::of(adapter) {
        return physical.budgets(uma);
    }
    Vec::new()
}

/// Reports the validation layer's errors to `errors` for as long as the result lives.
pub(crate) fn listen_for_validation(instance: &wgpu::Instance, errors: &FirstError) -> Option<Arc<Object>> {
    #[cfg(not(target_vendor = "apple"))]
    if let Some(listener) = vulkan::ValidationListener::new(instance, errors) {
        return Some(Arc::new(listener));
    }
    None
}

/// Looks into an object. The callers have checked that it is of this device, and so of this back end.
fn own<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("an object of this back end")
}
